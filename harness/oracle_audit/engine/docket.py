"""Takes a list of plans to their verdicts: from the cache, or in groups on the pool."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from oracle_audit.engine.cache import KillerHistory, Remembered, VerdictCache
from oracle_audit.engine.dependencies import Dependencies
from oracle_audit.engine.job import Options
from oracle_audit.engine.judge import Case, Judge, NoVerdict, Postpone
from oracle_audit.engine.ordering import Hints
from oracle_audit.engine.outline import Outlines
from oracle_audit.engine.patch import swaps_for
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.pool import Pool, Work
from oracle_audit.engine.profile import Mode
from oracle_audit.engine.suite import FROM_START, WARM, Change, Reroute, Route, Suite
from oracle_audit.engine.tripwire import tripwire_for
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.engine.worker import Worker, WorkerLost
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.source import Sources

GROUP_SIZE = 24
"""Neighbours learn killers from each other within a fixed group, so scheduling cannot change a verdict."""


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

    def __post_init__(self) -> None:
        self.touched: set[str] = set()
        """The project's files that mutants opened."""
        self._remembered: dict[str, Remembered | None] = {}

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
        apart = plan.tests_apart_from_import
        needed = apart if found and found.collects_as_usual and apart is not None else plan.tests
        if found and (found.verdict.outcome.detected or not needed & ~found.passed):
            self.touched.update(name for kind, name, _ in found.rests_on if kind in ("read", "frame"))
            return replace(found.verdict, mutant=plan.mutant.id)
        return None

    def route(self, plan: Plan) -> Route:
        if self.suite.findings.mode != Mode.WARM:
            return Route(self.suite.findings.mode)
        if not plan.at_import:
            return WARM
        # A child process of collection could load the file before the pause.
        collection = self.suite.profile.collection
        in_child = collection.noted("blind") or not set(plan.paths).isdisjoint(
            collection.noted("load-in-child")
        )
        return FROM_START if in_child else Route("import", tuple(plan.paths))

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
                self.cache.forget(plan)
                yield Verdict(plan.mutant.id, Outcome.ERROR, reason="its killer turned out to be flaky")

    def _run_once(self, plans: Sequence[Plan], deadline: float | None) -> Iterator[Verdict]:
        groups: defaultdict[tuple[Route, str, str], list[Case]] = defaultdict(list)
        known = []
        for plan in plans:
            verdict = self.known_verdict(plan)
            if verdict is None or self.options.confirm:
                found = self.remembered(plan)
                case = Case(plan, self.route(plan), found.passed if found and not verdict else 0)
                groups[case.route, plan.mutant.path, plan.unit].append(case)
            else:
                known.append(verdict)
        batches = [batch for cases in groups.values() for batch in self._split(cases)]
        for batch in sorted(batches, key=self._length, reverse=True):
            is_urgent = batch[0].route != WARM and self._length(batch)[0]
            self.pool.add(Work(batch[0].route.stage, partial(self._judge_group, batch, deadline), is_urgent))
        try:
            yield from known
            yield from self.pool.results(deadline)
        finally:
            self.pool.abandon()

    def _length(self, cases: list[Case]) -> tuple[bool, int]:
        """A mutant can make threads wait for long, and that should not be the last thing to finish."""
        with_threads = self.suite.profile.with_note("uses", "thread")
        may_wait = any(case.plan.likely & with_threads for case in cases)
        return may_wait, sum(case.plan.tests.bit_count() for case in cases)

    def _split(self, cases: list[Case]) -> Iterator[list[Case]]:
        job = cases[0].plan.job
        size = 1 if job.must_run or job.exhaustive else GROUP_SIZE
        return (cases[start : start + size] for start in range(0, len(cases), size))

    def _judge_group(self, cases: list[Case], deadline: float | None, worker: Worker) -> None:
        hints = Hints()
        for case in cases:
            if deadline is not None and time.monotonic() > deadline:
                return
            started = time.monotonic()
            verdict = self._judge(case, hints, worker)
            case.seconds += time.monotonic() - started
            if verdict is None:
                again = Work(case.route.stage, partial(self._judge_group, [case], deadline), case.is_patient)
                self.pool.add(again, first=True)
                continue
            if verdict.killed_by and verdict.outcome is not Outcome.TIMEOUT:
                hints.learn(case.plan, verdict.killed_by)
            self.pool.deliver(replace(verdict, seconds=case.seconds))

    def _judge(self, case: Case, hints: Hints, worker: Worker) -> Verdict | None:
        """None if the case has to go back in the queue."""
        plan = case.plan
        former = self.history.killers.get(plan.mutant.id) if self.options.use_cache else None
        try:
            change = self._change(case)
            judge = Judge(
                self.suite, worker, case, change, ([former] if former else []) + hints.best_for(plan)
            )
            verdict = self.known_verdict(plan) if self.options.confirm else None
            if verdict is None:
                verdict = judge.decide()
                self._remember(case, verdict)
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
            return Change(files, tripwire=partial(self._tripwire, mutant))
        # A module that collection did not load is read from the workspace when a test imports it.
        swaps = swaps_for([edit for edit in mutant.edits if ("load", edit.path) in loaded], self.outlines)
        if swaps is None:
            raise Reroute(Route("import", tuple(case.plan.paths)))
        return Change(files, swaps)

    def _tripwire(self, mutant: Mutant) -> Mapping[str, bytes] | None:
        with suppress(SyntaxError, ValueError, RecursionError):  # Or not in the file's encoding.
            if edit := tripwire_for(mutant.edits[0], self.outlines[mutant.path]):
                return self.sources.mutated(replace(mutant, edits=(edit,)))
        return None

    def _remember(self, case: Case, verdict: Verdict) -> None:
        plan, profile, dependencies = case.plan, self.suite.profile, self.dependencies
        rests_on = dependencies.of_calls(case.called) | dependencies.of_notes(case.notes)
        if case.known_to_pass and (earlier := self.remembered(plan)):
            rests_on |= earlier.rests_on
        if plan.job.must_run or plan.job.exhaustive:
            tests = plan.tests | profile.named(plan.job.must_run)
        else:
            tests = profile.named([verdict.killed_by or ""]) if verdict.outcome.detected else case.passed
        if verdict.outcome.detected and not tests:  # Collection failed, or a test that only the mutant has.
            rests_on.update(
                dependencies.on("rest", file) for file in {record.file for record in profile.records}
            )
        self.touched.update(name for kind, name, _ in rests_on if kind in ("read", "frame"))
        self._remembered.pop(plan.key, None)
        self.cache.put(plan, Remembered(verdict, tests, frozenset(rests_on), case.collects_as_usual))
