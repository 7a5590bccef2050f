"""A tripwire changes nothing, and stays quiet only where its mutant changes nothing."""

import builtins
import random
import types

import pytest

from oracle_audit.engine.outline import Outline
from oracle_audit.engine.tripwire import tripwire_for, wired
from oracle_audit.mutation.source import Source
from oracle_audit.worker import tripwire
from tests.mutation.test_properties import mutants_of
from tests.pitfalls.programs import expression

AWKWARD = """
def f(a, b):
    "A docstring."
    table, float = [*range(3), "é" + "e"], str
    table[a:b], seen = table[:1], sum(k + 1 for k in table[:2] if k)
    match a:
        case 1 | 2:
            seen += len("ab")
    class Inner:
        a = 5
        c = a > 4 or b
    def inner(x: int = 1) -> "int":
        yield (y := x + 1), y
    return table, seen, float("1"), Inner.c, list(inner()), 0.0 * a, f"{a + 1}", inner.__annotations__
"""


def result(text, arguments):
    names = {}
    exec(text, names)
    try:
        return repr(names["f"](*arguments))
    except Exception as error:
        return type(error)


def check(text, arguments, monkeypatch):
    """Gives the mutants that were shown to make no difference."""
    source, outline, tripped = Source("calc.py", text, "utf-8"), Outline("calc.py", text), set()
    mutants = dict(enumerate(mutants_of(text)))
    wires = {number: tripwire_for(mutant.edits[0], outline) for number, mutant in mutants.items()}
    wires = {number: wire for number, wire in wires.items() if wire}
    monkeypatch.setattr(builtins, tripwire.CHECK, None, raising=False)
    tripwire.install(types.SimpleNamespace(emit=lambda _, number: tripped.add(number)))

    usual, rewritten = result(text, arguments), wired(text, wires)
    assert result(rewritten, arguments) == usual and rewritten.count("\n") == text.count("\n")
    quiet = [source.edited(mutants[number].edits) for number in wires.keys() - tripped]
    assert [each for each in quiet if result(each, arguments) != usual] == []
    return quiet


@pytest.mark.parametrize("seed", range(8))
def test_on_functions_made_at_random(seed, monkeypatch):
    rng = random.Random(seed)
    first, second, third = (expression(rng, ["a", "b"]) for _ in range(3))
    text = f"def f(a, b):\n    if {first}:\n        return {second}\n    return {third}\n"
    assert check(text, (rng.randrange(3), rng.randrange(3)), monkeypatch)


@pytest.mark.parametrize("arguments", [(0, 1), (1, 0), (-1, 2)])
def test_on_awkward_syntax(arguments, monkeypatch):
    assert check(AWKWARD, arguments, monkeypatch)


LOOKUPS = """
def f(a, b):
    from collections import defaultdict
    counts = defaultdict(int)
    sign = {0: "zero", 1: "one", 7: "seven"}.get(a, "other")
    return sign, ["x", "y", "z"][b], a in {5, 6}, counts[a + 1] and 0, {**counts}.get(9), dict(counts)
"""


@pytest.mark.parametrize("arguments", [(0, 1), (5, 0)])
def test_an_entry_that_is_not_looked_up_makes_no_difference(arguments, monkeypatch):
    quiet = "".join(check(LOOKUPS, arguments, monkeypatch))
    assert "XXsevenXX" in quiet and "XXzXX" in quiet
