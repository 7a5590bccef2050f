"""Spreads work over workers, starting more of them while some only wait."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Condition, Thread
from typing import Any

from oracle_audit.engine.worker import COLLECTED, Setting, Stopped, Worker
from oracle_audit.worker.messages import Stage

TICK_SECONDS = 0.05
STARTED_EAGERLY = 4


@dataclass(frozen=True)
class Work:
    stage: Stage
    """Workers prefer work for the server that they have."""
    do: Callable[[Worker], None]
    is_urgent: bool = False
    """Its stage is served before the others."""


class Pool:
    def __init__(self, setting: Setting, jobs: int) -> None:
        self._setting = setting
        self.jobs = self.most = jobs
        """How many workers may compute at once, and how many may exist."""
        self.workers: dict[int, Worker] = {}
        self._threads: list[Thread] = []
        self._changed = Condition()
        self._queues: dict[str, deque[Work]] = {}
        self._busy: set[int] = set()
        self._starting: set[int] = set()
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        self._collects_early = True
        self._is_closed = False
        self._failure: BaseException | None = None

    def start(self, first: Callable[[Worker], None]) -> None:
        """The first worker does `first`, while a few others collect."""
        for number in range(min(self.jobs, STARTED_EAGERLY)):
            self._add_worker(self._collect if number else first)

    def _collect(self, worker: Worker) -> None:
        if self._collects_early:
            worker.serve(COLLECTED)

    def quiet_others(self) -> None:
        """For the first worker, during `first`."""
        self._collects_early = False
        with self._changed:
            self._changed.wait_for(lambda: self._starting <= {0})
        for number, worker in list(self.workers.items()):
            if number:
                worker.end_server()

    def _add_worker(self, prepare: Callable[[Worker], None]) -> None:
        number = len(self._threads)
        self._starting.add(number)
        self._threads.append(Thread(target=self._live, args=(number, prepare), daemon=True))
        self._threads[-1].start()

    def _live(self, number: int, prepare: Callable[[Worker], None]) -> None:
        try:
            try:
                worker = self.workers[number] = Worker(self._setting, number)
                with suppress(Stopped):
                    prepare(worker)
            finally:
                with self._changed:
                    self._starting.discard(number)
                    self._changed.notify_all()
            while True:
                work = self._take(worker)
                with suppress(Stopped):
                    work.do(worker)
        except Stopped:
            pass
        except BaseException as error:
            self._failure = error
            self._outbox.put(error)
        finally:
            if number in self.workers:
                self.workers[number].close()

    def _computing(self) -> int:
        return sum(not self.workers[number].is_idle for number in self._busy)

    def _take(self, worker: Worker) -> Work:
        with self._changed:
            self._busy.discard(worker.number)
            if not self._busy and not self._queues:
                self._outbox.put(None)
            while not self._queues or self._computing() >= self.jobs:
                if self._is_closed:
                    raise Stopped
                self._changed.wait()
            self._busy.add(worker.number)
            name = _name(worker.stage) if worker.stage else ""
            urgent = [each for each, queue in self._queues.items() if queue[0].is_urgent]
            if name not in (urgent or self._queues):
                served = {_name(stage) for number in self._busy if (stage := self.workers[number].stage)}
                name = max(
                    urgent or self._queues,
                    key=lambda name: len(self._queues[name]) / (2 if name in served else 1),
                )
            work = self._queues[name].popleft()
            if not self._queues[name]:
                del self._queues[name]
            return work

    def add(self, work: Work, first: bool = False) -> None:
        with self._changed:
            queue = self._queues.setdefault(_name(work.stage), deque())
            queue.appendleft(work) if first else queue.append(work)
            self._changed.notify_all()

    @property
    def is_running_out(self) -> bool:
        """Whether workers are about to find nothing to do."""
        with self._changed:
            return sum(map(len, self._queues.values())) < self.jobs

    def deliver(self, result: object) -> None:
        self._outbox.put(result)

    def results(self, deadline: float | None = None) -> Iterator[Any]:
        """What workers deliver, until there is no work left."""
        ticked = 0.0
        while deadline is None or time.monotonic() < deadline:
            if time.monotonic() > ticked + TICK_SECONDS:
                ticked = time.monotonic()
                self._fill_idle_cores()
            with self._changed:
                if not self._busy and not self._queues and self._outbox.empty():
                    return
            try:
                result = self._outbox.get(timeout=TICK_SECONDS)
            except Empty:
                continue
            if isinstance(result, BaseException):
                raise result
            if result is not None:
                yield result

    def wait_for(self, future: Future[Any]) -> None:
        """Raises what stopped a worker, if that comes first."""
        while not future.done():
            if self._failure is not None:
                raise self._failure
            wait([future], timeout=TICK_SECONDS)

    def _fill_idle_cores(self) -> None:
        with self._changed:
            spare = min(self.jobs - self._computing(), sum(map(len, self._queues.values())))
            waiting = len(self._threads) - len(self._busy)
            for _ in range(min(spare - waiting, self.most - len(self._threads))):
                self._add_worker(lambda worker: None)
            if spare > 0:
                self._changed.notify_all()

    def abandon(self) -> None:
        """Drops the work that has not begun."""
        with self._changed:
            self._queues.clear()

    def interrupt(self) -> None:
        """Drops all work and its results, and stays ready for more."""
        self._setting.stop.set()
        with self._changed:
            while (self._busy or self._starting) and self._failure is None:
                self._queues.clear()
                self._changed.wait(TICK_SECONDS)
            self._queues.clear()
        self._outbox = SimpleQueue()
        self._setting.stop.clear()

    def close(self) -> None:
        self._is_closed = True
        self._setting.stop.set()
        with self._changed:
            self._queues.clear()
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()


def _name(stage: Stage) -> str:
    return " ".join([stage["kind"], *stage["paths"]])
