"""Every route, and every fallback, gives plain pytest's verdict, also on programs made at random."""

import random

import pytest

from tests.pitfalls.helpers import CALC, TEST_CALC, agree, detection
from tests.pitfalls.programs import program

FILES = {
    "calc.py": CALC + "\n    LIMIT = True\n\n    def never(a):\n        return -a + a\n",
    "test_calc.py": TEST_CALC,
    "test_limit.py": "import calc\ndef test(): assert calc.LIMIT\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("without", ["landlock", "proc", "fork", "landlock,proc,fork"])
def test_without_what_a_mac_may_lack(project, without):
    run = agree(project(FILES), env={"AUDIT_WITHOUT": without})
    if "fork" in without:
        assert {mutant["route"] for mutant in run.mutants} <= {"fresh", ""}


@pytest.mark.slow
def test_confirm_agrees_with_a_default_run(project):
    tiny = project(FILES)
    assert detection(tiny.mutate()) == detection(agree(tiny, "--confirm"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_mutant_behaves_in_memory_as_its_diff_does_on_disk(project, seed):
    rng = random.Random(seed)
    source, original = program(rng), {}
    exec(source, original)
    calls = [(f"f{number}", a) for number in range(3) for a in rng.sample(range(4), 2)]
    tests = "".join(
        f"def test_{name}_{a}(): assert made.{name}({a}) == {original[name](a)}\n" for name, a in calls
    )
    agree(project({"made.py": source, "test_made.py": f"import made\n{tests}"}))
