"""The coordinator's side of a cluster: batches out, verdicts in."""

# Dask annotates only part of its client.
# mypy: allow-untyped-calls, allow-any-generics

import logging
import math
import pickle
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

import dask
from distributed import Client, Future, KilledWorker

from oracle_audit import __version__
from oracle_audit.cluster import host
from oracle_audit.cluster.bundle import Bundle
from oracle_audit.engine.engine import Engine
from oracle_audit.engine.job import Job, Options
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.errors import UsageError
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120
BATCH_SECONDS = 10
"""For each thread of a worker. It bounds what a lost worker costs."""
BATCHES_IN_FLIGHT = 2
"""For each worker, so that the next batch is there when one ends."""


@contextmanager
def connected(address: str) -> Iterator[Client]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    # The project is sent inside a task, so that the scheduler still has it when a worker is lost.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(
                f"No Dask scheduler answers at {address!r}: {error}. "
                "Give the address that `dask scheduler` printed, such as tcp://HOST:8786."
            ) from None
        with client:
            yield client


class Cluster:
    """Runs jobs as `engine` would. That engine only supplies the baseline and the cached verdicts."""

    def __init__(
        self, client: Client, engine: Engine, project: Project, options: Options, sources: Sources
    ) -> None:
        self._client, self._engine = client, engine
        self._project, self._options, self._sources = project, options, sources
        self.inputs: set[str] = set()
        self.flaky: dict[str, str] = {}
        self.notes: list[str] = []

    def run(self, jobs: Sequence[Job], deadline: float | None = None) -> Iterator[Verdict]:
        # With no time to spend, an engine gives just the verdicts that need no test to run.
        settled = {verdict.mutant: verdict for verdict in self._engine.run(jobs, time.monotonic())}
        yield from settled.values()
        waiting = deque(job for job in jobs if job.mutant.id not in settled)
        if not waiting:
            return
        name, verdicts = uuid.uuid4().hex, {}
        try:
            for verdict in self._dispatch(name, waiting, deadline):
                verdicts[verdict.mutant] = verdict
                yield verdict
        except (CancelledError, OSError) as error:
            raise ConnectionError(f"The Dask scheduler was lost ({error or type(error).__name__})") from None
        finally:
            if self._client.status == "running":
                with suppress(OSError):
                    self._client.run(host.dismiss, name, on_error="ignore")
        for verdict in verdicts.values():
            if verdict.killed_by in self.flaky:
                reason = f"Its killer, {verdict.killed_by}, was seen to flip on another worker."
                yield Verdict(verdict.mutant, Outcome.ERROR, reason=reason)

    def _dispatch(self, name: str, waiting: deque[Job], deadline: float | None) -> Iterator[Verdict]:
        mutated = {edit.path for job in waiting for edit in job.mutant.edits}
        bundle = Bundle.of(self._project, self._sources, self._engine.inputs(), mutated)
        source = self._client.submit(bytes, bundle.packed(), key=f"audit-source-{name}")
        tests = host.passing_tests(self._engine.baseline())
        template = host.Batch(name, self._options, tests, str(self._project.home), (), None)
        per_thread = math.ceil(
            BATCH_SECONDS * len(waiting) / max(self._engine.expected_seconds(waiting), 0.01)
        )
        flying: dict[Future, tuple[str, Sequence[Job]]] = {}
        landed: SimpleQueue[Future] = SimpleQueue()
        last_worker_seen = time.monotonic()
        while waiting or flying:
            now, workers = time.monotonic(), self._client.nthreads()
            if deadline is not None and now >= deadline:
                waiting.clear()
                if not workers:
                    return
            if workers:
                last_worker_seen = now
            elif now - last_worker_seen > NO_WORKER_SECONDS:
                raise ConnectionError(f"The cluster has had no worker for {NO_WORKER_SECONDS} s")
            load = Counter(address for address, _ in flying.values())
            for turn in range(BATCHES_IN_FLIGHT):
                for address, threads in workers.items():
                    if waiting and load[address] <= turn:
                        load[address] += 1
                        # Batches shrink towards the end, so that the workers finish together.
                        share = math.ceil(len(waiting) / (2 * BATCHES_IN_FLIGHT * sum(workers.values())))
                        size = min(len(waiting), threads * min(share, per_thread))
                        batch = replace(
                            template,
                            jobs=[waiting.popleft() for _ in range(size)],
                            seconds=None if deadline is None else deadline - now,
                        )
                        future = self._submit(source, batch, address)
                        flying[future] = (address, batch.jobs)
                        future.add_done_callback(landed.put)
            with suppress(Empty):
                future = landed.get(timeout=1)
                yield from self._verdicts(future, flying.pop(future)[1])

    def _submit(self, source: Future, batch: host.Batch, address: str) -> Future:
        # Pickled here, or Dask would search each mutant for futures. Another worker may stand in.
        return self._client.submit(
            host.answer,
            __version__,
            source,
            pickle.dumps(batch),
            workers=[address],
            allow_other_workers=True,
            pure=False,
        )

    def _verdicts(self, future: Future, jobs: Sequence[Job]) -> Sequence[Verdict]:
        try:
            answer: host.Answer = future.result()
        except KilledWorker:
            reason = "Several workers in turn were lost while they ran its batch."
            return [Verdict(job.mutant.id, Outcome.ERROR, reason=reason) for job in jobs]
        except ImportError as error:
            raise UsageError(
                f"The cluster cannot run audit: {error}. Install oracle-audit {__version__} "
                "for the scheduler and for each worker."
            ) from None
        self.inputs |= answer.inputs
        self.flaky |= answer.flaky
        self.notes += [note for note in answer.notes if note not in self.notes]
        return answer.verdicts
