"""The fixed corpus of generated runs, and what happens when a generated run fails."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from subjects.delivery.sim.boundary import Verdict
from subjects.delivery.sim.generate import ATTEMPTS, History, generate
from subjects.delivery.sim.reduce import preserve
from subjects.delivery.sim.simulation import Report, Simulation
from subjects.delivery.sim.trace import VERSION, Trace

SEEDS = range(1, 17)
EXPECTED: dict[History, tuple[Verdict, ...]] = {
    "valid": ("PASS",),
    "conflict": ("BLOCKED", "PASS_WITH_EXCLUSIONS"),
}


@dataclass(frozen=True)
class Entry:
    seed: int
    history: History
    verdict: Verdict
    failure: str | None


@dataclass(frozen=True)
class Manifest:
    passed: bool
    runs: list[Entry]
    calls: Counter[str]
    """For each operation and outcome, the calls really made in scheduled attempts."""
    attempts: int = ATTEMPTS
    version: int = VERSION


def run_corpus(failures: Path) -> Manifest:
    runs, calls = [], Counter[str]()
    for seed in SEEDS:
        for history in EXPECTED:
            report = run_generated(generate(seed, history), history, failures)
            runs.append(Entry(seed, history, report.verdict, _failure(report, history)))
            scheduled = (event for event in report.events if not report.attempts[event.attempt].recovery)
            calls.update(f"{event.operation} {event.outcome}" for event in scheduled if event.outcome)
    return Manifest(all(run.failure is None for run in runs), runs, calls)


def run_generated(trace: Trace, history: History, failures: Path) -> Report:
    """If the run fails, leave its trace and a reduced one in the folder `failures`."""
    report = Simulation(trace).run()
    if _failure(report, history):
        name = f"delivery-seed-{trace.seed}-{history}"
        preserve(trace, lambda candidate: _failure(Simulation(candidate).run(), history), failures, name)
    return report


def _failure(report: Report, history: History) -> str | None:
    if report.verdict in EXPECTED[history]:
        return None
    return report.failure or f"a {history} history ended {report.verdict}"
