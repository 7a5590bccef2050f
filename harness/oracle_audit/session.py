"""One run of `audit mutate`: it chooses mutants, runs them with a progress display, and keeps the results."""

import importlib.util
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oracle_audit import selection
from oracle_audit.engine.job import Job, Options
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.errors import UsageError
from oracle_audit.evidence import accepted, fingerprints, git
from oracle_audit.evidence.results import Basis, Entry, Results, ids_by_origin, in_reading_order
from oracle_audit.mutation.diff import diff
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project
from oracle_audit.render.progress import progress
from oracle_audit.request import Request
from oracle_audit.settings import load_settings
lazy from oracle_audit.changes import Changes
lazy from oracle_audit.cluster.dispatch import Cluster, connected
lazy from oracle_audit.engine.engine import Engine  # Only now, so that mutants are generated meanwhile.
lazy from oracle_audit.evidence.store import Store

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def open_session(home: Path, request: Request) -> Iterator[Session]:
    project = Project(home, home)
    with ExitStack() as opened:
        if request.commit is not None:
            commit = git.resolve(home, request.commit)
            project = opened.enter_context(git.exported(project, commit))
            request = replace(request, commit=commit)
        client = None if request.scheduler is None else opened.enter_context(_connected(request.scheduler))
        yield Session(project, request, client)


def _connected(address: str) -> AbstractContextManager[Client]:
    if importlib.util.find_spec("distributed") is None:
        raise UsageError("--scheduler needs Dask. Install it with `pip install distributed`.")
    return connected(address)


