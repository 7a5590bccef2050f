"""The kit's journal, read lane by lane."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from oracle_audit.engine.verdict import Baseline, Fact

LANES = ("fixed", "seeded", "seedless")
REACH = "reach"
KEEP_GOING = {"AUDIT_KEEP_GOING": "1"}
"""Makes a fixed lane report every failing case, so that a witness need not be the first."""


@dataclass
class LaneRun:
    test: str
    declaration: Fact
    failures: list[Fact] = field(default_factory=list)
    tally: Fact = field(default_factory=dict)
    measured: Fact | None = None

    @property
    def name(self) -> str:
        return str(self.declaration["lane"])

    @property
    def driven_oracle(self) -> tuple[str, str]:
        return self.declaration["oracle"], self.declaration["driver"]


def lanes_in(test: str, facts: Iterable[Fact]) -> list[LaneRun]:
    lanes: list[LaneRun] = []
    for fact in facts:
        if fact["kind"] == "lane":
            lanes.append(LaneRun(test, fact))
        elif lanes and fact["kind"] == "failure":
            lanes[-1].failures.append(fact)
        elif lanes and fact["kind"] == "tally":
            lanes[-1].tally = fact
        elif lanes and fact["kind"] == "measured":
            lanes[-1].measured = fact
    return lanes


def baseline_lanes(baseline: Baseline) -> Iterator[LaneRun]:
    for test in baseline.tests:
        if not test.skipped:
            yield from lanes_in(test.id, test.facts)


def selects(selector: str, test: str) -> bool:
    """Whether a node id is the test, or its folder, file, class or function."""
    stem = selector.removeprefix("./").rstrip("/")
    return test == stem or test.startswith((f"{stem}/", f"{stem}::", f"{stem}["))
