"""Checks that a failure is the mutant's doing, and not that of a shortcut or of chance."""

from dataclasses import replace

from oracle_audit.engine.hearing import Hearing
from oracle_audit.engine.profile import union
from oracle_audit.engine.suite import FRESH, PATIENT, Run
from oracle_audit.engine.trial import Trial
from oracle_audit.engine.verdict import TestResult

REPEATS_ON_PROBATION = 3


class Kills:
    def __init__(self, hearing: Hearing) -> None:
        self._hearing, self._case, self._controls = hearing, hearing.case, hearing.controls
        self._suite, self._profile = hearing.suite, hearing.suite.profile

    def settle(self, failure: TestResult, run: Run, trial: Trial, is_in_order: bool) -> TestResult | None:
        """The failure, if it is the mutant's doing; None if only the whole suite can tell."""
        if self._profile.named([failure.test]) & self._suite.hazards.gauging_memory and run.route != FRESH:
            return None
        if failure.test in self._profile.position:
            run, trial = self._isolate(failure.test, run, trial, is_in_order)
            while trial.failures and self._suite.feeders.learn_from(trial, failure.test, self._suite.trusted):
                run, trial = self._isolate(failure.test, run, trial, is_in_order=False)
            if not trial.failures:
                return None
            failure = trial.result(
                failure.test if failure.test in trial.failures else next(iter(trial.failures))
            )
        elif not trial.ran:  # Only collection has to work in the control, so one case of each test will do.
            families = {self._suite.ordering.family(each) for each in run.tests if run.only_their_files}
            cases = self._profile.ids(union(each & -each for each in families))
            run = replace(run, tests=tuple(cases), is_last_word=False, watched=0, is_retrial=False)
        if not self.is_steady(failure, run, trial):
            return None
        if not self._case.plan.job.wants_results:  # The runs that led here showed nothing more.
            self._hearing.showing.failures = [trial]
        return failure

    def _isolate(self, test: str, run: Run, trial: Trial, is_in_order: bool) -> tuple[Run, Trial]:
        """A run in which nothing comes before the test that would not under plain pytest, and its trial."""
        so_far = trial.ran[: trial.ran.index(test) + 1] if test in trial.ran else []
        is_narrowed = self._case.route.kind == "import"
        if self._suite.feeders.is_untraced(test, self._suite.trusted) and not run.keep_going:
            self._controls.trace(
                self._hearing.run_of(self._hearing.alone(test), only_their_files=is_narrowed)
            )
        alone = self._hearing.alone(test)
        self._case.failed[test] += 1
        if so_far == alone:
            return Run(run.route, tuple(alone), run.only_their_files), trial
        if is_in_order and run.keep_going:
            return replace(run, tests=tuple(so_far)), trial
        run = self._hearing.run_of(alone, only_their_files=is_narrowed)
        trial = self._hearing.attempt(run, PATIENT)
        self._case.failed.update(trial.failures.keys())
        return run, trial

    def is_steady(self, failure: TestResult, run: Run, trial: Trial) -> bool:
        """Whether the run passes with no mutant, and fails again with it where chance could play a part."""
        case, profile, test = self._case, self._profile, failure.test
        is_unsteady = trial.refused or bool(profile.named([test]) & self._suite.hazards.unsteady)
        shares_a_resource = profile.with_note("uses", "program") | profile.with_kind("connect")
        may_clash = trial.refused or bool(profile.named([test]) & shares_a_resource)
        has_repeated = not may_clash and case.failed[test] + (test in case.stalled) > 1
        repeats = int(is_unsteady and not has_repeated)
        if self._controls.is_on_probation(test):
            repeats = REPEATS_ON_PROBATION
        for _ in range(0 if trial.hung else repeats):
            if test not in self._hearing.attempt(run, PATIENT, may_clash).failures:
                if not trial.refused:
                    self._controls.look_for_flip(run)
                return False
        return self._controls.allow_kill(test, run, is_unsteady, trial.stopped)
