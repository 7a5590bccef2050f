"""For oracles written with the kit: a longer search of the oracle's own grammar."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from oracle_audit.engine.engine import Engine
from oracle_audit.engine.job import Job
from oracle_audit.engine.verdict import Baseline
from oracle_audit.explain.finding import Kind
from oracle_audit.mutation.mutant import Mutant

BUDGETS = (100, 500, 2_500, 12_500)
"""Few, since each takes a start of its own."""
LEAST_FACTOR = 4


@dataclass(frozen=True)
class Lanes:
    """Seeded lanes that can afford the same number of histories."""

    budget: int
    tests: tuple[str, ...]


def lanes_of(baseline: Baseline, seconds: float) -> list[Lanes]:
    groups: dict[int, list[str]] = defaultdict(list)
    for test in baseline.tests:
        lane = next((fact for fact in test.facts if fact["kind"] == "lane"), None)
        if lane and lane["lane"] == "seeded" and not test.skipped:
            affordable = lane["budget"] * seconds / max(test.seconds, 1e-3)
            least = lane["budget"] * LEAST_FACTOR
            larger = [budget for budget in BUDGETS if budget >= least] or [least]
            groups[max((budget for budget in larger if budget <= affordable), default=larger[0])].append(
                test.id
            )
    return [Lanes(budget, tuple(tests)) for budget, tests in sorted(groups.items())]


def search(
    groups: Sequence[Lanes],
    mutants: Sequence[Mutant],
    start: Callable[[Sequence[str], Mapping[str, str]], Engine],
) -> Iterator[tuple[str, int, dict[str, Any] | None]]:
    """For each mutant and group: its id, how many histories ran it, and the finding if one told it apart."""
    left = {mutant.id: mutant for mutant in mutants}
    for lanes in groups:
        if not left:
            return
        with start(lanes.tests, {"AUDIT_BUDGET": str(lanes.budget), "AUDIT_SHRINK": "1"}) as engine:
            engine.baseline()
            verdicts = {
                verdict.mutant: verdict for verdict in engine.run([Job(mutant) for mutant in left.values()])
            }
            for name, verdict in verdicts.items():
                failures = (
                    _finding(result.test, fact)
                    for result in verdict.results
                    for fact in result.facts
                    if fact["kind"] == "failure" and fact["source"]
                )
                if finding := next(failures, None):
                    del left[name]
                yield name, lanes.budget * verdict.tests_run, finding


def _finding(test: str, failure: Mapping[str, Any]) -> dict[str, Any]:
    place = failure["checkpoint"]
    return {
        "finding": Kind.UNTESTED_INPUT,
        "summary": f"The grammar of {test} holds a history that tells it apart. Pin it as a case.",
        "call": failure["source"],
        "history": failure["history"],
        "original": f"{place} is {json.dumps(failure['expected'])}" if place else "passes",
        "mutant": f"{place} is {json.dumps(failure['observed'])}" if place else f"raises {failure['error']}",
    }
