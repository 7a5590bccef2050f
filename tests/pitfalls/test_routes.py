"""Every route, and every fallback, gives plain pytest's verdict, also on programs made at random."""

import random

import pytest

from tests.pitfalls.helpers import CALC, TEST_CALC, agree, detection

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


def expression(rng, names, depth=2):
    if not depth:
        return rng.choice([*names, str(rng.randrange(4))])
    a, b, c = (expression(rng, names, rng.randrange(depth)) for _ in range(3))
    forms = [
        f"({a} {rng.choice(['+', '-', '*', '&', '<', '==', 'and', 'or'])} {b})",
        f"({a} if {b} else {c})",
        f"(\n{a}\n+ {b})",
        f"max({a}, {b})",
        f"(lambda z={a}: z + {b})()",
        f"sum(k + {a} for k in range(2))",
        f"len(f'é{{a}}') * {b}",
        f"(not {a})",
    ]
    return rng.choice(forms)


def program(rng):
    """A module whose functions each take a number and return one."""
    shapes = [
        "def {name}(a, b={constant}):\n    if {0}:\n        return {1}\n    return a",
        "def {name}(a):\n    b = K\n    for _ in range(a):\n        b += {0}\n    return b",
        "def {name}(a, b=K):\n    try:\n        return 6 // {0}\n    except ZeroDivisionError:\n        return {1}",
        "def make_{name}(b):\n    def inner(a):\n        return {0}\n    return inner\n{name} = make_{name}(K)",
        "@functools.cache\ndef {name}(a, b=K):\n    return {0}",
        "class C{name}:\n    b = {constant}\n    def get(self, a):\n        b = self.b\n        return {0}\n"
        "{name} = C{name}().get",
    ]
    parts = ["import functools", "K = 2"]
    for number, shape in enumerate(rng.sample(shapes, 3)):
        expressions = [expression(rng, ["a", "b", "K"]) for _ in range(2)]
        parts.append(shape.format(*expressions, name=f"f{number}", constant=rng.randrange(3)))
    return "\n\n".join(parts) + "\n"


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
