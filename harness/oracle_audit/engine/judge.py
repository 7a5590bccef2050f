"""Finds one mutant's verdict.

Shortcuts (a subset of tests, another order, a fork) only propose a verdict. A failure counts once the
same run passes with no mutant; a pass counts once no left-over state could reach a test that was
skipped. When a check fails, the whole suite decides, in pytest's order, on ever plainer routes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NoReturn

from oracle_audit.engine.controls import Again
from oracle_audit.engine.grounds import Showing
from oracle_audit.engine.hearing import Hearing, NoVerdict, Postpone
from oracle_audit.engine.kills import Kills
from oracle_audit.engine.leftovers import felt_later, with_unusual_writers
from oracle_audit.engine.outline import bits
from oracle_audit.engine.profile import Tests
from oracle_audit.engine.suite import FRESH, FROM_START, PATIENT, Reroute, Route, Run
from oracle_audit.engine.trial import Trial
from oracle_audit.engine.verdict import Outcome, TestResult, Verdict
from oracle_audit.worker.state import EVERYTHING, KEPT_ALIVE

MAX_STALLS = 3
"""Tests that may seem to hang before we stop looking for one that fails outright."""
RUNS_TO_FOLLOW_STATE = 3
"""The tests, their control, and the tests again with those that can see what they left."""


class Judge:
    def __init__(self, hearing: Hearing, hints: list[str]) -> None:
        self._hearing, self._kills, self._controls = hearing, Kills(hearing), hearing.controls
        self._suite, self._profile = hearing.suite, hearing.suite.profile
        self._case, self._plan, self._hints = hearing.case, hearing.case.plan, hearing.case.stalled + hints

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
                self._hearing.showing = Showing()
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
        trial = self._hearing.afresh(self._whole_suite(FRESH))
        if (trial.failure is not None) == verdict.outcome.detected:
            return verdict
        plain = (
            f"{trial.failure.test} fails: {trial.failure.message}" if trial.failure else "every test passes"
        )
        reason = f"our fault: we said {verdict.outcome}, but in a fresh interpreter {plain}"
        return replace(verdict, outcome=Outcome.ERROR, killed_by=None, reason=reason)

    def _whole_suite(self, route: Route) -> Run:
        return Run(route, tuple(self._profile.ids(self._suite.trusted)), with_new_tests=True)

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
            run = self._hearing.run_of(
                remaining, keep_going=True, only_their_files=self._case.route.kind == "import"
            )
            trial = self._hearing.attempt(run, self._hearing.patience)
            if trial.hung and not self._case.is_patient:
                raise Postpone
            self._hearing.showing.results.append(trial)
            results |= {test: trial.result(test) for test in trial.ran if test in job.must_run}
            for test in trial.failures:
                if test in profile.position and not profile.named([test]) & deciding:
                    continue
                results[test] = trial.result(test)
                failure = failure or self._kills.settle(results[test], run, trial, is_in_order=True)
            remaining = remaining[len(trial.ran) :] if trial.ran and not trial.closing else []
        return results, failure

    def _search(self) -> TestResult | None:
        case, plan, showing = self._case, self._plan, self._hearing.showing
        tests = plan.tests & self._suite.trusted
        if case.needs_whole_suite:
            return self._ask_whole_suite()
        if not case.known_to_pass:
            if plan.at_import:
                return self._probe(tests) or self._ask_whole_suite()
            if case.route.kind == "import" and (failure := self._probe(tests)):
                return failure
        # Their readers would be called for anyway, at the cost of another run.
        followers = self._profile.with_followers(tests & ~case.known_to_pass, self._profile.restless)
        wanted = followers & self._suite.trusted
        if self._is_tangled(wanted):
            failure = self._try(guesses) if (guesses := self._guesses(wanted)) else None
            return failure or self._ask_whole_suite()
        showing.passed = wanted
        is_in_order = False
        while wanted:
            guesses = [] if is_in_order else self._guesses(wanted)
            failure, run, trial = self._hunt(chain(guesses, self._run_of_all(wanted, is_in_order)))
            if failure is not None:
                return self._kills.settle(failure, run, trial, is_in_order) or self._ask_whole_suite()
            kept_order = self._profile.named(trial.ran) & (
                -1 if is_in_order else self._suite.ordering.in_place
            )
            control = partial(self._controls.run, run)
            felt, state = felt_later(self._profile, trial, wanted, kept_order, self._suite.trusted, control)
            if unfed := self._suite.feeders.unforeseen(trial, kept_order) & self._suite.trusted:
                felt |= unfed | wanted
            showing.passes.append(trial)
            showing.unusual_state |= state
            if not felt or (is_in_order and not felt & ~wanted):
                break
            wanted, is_in_order = felt | (wanted if is_in_order else 0), True
            showing.passed |= felt
        if KEPT_ALIVE in showing.unusual_state:
            self._reroute_unwatched()
        return None if self._route_for(showing.passed) == case.route else self._ask_whole_suite()

    def _is_tangled(self, wanted: Tests) -> bool:
        """Whether following the state that these leave would take longer than the whole suite."""
        profile = self._profile
        if not any(profile.writers(label) & wanted for label in profile.restless):
            return False
        return RUNS_TO_FOLLOW_STATE * profile.seconds(profile.with_feeders(wanted)) > profile.seconds(
            profile.all
        )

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
                trial = self._hearing.attempt(run, self._hearing.patience)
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

    def _guesses(self, wanted: Tests) -> list[Run]:
        """Where the likeliest killer has to wait for its place in the order, it is first tried alone."""
        profile, ordering = self._profile, self._suite.ordering
        ranked = ordering.ranked(self._plan, wanted, self._hints)
        if not ordering.in_place >> ranked[0] & 1 or self._case.route.kind == "import":
            return []
        guess = [*self._hearing.alone(profile.records[ranked[0]].id), *ordering.worth_a_guess(ranked)]
        return [self._hearing.run_of(guess)] if wanted & ~profile.named(guess) else []

    def _run_of_all(self, wanted: Tests, is_in_order: bool) -> Iterator[Run]:
        """Worked out only if the guesses fail to kill."""
        profile, ordering = self._profile, self._suite.ordering
        in_place, first = profile.with_feeders(wanted) & self._suite.trusted, []
        if not is_in_order:
            ranked = ordering.ranked(self._plan, wanted, self._hints)
            in_place &= ordering.in_place
            first = [profile.records[index].id for index in ranked if not in_place >> index & 1]
        run = self._hearing.run_of(
            first + profile.ids(in_place), with_new_tests=self._plan.at_import, is_last_word=True
        )
        is_retrial = bool(self._case.known_to_pass) and run.route.kind == "import"
        yield replace(run, watched=wanted, is_retrial=is_retrial)

    def _probe(self, tests: Tests) -> TestResult | None:
        """Collecting a few tests is much quicker than collecting them all."""
        case = self._case
        if not tests or (not case.stalled and (case.is_patient or case.is_likely_to_survive)):
            return None
        return self._try(self._guesses_at_import(tests))

    def _try(self, guesses: Iterable[Run]) -> TestResult | None:
        failure, run, trial = self._hunt(guesses)
        return failure and self._kills.settle(failure, run, trial, is_in_order=False)

    def _guesses_at_import(self, tests: Tests) -> Iterator[Run]:
        profile, ordering = self._profile, self._suite.ordering
        ranked = ordering.ranked(self._plan, tests, self._hints)
        first = [
            *self._hearing.alone(profile.records[ranked[0]].id),
            *ordering.worth_collecting(ranked, self._hints),
        ]
        yield self._hearing.run_of(first, only_their_files=True)
        untried = self._plan.likely & tests & ~profile.named(first)
        if second := ordering.worth_a_second_try(untried):
            fed = profile.with_feeders(second) & self._suite.trusted
            yield self._hearing.run_of(profile.ids(fed), only_their_files=True)

    def _pass_all(self, run: Run, trial: Trial) -> None:
        showing = self._hearing.showing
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
        is_planned = (
            self._plan.at_import and case.route.kind == "import" and not self._hearing.showing.failures
        )
        run = replace(self._whole_suite(case.route), is_last_word=is_planned)
        trial = self._hearing.attempt(run, self._hearing.patience)
        if trial.hung and not case.is_patient:
            raise Postpone
        failure = trial.failure
        if failure is None:
            self._pass_all(run, trial)
            if KEPT_ALIVE in self._hearing.showing.unusual_state:
                self._reroute_unwatched()
            return None
        # Controls of one test are much cheaper than those of the suite, and its neighbours need them too.
        is_new = failure.test in self._profile.position and not (trial.hung or case.failed[failure.test])
        if is_new and self._kills.settle(failure, run, trial, is_in_order=False):
            return failure
        self._hearing.showing.needs_earlier_tests = True
        if self._kills.is_steady(failure, run, trial):
            return failure
        control = self._controls.run(run)
        if control.failure is None:  # The failure did not repeat.
            if (trial := self._hearing.attempt(run, PATIENT, alone=True)).failure is not None:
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
