"""Our mutants and mutmut's are paired by the function that they make."""

import json
import sys

from benchmarks.matching import ids_by_key, keys_of_mutmut

SOURCE = """
    LIMIT = 3

    def add(a, b=1):  # café
        return a + b

    class Till:
        def add(self, a):
            note = '''one
    two'''
            return a + 1, note
"""
GENERATE = """
import sys
from mutmut.mutation.file_mutation import mutate_file_contents
sys.stdout.write(mutate_file_contents("src/shop.py", open("src/shop.py").read()).code)
"""


def test_each_of_mutmuts_mutants_pairs_with_the_same_edit_of_ours(project, tmp_path):
    tiny = project({"src/shop.py": SOURCE, "pyproject.toml": ""})
    tiny.audit("list", "--json", tmp_path / "list.json")
    ours = {row["id"]: row for row in json.loads((tmp_path / "list.json").read_text())["mutants"]}
    theirs = keys_of_mutmut("src/shop.py", tiny.run(sys.executable, "-c", GENERATE).stdout)

    ids = ids_by_key(tiny.root, ours.values())
    paired = {name: ours[ids[key]]["diff"] for name, key in theirs.items() if key in ids}

    assert set(paired) == {name for name in theirs if not name.endswith("_orig")}
    assert len(set(paired.values())) == len(paired)
    assert "+def add(a, b=2):" in paired["x_add__mutmut_1"]
    assert "+    return a - b" in paired["x_add__mutmut_2"]
    assert "+        return a - 1, note" in paired["xǁTillǁadd__mutmut_2"]
    assert {ours[id_]["line"] for id_ in ours.keys() - ids.values()} == {1}
