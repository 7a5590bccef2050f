"""The kit in a user's project."""

import re
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/kit.md"

PRINTING_ORACLE = """
    from hypothesis import strategies as st
    from oracle_audit.kit import Grammar, Oracle
    import limits

    def driver(history, run):
        print("drew", history)
        return {"same": 1}

    grammar = Grammar(dict, drawn={"a": st.integers(), "b": st.integers(0, 10**6), "c": st.integers()})
    test_lanes = Oracle(
        "print", contract="", grammar=grammar, model=lambda _: {"same": 1},
        driver=driver, checkpoints={"same": ""}
    ).lanes("seeded")
"""

# Draws from the same strategy with plain Hypothesis, before the kit does and so into the same caches.
PLAIN_TEST = """
    from hypothesis import given, seed, settings, strategies as st

    @seed(0)
    @settings(max_examples=500)
    @given(st.tuples(st.integers(), st.integers(0, 10**6), st.integers()))
    def test_plain(numbers):
        print("plain", numbers)
"""


def test_a_seeded_lane_ignores_ci_profiles_flags_other_tests_and_literals(project):
    tiny = project({"test_b.py": PRINTING_ORACLE, "limits.py": ""})
    alone = tiny.pytest("-s")
    assert not (tiny.root / ".hypothesis").exists()
    profile = "from hypothesis import *\nsettings.register_profile('odd', max_examples=3, derandomize=True)\n"
    tiny.write({"limits.py": "LIMIT = 771177\n", "test_a.py": PLAIN_TEST})
    crowded = tiny.pytest("-s", "--hypothesis-seed=5", env={"CI": "true", "PYTHONHASHSEED": "3"})
    tiny.write({"conftest.py": profile})
    profiled = tiny.pytest("-s", "-Werror", "--hypothesis-profile=odd", "test_b.py")
    drawn = [re.findall("drew.*", run.stdout) for run in (alone, crowded, profiled)]
    assert len(drawn[0]) == 100
    assert drawn[0] == drawn[1] == drawn[2]
    # The control: Hypothesis does harvest that literal for other tests.
    assert re.search("plain.*771177", crowded.stdout)


def test_the_kit_loads_no_other_part_of_the_package(project):
    script = (
        "import sys, oracle_audit.kit; print(*{m.split('.')[1] for m in sys.modules if 'oracle_audit.' in m})"
    )
    assert project({}).run(sys.executable, "-c", script).stdout.split() == ["kit"]


def test_the_manuals_example_passes_fails_as_shown_and_replays(project):
    subject, oracle = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[:2]
    tiny = project({"shipping.py": subject, "test_shipping.py": oracle})
    assert "3 passed" in tiny.pytest().stdout

    tiny.write({"shipping.py": subject.replace(">= 5000", "> 5000")})
    failed = tiny.pytest("-k", "fixed")
    shown = re.findall(r"^E +(.*)", MANUAL.read_text(), re.MULTILINE)
    assert shown
    assert all(line.removesuffix("...") in failed.stdout for line in shown)

    token = re.search(r"AUDIT_REPLAY=(\S+)", failed.stdout)[1]
    replayed = tiny.pytest(env={"AUDIT_REPLAY": token})
    assert "1 failed, 2 skipped" in replayed.stdout
    assert shown[0] in replayed.stdout