class Session:
    def __init__(self, project: Project, request: Request, client: Client | None = None) -> None:
        self._started = time.monotonic()
        self.project = project
        self.request = request
        self.sources = Sources(project.root)
        self.settings = load_settings(project.root)
        self.reviews = accepted.read(project.root)
        self.skipped: Mapping[str, int] = {}
        self.unparsed: Mapping[str, str] = {}
        self.existing: dict[str, set[str]] = {}
        """Every mutant's id, for each file or campaign that this run looked at."""
        self.changes = self._changes()
        self._chosen: dict[str, tuple[Mutant, str]] | None = None
        self._plan = ""
        self._population: int | None = None
        self._options = Options()
        self._verdicts: dict[str, Verdict] = {}
        self._holds: dict[str, bool] = {}
        self._client = client
        self._cluster: Cluster | None = None
        self._ran: list[Job] = []
        self._parts: list[Results] = []

    @cached_property
    def commit(self) -> str | None:
        return self.request.commit or git.head(self.project.home)

    def _changes(self) -> Changes | None:
        if self.request.since is None:
            return None
        return Changes(self.project.home, self.request.since, self.request.commit)

    def select(
        self, mutants: Sequence[Mutant], killer_changed: Callable[[Mutant], bool] = lambda mutant: False
    ) -> list[Mutant]:
        """Apply --only, --since, --sample and --shard, in that order, to all of the run's mutants."""
        request = self.request
        self.existing |= ids_by_origin(mutants)
        chosen = selection.named(mutants, request.only) if request.only else list(mutants)
        self._plan = self._digest(chosen)
        untouched: list[Mutant] = []
        if changes := self.changes:
            touched = {mutant.id for mutant in chosen if changes.touch(mutant)}
            untouched = [mutant for mutant in chosen if mutant.id not in touched]
            chosen = [mutant for mutant in chosen if mutant.id in touched]
        if request.sample:
            chosen += filter(killer_changed, untouched)
            self._population, untouched = len(chosen), []
            chosen = selection.sample(chosen, request.sample, request.seed)
            self._plan = self._digest(chosen)
        if request.shard:
            # Split before asking for killers, which each machine may remember differently.
            chosen, untouched = (selection.share(part, request.shard) for part in (chosen, untouched))
        chosen += filter(killer_changed, untouched)
        chosen = selection.named(mutants, [mutant.id for mutant in chosen])
        self._chosen = {mutant.id: (mutant, diff(mutant, self.sources)) for mutant in chosen}
        return chosen

    def _digest(self, mutants: Sequence[Mutant]) -> str:
        paths = sorted({edit.path for mutant in mutants for edit in mutant.edits})
        # Git may check one commit out with other line ends on another machine.
        texts = [self.sources[path].text.replace("\r\n", "\n") for path in paths]
        parts = [*(mutant.id for mutant in mutants), *texts, self.changes.base if self.changes else ""]
        return fingerprints.digest("\0".join(parts).encode(errors="backslashreplace"))

    @contextmanager
    def engine(
        self, pytest_args: Sequence[str], environment: Mapping[str, str] = {}, tolerate_red: bool = False
    ) -> Iterator[Engine]:
        """The verdicts are stored as the block ends, even if it was interrupted."""
        request, copied = self.request, time.time()
        self._ran = []
        self._options = Options(
            pytest_args=tuple(pytest_args),
            jobs=request.jobs,
            seed=request.seed,
            use_cache=request.use_cache,
            confirm=request.confirm,
            tolerate_red=tolerate_red,
            environment=environment,
        )
        with Engine(self.project, self._options, self.sources) as engine:
            _ = self.commit  # Before the user can move HEAD, and while the workers start.
            if self._client:
                self._cluster = Cluster(self._client, engine, self.project, self._options, self.sources)
            try:
                yield engine
            except KeyboardInterrupt, OSError:
                self._keep(engine, copied)
                raise
            self._keep(engine, copied)

    def jobs_for(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """The jobs as --matrix and --only would have them."""
        if self.request.matrix:
            jobs = [replace(job, exhaustive=True) for job in jobs]
        return [replace(job, rerun=True) for job in jobs] if self.request.only else jobs

    def run(self, engine: Engine, jobs: Sequence[Job], title: str = "mutants") -> dict[str, Verdict]:
        request, jobs = self.request, self.jobs_for(jobs)
        deadline = None if request.max_time is None else self._started + request.max_time
        self._ran += jobs
        verdicts = {}
        with progress(title, len(jobs), engine.expected_seconds(jobs)) as advance:
            for verdict in (self._cluster or engine).run(jobs, deadline):
                verdicts[verdict.mutant] = self._verdicts[verdict.mutant] = verdict
                advance(verdict)
        return verdicts

    def judge(self, verdict: Verdict, holds: bool) -> None:
        """Give a campaign's mutant its final verdict, and say whether it died as declared."""
        self._verdicts[verdict.mutant] = verdict
        self._holds[verdict.mutant] = holds

    def results(self) -> Results:
        """All that is known so far."""
        parts, chosen = self._parts, self._chosen or {}
        entries = in_reading_order(entry for part in parts for entry in part.entries)
        finished = {entry.mutant.id for entry in entries}
        pending = tuple(name for name in chosen if name not in finished)
        failed = any(entry.outcome is Outcome.ERROR for entry in entries)
        inputs = {key: value for part in parts for key, value in part.basis.inputs.items()}
        return Results(
            commit=self.commit,
            complete=self._chosen is not None and not (pending or failed or self.unparsed),
            entries=entries,
            tests=tuple(dict.fromkeys(test for part in parts for test in part.tests)),
            set_aside={test: why for part in parts for test, why in part.set_aside.items()},
            skipped=self.skipped,
            unparsed=self.unparsed,
            pending=pending,
            matrix=self.request.matrix,
            population=self._population,
            shard=self.request.shard,
            plan=self._plan,
            basis=Basis(inputs, self._options.pytest_args, self.request.seed),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            seconds=round(time.monotonic() - self._started, 3),
            floor_seconds=round(sum(part.floor_seconds or 0 for part in parts), 3),
        )

    def _keep(self, engine: Engine, copied: float) -> None:
        chosen = self._chosen or {}
        jobs = {job.mutant.id: job for job in self._ran if job.mutant.id in chosen}
        if not jobs:
            return
        with uninterrupted():
            done = [name for name in jobs if name in self._verdicts]
            verdicts = [self._verdicts[name] for name in done]
            entries = (
                Entry(*chosen[name], self._verdicts[name], holds=self._holds.get(name)) for name in done
            )
            baseline = engine.baseline()
            tests = tuple(test.id for test in baseline.tests if not test.skipped)
            files = {edit.path for job in jobs.values() for edit in job.mutant.edits} | engine.inputs()
            flaky, notes = dict(engine.flaky), list(engine.notes)
            if cluster := self._cluster:
                files, flaky, notes = files | cluster.inputs, flaky | cluster.flaky, notes + cluster.notes
            inputs = fingerprints.take(self.project.root, files, tests, copied)
            part = Results(
                commit=self.commit,
                complete=len(done) == len(jobs),
                entries=tuple(accepted.applied(entry, self.reviews) for entry in entries),
                tests=tests,
                set_aside={**baseline.set_aside, **flaky},
                skipped=self.skipped,
                unparsed=self.unparsed,
                pending=tuple(name for name in jobs if name not in self._verdicts),
                matrix=self.request.matrix,
                population=self._population,
                basis=Basis(inputs, self._options.pytest_args, self.request.seed),
                notes=tuple(notes),
                floor_seconds=engine.floor_seconds([jobs[name] for name in done], verdicts),
            )
            self._parts.append(part)
            Store(self.project.home).save(part, self.existing)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For the moment that it takes to save results, which a second Ctrl-C would lose."""
    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            restore.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        yield
