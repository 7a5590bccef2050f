"""The engine's front door: mutants in, verdicts out."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from threading import Event
from typing import Self

from oracle_audit.engine import machine
from oracle_audit.engine.baseline import Survey
from oracle_audit.engine.cache import KillerHistory, VerdictCache
from oracle_audit.engine.dependencies import CONFIGURATION, Dependencies
from oracle_audit.engine.docket import Docket
from oracle_audit.engine.hazards import Hazards
from oracle_audit.engine.job import Job, Options, Task, TaskResult
from oracle_audit.engine.outline import Outlines, bits
from oracle_audit.engine.plan import Plan, Planner
from oracle_audit.engine.pool import Pool, Work
from oracle_audit.engine.profile import Mode, Profile
from oracle_audit.engine.run_folder import kept_unicode_tables, run_folder
from oracle_audit.engine.screening import Screening
from oracle_audit.engine.shadowing import check_not_shadowed
from oracle_audit.engine.store import Store
from oracle_audit.engine.suite import FRESH, NO_CHANGE, PATIENT, WARM, Change, Patience, Reroute, Route, Suite
from oracle_audit.engine.turns import Turns
from oracle_audit.engine.verdict import Baseline, BaselineTest, Outcome, Verdict
from oracle_audit.engine.watchdog import Allowance, Limits
from oracle_audit.engine.worker import Setting, Worker, WorkerLost
from oracle_audit.engine.workspace import Snapshot
from oracle_audit.errors import AuditError
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project
from oracle_audit.worker.messages import Order

WORKERS_PER_JOB_WHILE_WAITING = 8
MIN_WORKER_MEMORY = 256 << 20
REPLAYING = Patience(factor=50, cpu_floor=10, blocked_floor=10)
"""Hypothesis shrinks in a replay."""
DROP_DATABASES = Task("oracle_audit.worker.django_databases:drop_all", None, seconds=60)


class Engine:
    """Entering it starts collection and the baseline in the background."""

    def __init__(self, project: Project, options: Options, sources: Sources) -> None:
        self._project, self._options, self._sources = project, options, sources
        self._cleanup = ExitStack()
        self._measured: Future[tuple[Docket, Planner]] = Future()
        self._plans: dict[Job, Plan] = {}
        self._baseline_seconds = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            folder, state, stop = cleanup.enter_context(run_folder()), self._project.state_dir(), Event()
            cleanup.enter_context(kept_unicode_tables(folder, state))
            snapshot = Snapshot(self._project, folder / "snapshot", self._options.overlay)
            self._folder = folder
            self._turns = Turns(state / "resources.lock", stop)
            self._outlines = Outlines(snapshot.root)
            self._dependencies = Dependencies(self._project, self._options, snapshot, self._outlines)
            setting = Setting(self._project, self._options, snapshot, folder, stop)
            self._store = Store(state / "cache.sqlite")
            cleanup.callback(self._store.close)
            self._history = KillerHistory(self._store)
            cleanup.callback(self._history.save)
            self._pool = Pool(setting, self._options.jobs or machine.cores())
            cleanup.callback(self._pool.close)
            self._pool.start(self._measure)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            if self._measured.done() and self._has_made_databases():
                self._pool.interrupt()
                with suppress(AuditError):
                    list(self.perform([DROP_DATABASES]))

    def _has_made_databases(self) -> bool:
        return self._docket.suite.hazards.uses_services and (self._folder / "shared/django").exists()

    def _measure(self, worker: Worker) -> None:
        started = time.monotonic()
        survey = Survey(worker, self._options, self._outlines, self._dependencies, self._store)
        with self._turns.with_common_resources():
            profile = survey.run(self._pool.quiet_others)
        suite = Suite(profile, Hazards(profile, self._outlines), survey.findings, self._turns)
        if survey.findings.why:
            start = "a new interpreter" if survey.findings.mode == Mode.FRESH else "pytest anew"
            suite.notes.append(f"Each mutant starts {start}, which is slower, because {survey.findings.why}.")
        self._size_pool(suite)
        cache = VerdictCache(self._store, survey.generation, self._dependencies, profile)
        docket = Docket(
            suite,
            self._pool,
            self._options,
            self._sources,
            self._outlines,
            self._dependencies,
            cache,
            self._history,
            Screening(suite, self._sources, self._outlines, self._store, survey.generation),
        )
        self._baseline_seconds = time.monotonic() - started
        self._measured.set_result((docket, Planner(profile, self._outlines, survey.findings.judges_at_exit)))

    def _size_pool(self, suite: Suite) -> None:
        pool, hazards = self._pool, suite.hazards
        fitting = max(1, machine.free_memory() // max(MIN_WORKER_MEMORY, 2 * suite.findings.peak_memory))
        if self._options.jobs is None:
            pool.jobs = min(pool.jobs, fitting)
        # More workers than asked for could overload a service, or upset tests that measure time.
        may_add = self._options.jobs != 1 and not hazards.uses_services and not hazards.unshareable
        pool.most = (
            max(pool.jobs, min(pool.jobs * WORKERS_PER_JOB_WHILE_WAITING, fitting)) if may_add else pool.jobs
        )

    def _ready(self) -> tuple[Docket, Planner]:
        self._pool.wait_for(self._measured)
        return self._measured.result()

    @property
    def _docket(self) -> Docket:
        return self._ready()[0]

    @property
    def _profile(self) -> Profile:
        return self._docket.suite.profile

    @property
    def flaky(self) -> Mapping[str, str]:
        """Tests seen to flip so far, with why."""
        return self._docket.suite.flaky if self._measured.done() else {}

    @property
    def notes(self) -> Sequence[str]:
        """Things to tell the user."""
        return self._docket.suite.notes if self._measured.done() else ()

    def baseline(self) -> Baseline:
        records = self._profile.records
        usable = [record for record in records if record.is_seedless or not record.failure]
        return Baseline(
            tuple(BaselineTest(record.id, record.seconds, record.skipped, record.facts) for record in usable),
            {record.id: record.failure for record in records if record.failure and not record.is_seedless},
            self._baseline_seconds,
        )

    def _plan(self, job: Job) -> Plan:
        if job not in self._plans:
            self._plans[job] = self._ready()[1].plan(job)
        return self._plans[job]

    def run(self, jobs: Sequence[Job], deadline: float | None = None) -> Iterator[Verdict]:
        """In order of completion, until `deadline` on the monotonic clock.

        A mutant's verdict comes again if its killer turns out to be flaky. The last one holds.
        """
        paths = {edit.path for job in jobs for edit in job.mutant.edits}
        check_not_shadowed(paths, self._profile, self._project.home.resolve())
        return self._docket.run([self._plan(job) for job in jobs], deadline)

    def tests_reaching(self, mutant: Mutant) -> tuple[str, ...]:
        return tuple(self._profile.ids(self._plan(Job(mutant)).tests))

    def runs_at_import(self, mutant: Mutant) -> bool:
        return self._plan(Job(mutant)).at_import

    def reached_lines(self, path: str) -> Mapping[int, tuple[str, ...]]:
        """Each line that runs, with its tests. A line that runs only at import has none."""
        outline, profile = self._outlines[path], self._profile
        tests: defaultdict[int, list[str]] = defaultdict(list)
        for record in (profile.collection, *profile.records):
            for key, mask in record.reach.get(path, {}).items():
                for line in outline.lines_of(key, mask):
                    tests[line] += [record.id] if record.id else []
        return {line: tuple(ids) for line, ids in sorted(tests.items())}

    def former_killer_changed(self, mutant: Mutant, changed: Collection[str]) -> bool:
        """Whether its last killer, or with no history any test that reaches it, lives in a changed file."""
        if killer := self._history.killers.get(mutant.id):
            return killer.partition("::")[0] in changed
        plan, records = self._plan(Job(mutant)), self._profile.records
        return any(records[index].file in changed for index in bits(plan.likely & plan.tests or plan.tests))

    def inputs(self) -> frozenset[str]:
        """The project's files that the run has loaded or opened so far."""
        profile = self._profile
        names = {*profile.files, *self._docket.touched, *CONFIGURATION}
        for record in (profile.collection, *profile.records):
            names.update(
                record.noted("read"), record.noted("load"), record.noted("load-in-child"), [record.file]
            )
        inside = (name for name in names if name and not name.startswith(("/", "~", "..")))
        return frozenset(name for name in inside if (self._project.root / name).is_file())

    def expected_seconds(self, jobs: Sequence[Job]) -> float:
        docket = self._docket
        plans = (docket.screening.narrowed(self._plan(job)) for job in jobs)
        return docket.expected_seconds([plan for plan in plans if docket.known_verdict(plan) is None])

    def floor_seconds(self, jobs: Sequence[Job], verdicts: Sequence[Verdict]) -> float:
        """Each survivor's tests, one test for each detected mutant, and start-up, over the cores."""
        profile, by_id = self._profile, {verdict.mutant: verdict for verdict in verdicts}
        narrowed = self._docket.screening.narrowed
        needed = [
            profile.named([verdict.killed_by or ""])
            if verdict.outcome.detected
            else narrowed(self._plan(job)).tests
            for job in jobs
            if (verdict := by_id.get(job.mutant.id))
        ]
        seconds = {tests: self._profile.seconds(tests) for tests in set(needed)}
        start = profile.collection.seconds + self._profile.seconds(profile.all)
        return (start + sum(seconds[tests] for tests in needed)) / self._pool.jobs

    def perform(self, tasks: Sequence[Task]) -> Iterator[TaskResult]:
        """In order of completion."""
        suite = self._docket.suite
        route = WARM if suite.findings.mode == Mode.WARM else Route(suite.findings.mode)

        def perform_one(task: Task, worker: Worker) -> None:
            start = 0 if route == WARM else PATIENT.factor * suite.profile.collection.seconds
            allowance = Allowance(task.seconds + start, task.seconds + PATIENT.blocked_floor)
            order, limits = (
                Order(task=(task.entry, task.payload)),
                Limits(lambda _: allowance, suite.memory_cap),
            )
            try:
                trial = suite.execute(worker, route, order, NO_CHANGE, limits)
            except (Reroute, WorkerLost) as error:
                return self._pool.deliver(
                    TaskResult(task, (), str(error) or "the tests could not be collected")
                )
            ending = trial.failures.get("")
            return self._pool.deliver(
                TaskResult(task, tuple(trial.reports), trial.fault or (ending.message if ending else ""))
            )

        for task in tasks:
            self._pool.add(Work(route.stage, partial(perform_one, task)))
        return self._pool.results()

    def replay(
        self, mutant: Mutant, pytest_args: Sequence[str], environment: Mapping[str, str]
    ) -> tuple[Verdict, str]:
        """Runs plain pytest on the mutant in a new interpreter, and gives its output too."""
        suite, plan = self._docket.suite, self._plan(Job(mutant))
        change = Change(self._sources.mutated(mutant))

        def replay_here(worker: Worker) -> None:
            arguments = [worker.to_copy(argument) for argument in pytest_args or self._options.pytest_args]
            order = Order(arguments=arguments, environment=dict(environment), keep_going=True)
            self._pool.deliver(suite.execute(worker, FRESH, order, change, suite.limits(REPLAYING)))

        self._pool.add(Work(FRESH.stage, replay_here))
        (trial,) = self._pool.results()
        failure = trial.failure
        results = tuple(trial.result(test) for test in dict.fromkeys([*trial.ran, *trial.failures]))
        outcome = Outcome.ERROR if trial.fault else failure.outcome if failure else plan.outcome_if_passed
        killer, reason = (failure.test or None, failure.message) if failure else (None, trial.fault)
        return Verdict(mutant.id, outcome, killer, reason, results, len(trial.ran), FRESH.name), trial.output
