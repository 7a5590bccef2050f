"""What runs on a Dask worker: an engine that stays warm from one batch to the next."""

import os
import pickle
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import get_worker

from oracle_audit import __version__
from oracle_audit.cluster.bundle import Bundle
from oracle_audit.engine.engine import Engine
from oracle_audit.engine.job import Job, Options
from oracle_audit.engine.verdict import Baseline, Verdict
from oracle_audit.errors import AuditError, RedBaselineError, UsageError
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project

IDLE_SECONDS = 300
"""After this long an engine is closed, since its run may have been killed."""


@dataclass(frozen=True)
class Batch:
    run: str
    options: Options
    tests: frozenset[str]
    """`passing_tests` at the coordinator."""
    home: str
    jobs: Sequence[Job]
    seconds: float | None


@dataclass(frozen=True)
class Answer:
    verdicts: Sequence[Verdict]
    inputs: frozenset[str]
    flaky: Mapping[str, str]
    notes: Sequence[str]


class Host:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.dismissed = False
        self._open = ExitStack()
        self._engine: Engine | None = None
        self._root = ""
        self._idle: threading.Timer | None = None

    def answer(self, source: bytes, batch: Batch) -> Answer:
        deadline = None if batch.seconds is None else time.monotonic() + batch.seconds
        with self.lock:
            if self.dismissed:
                return Answer((), frozenset(), {}, ())
            self._close_when_idle(None)
            try:
                engine = self._engine or self._start(source, batch)
                verdicts = []
                for verdict in engine.run(batch.jobs, deadline):
                    verdicts.append(self._at_home(verdict, batch.home))
                    if self.dismissed:
                        break
                return Answer(verdicts, engine.inputs(), dict(engine.flaky), list(engine.notes))
            except AuditError as error:
                raise type(error)(f"On the worker {get_worker().address}: {error}") from None
            finally:
                self._close_when_idle(IDLE_SECONDS)

    def close(self) -> None:
        with self.lock:
            self._close_when_idle(None)
            self._engine = None
            self._open.close()

    def _start(self, source: bytes, batch: Batch) -> Engine:
        worker, bundle = get_worker(), Bundle.unpacked(source)
        with ExitStack() as opened:
            folder = opened.enter_context(
                tempfile.TemporaryDirectory(prefix="audit-", dir=worker.local_directory)
            )
            root = bundle.write(Path(folder).resolve())
            environment = dict(batch.options.environment)
            if bundle.import_roots:
                entries = [*(str(root / name) for name in bundle.import_roots), os.getenv("PYTHONPATH")]
                environment["PYTHONPATH"] = os.pathsep.join(filter(None, entries))
            jobs = batch.options.jobs or worker.state.nthreads
            options = replace(batch.options, jobs=jobs, environment=environment)
            engine = opened.enter_context(Engine(Project(root, root), options, Sources(root)))
            _require_same_tests(engine.baseline(), batch.tests)
            self._open, self._engine, self._root = opened.pop_all(), engine, str(root)
        return engine

    def _at_home(self, verdict: Verdict, home: str) -> Verdict:
        results = (replace(one, message=one.message.replace(self._root, home)) for one in verdict.results)
        return replace(verdict, reason=verdict.reason.replace(self._root, home), results=tuple(results))

    def _close_when_idle(self, seconds: float | None) -> None:
        if self._idle:
            self._idle.cancel()
        if seconds:
            self._idle = threading.Timer(seconds, self.close)
            self._idle.daemon = True
            self._idle.start()


_hosts: dict[str, Host] = {}


def answer(version: str, source: bytes, pickled: bytes) -> Answer:
    if version != __version__:
        raise UsageError(
            f"The worker {get_worker().address} has oracle-audit {__version__}. Install {version} there."
        )
    batch: Batch = pickle.loads(pickled)
    return _hosts.setdefault(batch.run, Host()).answer(source, batch)


def dismiss(run: str) -> None:
    """Called on the worker's event loop, which must not wait for a mutant to finish."""
    host = _hosts.setdefault(run, Host())
    host.dismissed = True
    threading.Thread(target=host.close).start()


def passing_tests(baseline: Baseline) -> frozenset[str]:
    return frozenset(test.id for test in baseline.tests if not test.skipped)


def _require_same_tests(baseline: Baseline, expected: frozenset[str]) -> None:
    if differing := sorted(passing_tests(baseline) ^ expected):
        first = differing[0]
        side = "the coordinator" if first in expected else "the worker"
        why = f" ({baseline.set_aside[first]})" if first in baseline.set_aside else ""
        raise RedBaselineError(
            f"{first} passes only at {side}{why}, so verdicts could differ from a local run's. "
            "Give the workers the same dependencies and services."
        )
