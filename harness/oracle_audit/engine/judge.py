"""Finds one mutant's verdict.

Shortcuts (a subset of tests, another order, a fork) only propose a verdict. A failure counts once the
same run passes with no mutant; a pass counts once no left-over state could reach a test that was
skipped. When a check fails, the whole suite decides, in pytest's order, on ever plainer routes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NoReturn

from oracle_audit.engine.controls import Again, Controls
from oracle_audit.engine.grounds import Showing
from oracle_audit.engine.leftovers import felt_later, with_unusual_writers
from oracle_audit.engine.outline import bits
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.profile import Tests, union
from oracle_audit.engine.suite import (
    FRESH,
    FROM_START,
    PATIENT,
    QUICK,
    Change,
    Patience,
    Reroute,
    Route,
    Run,
    Suite,
)
from oracle_audit.engine.trial import Trial
from oracle_audit.engine.verdict import Outcome, TestResult, Verdict
from oracle_audit.engine.worker import Worker
from oracle_audit.worker.state import EVERYTHING, KEPT_ALIVE

MAX_STALLS = 3
"""Tests that may seem to hang before we stop looking for one that fails outright."""
REPEATS_ON_PROBATION = 3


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


class Judge:
    def __init__(self, suite: Suite, worker: Worker, case: Case, change: Change, hints: list[str]) -> None:
        self._suite, self._profile, self._worker = suite, suite.profile, worker
        self._case, self._plan, self._change = case, case.plan, change
        self._hints, self._controls = case.stalled + hints, Controls(suite, worker)
        self.showing = Showing()

    def decide(self) -> Verdict:
        while True:
            try:
                briefing = self._suite.briefing
                results, failure = self._run_required()
                failure = failure or self._search()
                # Another worker may have loosened the guard between the failure and its control.
                if failure is not None and self._suite.briefing is not briefing:
                    raise Again
            except Again:
                self.showing = Showing()
                continue
            if failure is not None:
                results.setdefault(failure.test, failure)
            return Verdict(
                self._plan.mutant.id,
                failure.outcome if failure else self._plan.outcome_if_passed,
                (failure.test or None) if failure else None,
                failure.message if failure else "",
                tuple(results.values()),
                self._case.tests_run,
                self._case.route.name,
            )

    def confirm(self, verdict: Verdict) -> Verdict:
        """Compares it with the whole suite's word in a new interpreter."""
        trial = self._suite.run(self._worker, self._whole_suite(FRESH), self._change, PATIENT)
        if (trial.failure is not None) == verdict.outcome.detected:
            return verdict
        plain = (
            f"{trial.failure.test} fails: {trial.failure.message}" if trial.failure else "every test passes"
        )
        reason = f"our fault: we said {verdict.outcome}, but in a fresh interpreter {plain}"
        return replace(verdict, outcome=Outcome.ERROR, killed_by=None, reason=reason)

    @property
    def _patience(self) -> Patience:
        return PATIENT if self._case.is_patient else QUICK

    def _run(self, tests: list[str], **options: bool) -> Run:
        return Run(self._case.route, tuple(dict.fromkeys(tests)), **options)

    def _whole_suite(self, route: Route) -> Run:
        return Run(route, tuple(self._profile.ids(self._suite.trusted)), with_new_tests=True)

    def _attempt(self, run: Run, patience: Patience, alone: bool = False) -> Trial:
        case = self._case
        trial = self._suite.run(self._worker, run, self._change, patience, alone)
        if trial.cannot_swap:
            raise Reroute(Route("import", tuple(self._plan.paths)))
        if trial.fault:
            raise NoVerdict(f"pytest failed internally: {trial.fault.strip().splitlines()[-1]}")
        case.tests_run += len(trial.ran)
        if trial.failures and (patience == PATIENT or not trial.hung):
            self.showing.failures.append(trial)
        return trial

    def _run_required(self) -> tuple[dict[str, TestResult], TestResult | None]:
        """The tests that the job wants a result from, whatever the others do."""
        job, profile, plan = self._plan.job, self._profile, self._plan
        if not job.wants_results:
            return {}, None
        named = profile.named(job.must_run)
        # What a seedless lane reaches changes from run to run.
        wanted = named & (plan.tests | ~profile.deciding) | (plan.tests if job.exhaustive else 0)
        results = {
            record.id: TestResult(record.id, Outcome.SURVIVED, facts=record.facts)
            for record in (profile.records[index] for index in bits(named & ~wanted))
        }
        deciding, failure = self._suite.trusted, None
        remaining = profile.ids(profile.with_feeders(wanted) & (wanted | deciding))
        while remaining:
            run = self._run(remaining, keep_going=True, only_their_files=self._case.route.kind == "import")
            trial = self._attempt(run, self._patience)
            if trial.hung and not self._case.is_patient:
                raise Postpone
            self.showing.results.append(trial)
            results |= {test: trial.result(test) for test in trial.ran if test in job.must_run}
            for test in trial.failures:
                if test in profile.position and not profile.named([test]) & deciding:
                    continue
                results[test] = trial.result(test)
                failure = failure or self._settle(results[test], run, trial, is_in_order=True)
            remaining = remaining[len(trial.ran) :] if trial.ran and not trial.closing else []
        return results, failure

    def _search(self) -> TestResult | None:
        case, plan, showing = self._case, self._plan, self.showing
        tests = plan.tests & self._suite.trusted
        if case.needs_whole_suite:
            return self._ask_whole_suite()
        if plan.at_import and not case.known_to_pass:
            return self._probe(tests) or self._ask_whole_suite()
        untried = tests & ~case.known_to_pass
        if case.route.kind == "import" and not case.known_to_pass and (failure := self._probe(untried)):
            return failure
        # Their readers would be called for anyway, at the cost of another run.
        followers = self._profile.with_followers(untried, self._profile.restless)
        wanted = followers & self._suite.trusted
        showing.passed = wanted
        is_in_order = False
        while wanted:
            failure, run, trial = self._hunt(self._runs_of(wanted, is_in_order))
            if failure is not None:
                return self._settle(failure, run, trial, is_in_order) or self._ask_whole_suite()
            kept_order = self._profile.named(trial.ran) & (
                -1 if is_in_order else self._suite.ordering.in_place
            )
            control = partial(self._controls.run, run)
            felt, state = felt_later(self._profile, trial, wanted, kept_order, self._suite.trusted, control)
            showing.passes.append(trial)
            showing.unusual_state |= state
            if not felt or (is_in_order and not felt & ~wanted):
                break
            wanted, is_in_order = felt | (wanted if is_in_order else 0), True
            showing.passed |= felt
        if KEPT_ALIVE in showing.unusual_state:
            self._reroute_unwatched()
        return None if self._route_for(showing.passed) == case.route else self._ask_whole_suite()

    def _reroute_unwatched(self) -> NoReturn:
        self._case.needs_whole_suite = True
        raise Reroute(FRESH if self._case.route == FRESH else FROM_START)

    def _route_for(self, tests: Tests) -> Route:
        """The route on which a pass of these counts."""
        route = self._case.route
        if tests & self._suite.hazards.gauging_memory:
            return FRESH
        # The last test stands for the code that runs after it, which takes a session of its own.
        return FROM_START if route != FRESH and tests & self._profile.with_kind("closes") else route

    def _hunt(self, runs: Iterable[Run]) -> tuple[TestResult | None, Run, Trial]:
        """Runs until a test fails. One that seems to hang is put off, in case another fails at once."""
        case, profile = self._case, self._profile
        put_off: set[str] = set()
        for run in runs:
            while tests := [test for test in run.tests if test not in put_off]:
                run = replace(run, tests=tuple(tests))
                trial = self._attempt(run, self._patience)
                if case.is_patient or not trial.hung:
                    break
                case.stalled.append(trial.current)
                if len(case.stalled) >= MAX_STALLS or trial.current not in profile.position:
                    raise Postpone
                put_off.update(profile.ids(self._suite.ordering.family(trial.current)), trial.ran)
            if trial.failure is not None and (case.is_patient or not trial.hung):
                return trial.failure, run, trial
        if put_off:
            raise Postpone
        return None, run, trial

    def _runs_of(self, wanted: Tests, is_in_order: bool) -> Iterator[Run]:
        """The last one has them all."""
        profile, ordering = self._profile, self._suite.ordering
        in_place, first = profile.with_feeders(wanted) & self._suite.trusted, []
        if not is_in_order:
            ranked = ordering.ranked(self._plan, wanted, self._hints)
            if ordering.in_place >> ranked[0] & 1 and len(ranked) > 1 and self._case.route.kind != "import":
                yield self._run(
                    [*self._alone(profile.records[ranked[0]].id), *ordering.worth_a_guess(ranked)]
                )
            in_place &= ordering.in_place
            first = [profile.records[index].id for index in ranked if not in_place >> index & 1]
        run = self._run(first + profile.ids(in_place), with_new_tests=self._plan.at_import, is_last_word=True)
        is_retrial = bool(self._case.known_to_pass) and run.route.kind == "import"
        yield replace(run, watched=wanted, is_retrial=is_retrial)

    def _alone(self, test: str) -> list[str]:
        return self._suite.feeders.before(test, self._suite.trusted, self._plan)

    def _probe(self, tests: Tests) -> TestResult | None:
        """Collecting a few tests is much quicker than collecting them all."""
        case = self._case
        if not tests or (not case.stalled and (case.is_patient or case.is_likely_to_survive)):
            return None
        failure, run, trial = self._hunt(self._guesses_at_import(tests))
        return failure and self._settle(failure, run, trial, is_in_order=False)

    def _guesses_at_import(self, tests: Tests) -> Iterator[Run]:
        profile, ordering = self._profile, self._suite.ordering
        ranked = ordering.ranked(self._plan, tests, self._hints)
        first = [*self._alone(profile.records[ranked[0]].id), *ordering.worth_collecting(ranked, self._hints)]
        yield self._run(first, only_their_files=True)
        untried = self._plan.likely & tests & ~profile.named(first)
        if second := ordering.worth_a_second_try(untried):
            fed = profile.with_feeders(second) & self._suite.trusted
            yield self._run(profile.ids(fed), only_their_files=True)

    def _settle(self, failure: TestResult, run: Run, trial: Trial, is_in_order: bool) -> TestResult | None:
        """The failure, if it is the mutant's doing; None if only the whole suite can tell."""
        if self._profile.named([failure.test]) & self._suite.hazards.gauging_memory and run.route != FRESH:
            return None
        if failure.test in self._profile.position:
            run, trial = self._isolate(failure.test, run, trial, is_in_order)
            if not trial.failures:
                return None
            failure = trial.result(
                failure.test if failure.test in trial.failures else next(iter(trial.failures))
            )
        elif not trial.ran:  # Only collection has to work in the control, so one case of each test will do.
            families = {self._suite.ordering.family(each) for each in run.tests if run.only_their_files}
            cases = self._profile.ids(union(each & -each for each in families))
            run = replace(run, tests=tuple(cases), is_last_word=False, watched=0, is_retrial=False)
        if not self._is_steady(failure, run, trial):
            return None
        if not self._plan.job.wants_results:  # The runs that led here showed nothing more.
            self.showing.failures = [trial]
        return failure

    def _isolate(self, test: str, run: Run, trial: Trial, is_in_order: bool) -> tuple[Run, Trial]:
        """A run in which nothing comes before the test that would not under plain pytest, and its trial."""
        so_far = trial.ran[: trial.ran.index(test) + 1]
        is_narrowed = self._case.route.kind == "import"
        if self._suite.feeders.is_untraced(test, self._suite.trusted) and not run.keep_going:
            self._controls.trace(self._run(self._alone(test), only_their_files=is_narrowed))
        alone = self._alone(test)
        self._case.failed[test] += 1
        if so_far == alone:
            return Run(run.route, tuple(alone), run.only_their_files), trial
        if is_in_order and run.keep_going:
            return replace(run, tests=tuple(so_far)), trial
        run = self._run(alone, only_their_files=is_narrowed)
        trial = self._attempt(run, PATIENT)
        self._case.failed.update(trial.failures.keys())
        return run, trial

    def _is_steady(self, failure: TestResult, run: Run, trial: Trial) -> bool:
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
            if test not in self._attempt(run, PATIENT, may_clash).failures:
                if not trial.refused:
                    self._controls.look_for_flip(run)
                return False
        return self._controls.allow_kill(test, run, is_unsteady)

    def _pass_all(self, run: Run, trial: Trial) -> None:
        showing = self.showing
        showing.passes, showing.passed = [trial], self._suite.trusted
        showing.unusual_state = (
            with_unusual_writers(self._profile, trial) if run.is_last_word else {EVERYTHING}
        )

    def _ask_whole_suite(self) -> TestResult | None:  # noqa: RET503 (`set_aside` raises)
        case, suite = self._case, self._suite
        case.needs_whole_suite = True
        if (route := self._route_for(suite.trusted)) != case.route:
            raise Reroute(route)
        # Where a shortcut has failed, the run is as plain as can be.
        is_planned = self._plan.at_import and case.route.kind == "import" and not self.showing.failures
        run = replace(self._whole_suite(case.route), is_last_word=is_planned)
        trial = self._attempt(run, self._patience)
        if trial.hung and not case.is_patient:
            raise Postpone
        failure = trial.failure
        if failure is None:
            self._pass_all(run, trial)
            if KEPT_ALIVE in self.showing.unusual_state:
                self._reroute_unwatched()
            return None
        # Controls of one test are much cheaper than those of the suite, and its neighbours need them too.
        is_new = failure.test in self._profile.position and not (trial.hung or case.failed[failure.test])
        if is_new and self._settle(failure, run, trial, is_in_order=False):
            return failure
        self.showing.needs_earlier_tests = True
        if self._is_steady(failure, run, trial):
            return failure
        control = self._controls.run(run)
        if control.failure is None:  # The failure did not repeat.
            if (trial := self._attempt(run, PATIENT, alone=True)).failure is not None:
                return failure
            self._pass_all(run, trial)
            return None
        if control.started_processes and suite.loosen_children():
            suite.controls.clear()
            suite.notes.append(
                "The tests' child programs write outside the project, "
                "so only the repository is guarded from them."
            )
            raise Again
        if case.route != FRESH:
            raise Reroute(FRESH)
        if control.failure.test not in self._profile.position:
            raise NoVerdict(f"the tests no longer start, even with no mutant: {control.failure.message}")
        self._controls.set_aside(
            control.failure.test, f"it began to fail with no mutant: {control.failure.message}"
        )
