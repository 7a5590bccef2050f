"""Takes a list of plans to their verdicts: from the cache, or in groups on the pool."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from oracle_audit.engine.cache import KillerHistory, Remembered, VerdictCache
from oracle_audit.engine.dependencies import Dependencies
from oracle_audit.engine.grounds import Examiner, Grounds, Showing
from oracle_audit.engine.hearing import Case, Hearing, NoVerdict, Postpone
from oracle_audit.engine.job import Options
from oracle_audit.engine.judge import Judge
from oracle_audit.engine.ordering import Hints
from oracle_audit.engine.outline import Outlines
from oracle_audit.engine.patch import swaps_for
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.pool import Pool, Work
from oracle_audit.engine.profile import Mode, Tests
from oracle_audit.engine.screening import Screening
from oracle_audit.engine.suite import FROM_START, WARM, Change, Reroute, Route, Suite
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.engine.worker import Worker, WorkerLost
from oracle_audit.mutation.source import Sources

GROUP_SIZE = 24
"""Neighbours learn killers from each other within a fixed group, so scheduling cannot change a verdict."""
LONG_SECONDS = 0.2
# Only for estimates.
FORK_SECONDS = 0.012
USUAL_SURVIVING_SHARE = 0.25


@dataclass
class Docket:
    suite: Suite
    pool: Pool
    options: Options
    sources: Sources
    outlines: Outlines
    dependencies: Dependencies
    cache: VerdictCache
    history: KillerHistory
    screening: Screening

    def __post_init__(self) -> None:
        self.touched: set[str] = set()
        """The project's files that mutants opened."""
        self._remembered: dict[str, Remembered | None] = {}
        self._examiner = Examiner(self.suite.profile, self.dependencies)
        if self.options.use_cache:
            self.screening.load()

    def remembered(self, plan: Plan) -> Remembered | None:
        if plan.job.rerun or not self.options.use_cache:
            return None
        if plan.key not in self._remembered:
            self._remembered[plan.key] = self.cache.get(plan)
        found = self._remembered[plan.key]
        return None if found is None or found.verdict.killed_by in self.suite.flaky else found

    def known_verdict(self, plan: Plan) -> Verdict | None:
        """A verdict that needs no test to run."""
        if not (plan.tests or plan.at_import or plan.job.must_run):
            return Verdict(plan.mutant.id, plan.outcome_if_passed)
        found = self.remembered(plan)
        if found and (found.verdict.outcome.detected or not plan.tests & ~found.passed):
            self._note_inputs(found.grounds)
            return replace(found.verdict, mutant=plan.mutant.id)
        return None

    def route(self, plan: Plan) -> Route:
        if self.suite.findings.mode != Mode.WARM:
            return Route(self.suite.findings.mode)
        if not plan.at_import:
            return WARM
        can_pause = all(map(self.suite.profile.can_pause_before, plan.paths))
        return Route("import", tuple(plan.paths)) if can_pause else FROM_START

    def expected_seconds(self, plans: Sequence[Plan]) -> float:
        profile = self.suite.profile
        seconds = {tests: profile.seconds(tests) for tests in {plan.tests for plan in plans}}
        start = profile.collection.seconds
        starts = {"warm": FORK_SECONDS, "import": start / 4}
        total = sum(
            starts.get(self.route(plan).kind, start) + USUAL_SURVIVING_SHARE * seconds[plan.tests]
            for plan in plans
        )
        return total / self.pool.jobs

    def run(self, plans: Sequence[Plan], deadline: float | None) -> Iterator[Verdict]:
        by_id = {plan.mutant.id: plan for plan in plans}
        while plans:
            killed: defaultdict[str, list[Plan]] = defaultdict(list)
            for verdict in self._run_once(plans, deadline):
                if verdict.killed_by:
                    killed[verdict.killed_by].append(by_id[verdict.mutant])
                    self.history.killers[verdict.mutant] = verdict.killed_by
                yield verdict
            plans = [plan for test in list(self.suite.flaky) for plan in killed[test]]
            for plan in plans:
                self.cache.forget(self.screening.narrowed(plan))
                yield Verdict(plan.mutant.id, Outcome.ERROR, reason="its killer turned out to be flaky")

    def _run_once(self, plans: Sequence[Plan], deadline: float | None) -> Iterator[Verdict]:
        is_forked_warm = self.suite.findings.mode == Mode.WARM
        due = {plan.mutant.id: plan for plan in plans if is_forked_warm and self.screening.is_due(plan)}
        try:
            if due:
                route = Route("import", tuple(sorted({plan.mutant.path for plan in due.values()})))
                screen = partial(self._screen, list(due.values()), route, deadline)
                self.pool.add(Work(route.stage, screen, is_urgent=True))
            yield from self._enqueue([plan for plan in plans if plan.mutant.id not in due], deadline)
            yield from self.pool.results(deadline)
        finally:
            self.pool.abandon()

    def _screen(self, plans: list[Plan], route: Route, deadline: float | None, worker: Worker) -> None:
        self.screening.screen(plans, route, worker)
        for verdict in self._enqueue(plans, deadline):
            self.pool.deliver(verdict)

    def _enqueue(self, plans: Sequence[Plan], deadline: float | None) -> list[Verdict]:
        """Returns the verdicts of those that need no test to run."""
        groups: defaultdict[tuple[Route, str, str], list[Plan]] = defaultdict(list)
        known = []
        for plan in map(self.screening.narrowed, plans):
            if self.options.confirm or (verdict := self.known_verdict(plan)) is None:
                groups[self.route(plan), plan.mutant.path, plan.unit].append(plan)
            else:
                known.append(verdict)
        # A mutant can make threads wait for long, and that should not be the last thing to finish.
        with_threads = self.suite.profile.with_note("uses", "thread")
        batches = [
            (any(plan.likely & with_threads for plan in batch), route, batch)
            for (route, *_), group in groups.items()
            for batch in _split(group)
        ]
        due = [plan for group in groups.values() for plan in group]
        is_short_of_time = deadline is not None and time.monotonic() + self.expected_seconds(due) > deadline
        # The longest first ends a run soonest. The shortest first gets most done by a deadline.
        batches.sort(
            key=lambda each: (each[0], sum(plan.tests.bit_count() for plan in each[2])),
            reverse=not is_short_of_time,
        )
        for may_wait, route, batch in batches:
            start = partial(self._start_group, batch, route, deadline)
            self.pool.add(Work(route.stage, start, is_urgent=may_wait and route != WARM))
        return known

    def _start_group(self, plans: list[Plan], route: Route, deadline: float | None, worker: Worker) -> None:
        cases = [Case(plan, route, self._known_to_pass(plan)) for plan in plans]
        self._judge_group(cases, Hints(), deadline, worker)

    def _known_to_pass(self, plan: Plan) -> Tests:
        found = self.remembered(plan)
        return found.passed if found and not self.known_verdict(plan) else 0

    def _judge_group(self, cases: list[Case], hints: Hints, deadline: float | None, worker: Worker) -> None:
        while cases and (deadline is None or time.monotonic() < deadline):
            case, started = cases.pop(0), time.monotonic()
            verdict = self._judge(case, hints, worker)
            case.seconds += time.monotonic() - started
            if verdict is None:
                self._put_first([case], Hints(), deadline)
                continue
            if verdict.killed_by and verdict.outcome is not Outcome.TIMEOUT:
                hints = hints.with_kill(case.plan, verdict.killed_by)
            elif not verdict.outcome.detected:
                hints = hints.with_survival()
            self.pool.deliver(replace(verdict, seconds=case.seconds))
            # More long ones may follow, and would leave one worker to finish alone.
            if case.seconds > LONG_SECONDS and len(cases) > 1 and self.pool.is_running_out:
                self._put_first(cases[len(cases) // 2 :], hints, deadline)
                del cases[len(cases) // 2 :]

    def _put_first(self, cases: list[Case], hints: Hints, deadline: float | None) -> None:
        judge = partial(self._judge_group, cases, hints, deadline)
        self.pool.add(Work(cases[0].route.stage, judge, is_urgent=cases[0].is_patient), first=True)

    def _judge(self, case: Case, hints: Hints, worker: Worker) -> Verdict | None:
        """None if the case has to go back in the queue."""
        plan = case.plan
        former = self.history.killers.get(plan.mutant.id) if self.options.use_cache else None
        case.is_likely_to_survive = hints.expects_survival and not former
        try:
            hearing = Hearing(self.suite, worker, case, self._change(case))
            judge = Judge(hearing, ([former] if former else []) + hints.best_for(plan))
            verdict = self.known_verdict(plan) if self.options.confirm else None
            if verdict is None:
                verdict = judge.decide()
                self._remember(case, verdict, hearing.showing)
            if self.options.confirm and (verdict := judge.confirm(verdict)).outcome is Outcome.ERROR:
                self.cache.forget(plan)
            return verdict
        except Reroute as reroute:
            case.route = reroute.route
        except Postpone:
            case.is_patient = True
        except (NoVerdict, WorkerLost) as error:
            return Verdict(plan.mutant.id, Outcome.ERROR, reason=str(error))
        return None

    def _change(self, case: Case) -> Change:
        mutant, loaded = case.plan.mutant, self.suite.profile.collection.notes
        for path in case.plan.paths:
            if self.sources[path].text != self.outlines[path].text:
                raise NoVerdict(f"{path} changed as the run began")
        files = self.sources.mutated(mutant)
        if case.route != WARM:
            return Change(files)
        # A module that collection did not load is read from the workspace when a test imports it.
        swaps = swaps_for([edit for edit in mutant.edits if ("load", edit.path) in loaded], self.outlines)
        if swaps is None:
            raise Reroute(Route("import", tuple(case.plan.paths)))
        return Change(files, swaps)

    def _remember(self, case: Case, verdict: Verdict, showing: Showing) -> None:
        grounds = self._examiner.grounds(case.plan, verdict, showing)
        if case.known_to_pass and not verdict.outcome.detected and (earlier := self.remembered(case.plan)):
            grounds = earlier.grounds | grounds
        self._note_inputs(grounds)
        self._remembered.pop(case.plan.key, None)
        self.cache.put(case.plan, Remembered(verdict, grounds))

    def _note_inputs(self, grounds: Grounds) -> None:
        self.touched.update(name for kind, name, _ in grounds.common if kind in ("read", "frame"))


def _split(plans: list[Plan]) -> Iterator[list[Plan]]:
    job = plans[0].job
    size = 1 if job.wants_results else GROUP_SIZE
    return (plans[start : start + size] for start in range(0, len(plans), size))
