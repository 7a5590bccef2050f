"""`audit list`."""

import json
import sys

from oracle_audit.mutation.source import MAX_BYTES

CALC = {"calc.py": "def add(a, b):\n    log.info('adding')\n    return a + b\n", "test_calc.py": ""}
CAMPAIGN = '[[mutant]]\nname = "swap"\nfile = "calc.py"\nfind = "$a + $b"\nreplace = "$b + $a"\n'


def test_listing_is_light_and_a_second_one_parses_nothing(project):
    tiny = project(CALC | {"setup.cfg": "[mutmut]\ndebug = true\n"})
    cold, warm = (tiny.run(sys.executable, "-X", "importtime", "-m", "oracle_audit", "list") for _ in "12")
    assert (cold.code, warm.stdout) == (0, cold.stdout)
    assert cold.stdout.split("  ")[1:] == ["calc.py:3", "operator", "+ -> -\n"]
    for expected in ("1 mutant in 1 file.", "Skipped 3 in logging calls", "ignoring debug"):
        assert expected in warm.stderr
    imported = [{line.rpartition("|")[2].strip() for line in run.stderr.split("\n")} for run in (cold, warm)]
    assert "libcst" in imported[0] - imported[1]
    assert imported[0].isdisjoint(["pytest", "mutmut", "libcst.matchers"])


def test_files_that_cannot_be_read_are_named_and_the_rest_is_listed(project):
    bad = {"old.py": "print 1", "latin.py": b"\n\na = '\xe9'", "huge.py": b"#" * (MAX_BYTES + 1)}
    tiny = project(CALC | bad)
    finished = tiny.audit("list", "--json", "out.json")
    listed = json.loads((tiny.root / "out.json").read_text())
    assert (finished.code, set(listed["unparsed"])) == (4, set(bad))
    for expected in ("old.py:1: Python", "Cannot decode latin.py", "huge.py is over the limit"):
        assert expected in finished.stderr
    assert "+    return a - b\n" in listed["mutants"][0]["diff"]


def test_no_mutants_is_not_a_success(project):
    finished = project({"calc.py": "a = 1  # pragma: no mutate\n"}).audit("list")
    assert finished.code == 2
    assert "Skipped 2 under" in finished.stderr


def test_a_campaign_is_checked_without_running_tests(project):
    tiny = project(CALC | {"mutants/sums.toml": CAMPAIGN})
    listed = tiny.audit("list", "--all-campaigns", "--diff")
    assert listed.code == 0
    assert listed.stdout.startswith("sums/swap  calc.py:3  named  a + b -> b + a\n--- a/calc.py\n")
    unknown = tiny.audit("list", "--campaign", "sum")
    assert unknown.code == 2
    assert 'Did you mean "sums"?' in unknown.stderr
    assert not (tiny.root / ".audit").exists()
