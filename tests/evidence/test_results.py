import random
from dataclasses import replace

import pytest

from oracle_audit.engine import verdict
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.errors import Exit
from oracle_audit.evidence.gate import gate, interval
from oracle_audit.evidence.results import Acceptance, Results, Tally, ids_by_origin, in_reading_order
from tests.cli.conftest import entry, mutant
from tests.evidence.support import named


def test_the_interval_holds_the_true_score_about_19_times_in_20():
    entries = [entry(f"m{n}", Outcome.KILLED if n < 160 else Outcome.SURVIVED) for n in range(200)]
    chance, hits = random.Random(2), 0
    for _ in range(1000):
        low, high = interval(Results(None, True, tuple(chance.sample(entries, 80)), population=200))
        hits += low <= 80 <= high
    assert 930 <= hits <= 980


@pytest.mark.parametrize(
    ("complete", "accepted", "fail_under", "code"),
    [
        (True, None, None, Exit.GATE_FAILED),
        (True, None, 50, Exit.OK),
        (True, None, 50.1, Exit.GATE_FAILED),
        (True, Acceptance("oracle-gap", "later"), None, Exit.OK),
        (True, Acceptance("equivalent", "same"), 100, Exit.OK),
        (False, None, 0, Exit.INCOMPLETE),
    ],
)
def test_the_gate(complete, accepted, fail_under, code):
    entries = (entry("a", Outcome.TIMEOUT), entry("b", Outcome.UNREACHED, accepted=accepted))
    assert gate(Results(None, complete, entries), fail_under) is code


def test_a_campaign_is_gated_on_its_declarations_and_not_on_a_score():
    assert gate(Results(None, True, (named("c/a", holds=True),)), None) is Exit.OK
    assert gate(Results(None, True, (named("c/a", Outcome.KILLED, holds=False),)), 0) is Exit.GATE_FAILED
    assert gate(Results(None, True, ()), 100) is Exit.OK


@pytest.mark.parametrize(
    ("killed", "drawn", "population", "expected"),
    [
        # With a vast population these are the textbook values of Wilson's interval.
        (8, 10, 10**9, (49.02, 94.33)),
        (0, 10, 10**9, (0, 27.75)),
        (10, 10, 10**9, (72.25, 100)),
        (8, 10, 11, (71.12, 86.66)),
        (8, 10, 10, None),
        (8, 10, None, None),
        (0, 0, 5, None),
    ],
)
def test_the_bounds_of_the_interval(killed, drawn, population, expected):
    entries = tuple(entry(f"m{n}", Outcome.KILLED if n < killed else Outcome.SURVIVED) for n in range(drawn))
    assert interval(Results(None, True, entries, population=population)) == pytest.approx(expected, abs=0.005)


def test_the_score_leaves_out_equivalent_and_accepted_mutants():
    entries = [entry(outcome.value, outcome) for outcome in Outcome]
    entries += [entry(name, accepted=Acceptance(name, "So.")) for name in ("equivalent", "oracle-gap")]
    tally = Tally.of(entries)
    assert tally == Tally(dict.fromkeys(Outcome, 1) | {Outcome.EQUIVALENT: 2}, 1)
    assert (tally.detected, tally.gaps, tally.scored, tally.score) == (4, 2, 7, 400 / 7)
    assert [one.mutant.id for one in entries if one.is_gap] == ["unreached", "survived"]
    assert Tally.of([]).score is None


def test_each_test_is_credited_with_what_it_detects():
    results = (
        verdict.TestResult("second", Outcome.CRASHED, input="f(2)"),
        verdict.TestResult("first", Outcome.KILLED, input="f(1)"),
        verdict.TestResult("idle", Outcome.SURVIVED),
    )
    died = replace(entry("a"), verdict=Verdict("a", Outcome.KILLED, "first", results=results))
    at_import = replace(entry("b"), verdict=Verdict("b", Outcome.SETUP_FAILED))
    lucky = replace(entry("c"), verdict=Verdict("c", Outcome.SURVIVED, results=results))
    assert [(one.killers, one.input) for one in (died, at_import, lucky)] == [
        (("first", "second"), "f(1)"),
        ((), ""),
        ((), ""),
    ]
    run = Results(None, True, (died, at_import, lucky), ("first", "idle", "red"), {"red": "It fails."})
    assert run.kills == {"first": ["a"], "idle": [], "second": ["a"]}


def test_entries_are_read_by_place_and_then_by_campaign():
    late, early = (
        replace(entry(name), mutant=mutant(name, line=line)) for name, line in (("a", 9), ("b", 2))
    )
    entries = [named("d/x"), named("c/z"), entry("other", path="b.py"), late, named("c/y"), early]
    assert [one.mutant.id for one in in_reading_order(entries)] == ["b", "a", "other", "c/z", "c/y", "d/x"]
    assert ids_by_origin((one.mutant for one in entries), ["empty.py"]) == {
        "empty.py": set(),
        "a.py": {"a", "b"},
        "b.py": {"other"},
        "c/": {"c/y", "c/z"},
        "d/": {"d/x"},
    }
