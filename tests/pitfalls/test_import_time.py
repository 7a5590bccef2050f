"""A function that runs at import takes the slow route only for the mutants that are felt there."""

import pytest

from tests.pitfalls.helpers import agree, changed_lines, within

LIMITS = """
    def clamp(value):
        return 9 if value > 9 else value

    DEFAULT = clamp(3)
"""
TEST_LIMITS = """
    import limits

    def test_default():
        assert limits.DEFAULT == 3
"""


def mutant(run, line):
    (found,) = (each for each in within(run, "clamp") if changed_lines(each)[-1].endswith(line))
    return found


def test_a_mutant_that_collection_does_not_feel_is_swapped_in(project):
    calls = "def test_call():\n    import limits\n    assert limits.clamp(20) == 9\n"
    run = agree(project({"limits.py": LIMITS, "test_limits.py": TEST_LIMITS, "test_call.py": calls}))
    unfelt, felt = mutant(run, "10 if value > 9 else value"), mutant(run, "or True else value")
    assert (unfelt["route"], unfelt["killed_by"]) == ("warm", "test_call.py::test_call")
    assert (felt["route"], felt["killed_by"]) == ("import", "test_limits.py::test_default")


def test_a_new_parameter_can_make_collection_feel_a_mutant(project):
    tiny = project({"limits.py": LIMITS, "test_limits.py": TEST_LIMITS})
    test = "import pytest, limits\n@pytest.mark.parametrize('x', [limits.clamp({})])\ndef test(x): assert x < 10\n"
    for argument, outcome in ((1, "survived"), (20, "killed")):
        run = tiny.write({"test_more.py": test.format(argument)}).mutate()
        assert mutant(run, "10 if value > 9 else value")["outcome"] == outcome


@pytest.mark.slow
def test_a_conftest_that_fails_to_import_names_the_cause(project):
    files = {"limits.py": "SIZE = 1 // 1\nHALF = 2 // (2 - SIZE)\n", "conftest.py": "import limits\n"}
    run = agree(project({**files, "test_limits.py": "def test(): pass\n"}))
    reasons = {each["reason"] for each in run.mutants if each["outcome"] == "setup-failed"}
    assert any(reason.startswith("ZeroDivisionError") for reason in reasons)
