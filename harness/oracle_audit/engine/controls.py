"""Runs tests with no mutant, to show that a failure is the mutant's doing."""

from dataclasses import replace
from typing import NoReturn

from oracle_audit.engine.suite import FRESH, NO_CHANGE, PATIENT, Route, Run, Suite
from oracle_audit.engine.trial import Trial
from oracle_audit.engine.verdict import TestResult
from oracle_audit.engine.worker import Worker

RETRIES = 3
FIRST_CONTROLS_OF_UNSTEADY = 4
PROBATION = 2
"""The kills for which a test that could fail by luck is checked hardest."""
PASSED = Trial()
"""All that needs keeping of most controls."""


class Again(Exception):
    """A test turned out to be flaky, or the guard was too tight, so the mutant is judged anew."""


class Controls:
    def __init__(self, suite: Suite, worker: Worker) -> None:
        self._suite, self._profile, self._worker = suite, suite.profile, worker

    def allow_kill(self, test: str, run: Run, is_unsteady: bool, was_stopped: bool) -> bool:
        """Controls are repeated as a test's kills double, so a flaky one is caught before it decides much."""
        with self._suite.lock:
            self._suite.kills[test] += 1
            kills = self._suite.kills[test]
        has_doubled = kills.bit_count() == 1 and (is_unsteady or kills > 2)
        bit = self._profile.named([test])
        if is_unsteady and kills <= (PROBATION if bit & self._suite.hazards.chancy else 1):
            times = FIRST_CONTROLS_OF_UNSTEADY
        else:
            hazards = self._suite.hazards
            times = int(has_doubled or was_stopped or bool(bit & (hazards.unshareable | hazards.chancy)))
        return self.run(run, times).failure is None

    def is_on_probation(self, test: str) -> bool:
        return (
            bool(self._profile.named([test]) & self._suite.hazards.chancy)
            and self._suite.kills[test] < PROBATION
        )

    def look_for_flip(self, run: Run) -> None:
        self.run(run, FIRST_CONTROLS_OF_UNSTEADY)

    def run(self, run: Run, times: int = 0) -> Trial:
        """At least once ever, and `times` more now. Raises `Again` if a test flips."""
        suite = self._suite
        run = replace(run, tests=self._without_seedless(run.tests))
        key = _key(run)
        known = suite.controls.get(key)
        if known is not None and known.failure is not None:
            return known
        for _ in range(times or known is None):
            trial = suite.run(self._worker, run, NO_CHANGE, PATIENT)
            if trial.failure is not None:
                known = self._examine_red(run, trial.failure, has_passed=known is not None) or trial
                break
            known = Trial(leaks=trial.leaks, notes=trial.notes) if run.watched else PASSED
        assert known is not None
        suite.controls[key] = known
        return known

    def trace(self, run: Run) -> None:
        """Shows which way its last test goes after these feeders."""
        suite, test = self._suite, run.tests[-1]
        trial = suite.run(self._worker, replace(run, is_traced=True), NO_CHANGE, PATIENT)
        if trial.failure is None:
            suite.controls.setdefault(_key(run), PASSED)
        suite.feeders.traces[test] = {} if trial.failures else self._profile.reach_of(trial.lines(test))

    def set_aside(self, test: str, why: str) -> NoReturn:
        self._suite.flaky[test] = why
        raise Again

    def _without_seedless(self, tests: tuple[str, ...]) -> tuple[str, ...]:
        others = self._profile.all & ~self._profile.deciding
        return tuple(test for test in tests if not self._profile.named([test]) & others) if others else tests

    def _examine_red(self, run: Run, failure: TestResult, has_passed: bool) -> Trial | None:
        """A passing trial, if the failure came from a clash with another worker."""
        profile = self._profile
        retries = [self._suite.run(self._worker, run, NO_CHANGE, PATIENT, alone=True) for _ in range(RETRIES)]
        passes = [trial for trial in retries if trial.failure is None]
        test = profile.named([failure.test])
        holds_a_resource = profile.with_note("uses", "program") | profile.with_kind("port")
        if len(passes) == RETRIES and test & holds_a_resource:
            self._suite.hazards.unshareable |= test
            return passes[0]
        # If it has only failed since, an earlier fork may have spoilt the server.
        if test and (passes or (has_passed and run.route == FRESH)):
            self.set_aside(failure.test, f"it both passes and fails with no mutant: {failure.message}")
        return None


def _key(run: Run) -> Run:
    """Where an import route pauses makes no difference while nothing is mutated."""
    return replace(run, route=Route(run.route.kind))
