"""Runs tests under one mutant, on one worker."""

from collections import Counter
from dataclasses import dataclass, field

from oracle_audit.engine.controls import Controls
from oracle_audit.engine.grounds import Showing
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.profile import Tests
from oracle_audit.engine.suite import PATIENT, QUICK, Change, Patience, Reroute, Route, Run, Suite
from oracle_audit.engine.trial import Trial
from oracle_audit.engine.worker import Worker


class NoVerdict(Exception):
    """The message says why."""


class Postpone(Exception):
    """The mutant seems to hang. Confirming that takes long, so its neighbours go first."""


@dataclass
class Case:
    """A mutant on its way to a verdict."""

    plan: Plan
    route: Route
    known_to_pass: Tests = 0
    stalled: list[str] = field(default_factory=list)
    failed: Counter[str] = field(default_factory=Counter)
    is_patient: bool = False
    needs_whole_suite: bool = False
    is_likely_to_survive: bool = False
    seconds: float = 0.0
    tests_run: int = 0


class Hearing:
    def __init__(self, suite: Suite, worker: Worker, case: Case, change: Change) -> None:
        self.suite, self.case, self._worker, self._change = suite, case, worker, change
        self.controls, self.showing = Controls(suite, worker), Showing()

    @property
    def patience(self) -> Patience:
        return PATIENT if self.case.is_patient else QUICK

    def run_of(self, tests: list[str], **options: bool) -> Run:
        return Run(self.case.route, tuple(dict.fromkeys(tests)), **options)

    def attempt(self, run: Run, patience: Patience, alone: bool = False) -> Trial:
        case = self.case
        trial = self.suite.run(self._worker, run, self._change, patience, alone)
        if trial.cannot_swap:
            raise Reroute(Route("import", tuple(case.plan.paths)))
        if trial.fault:
            raise NoVerdict(f"pytest failed internally: {trial.fault.strip().splitlines()[-1]}")
        case.tests_run += len(trial.ran)
        if trial.failures and (patience == PATIENT or not trial.hung):
            self.showing.failures.append(trial)
        return trial

    def alone(self, test: str) -> list[str]:
        """The test, after those that feed it."""
        return self.suite.feeders.before(test, self.suite.trusted, self.case.plan)

    def afresh(self, run: Run) -> Trial:
        """A second opinion, which adds nothing to the case."""
        return self.suite.run(self._worker, run, self._change, PATIENT)
