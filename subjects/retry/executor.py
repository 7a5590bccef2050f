"""Delivers the outbox's rows to a provider: one at a time, oldest first."""

import asyncio
import heapq
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace

from subjects.retry.collection import Collection
from subjects.retry.decision import Decider, Hook
from subjects.retry.outbox import Outbox, Row, Storage
from subjects.retry.policy import RetryPolicy

Provider = Callable[[str, Mapping[str, object]], Awaitable[object]]


def wall_clock_ms() -> int:
    return time.time_ns() // 1_000_000


class Executor:
    def __init__(
        self,
        storage: Storage,
        provider: Provider,
        *,
        should_retry: Hook | None = None,
        policy: RetryPolicy | None = None,
        clock: Callable[[], int] = wall_clock_ms,
    ) -> None:
        self.collection = Collection()
        self.halted: Exception | None = None
        """The storage failure that stopped delivery. Only a new executor resumes it."""
        self._outbox = Outbox(storage)
        self._provider = provider
        self._decider = Decider(policy or RetryPolicy(), should_retry)
        self._clock = clock
        self._arrivals: int | None = None
        """The next row's place in the order. None unless the executor is running."""
        self._queue: list[Row] = []
        self._queue_changed = asyncio.Event()
        self._outcomes: dict[str, asyncio.Future[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        """Take over the stored rows, and begin to deliver. Call it once."""
        rows = await self._outbox.rows()
        for row in rows:
            if row.phase is None:
                self._admit(row)
                self._enqueue(row)
            else:
                await self._outbox.remove(row)
        self._arrivals = rows[-1].arrival + 1 if rows else 0
        self._spawn(self._work())

    async def stop(self) -> None:
        """Cancel the work and the callers. Stored rows stay for the next executor."""
        self._arrivals = None
        for pending in (*self._tasks, *self._outcomes.values()):
            pending.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def commit(self, transaction: str, changes: Mapping[str, object]) -> Awaitable[None]:
        """Show the changes at once, store them, and queue them. The result is as for `wait`."""
        if self._arrivals is None:
            raise RuntimeError("The executor is not running. Await start() first.")
        if transaction in self._outcomes:
            raise ValueError(f"Transaction {transaction!r} is still pending. Use another id.")
        row = Row(self._arrivals, transaction, dict(changes), created_at=self._clock())
        self._arrivals += 1
        self._admit(row)
        self._spawn(self._store(row))
        return self.wait(transaction)

    def wait(self, transaction: str) -> Awaitable[None]:
        """Ends when a pending transaction does, and raises the error that rejected it."""
        return asyncio.shield(self._outcomes[transaction])

    def online(self) -> None:
        """Make every queued row due now."""
        self._queue = [replace(row, next_attempt_at=self._clock()) for row in self._queue]
        self._queue_changed.set()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _admit(self, row: Row) -> None:
        self._outcomes[row.id] = asyncio.get_running_loop().create_future()
        self.collection.show(row.id, row.changes)

    async def _store(self, row: Row) -> None:
        try:
            await self._outbox.add(row)
        except Exception as failure:
            self._settle(row, failure)
        else:
            self._enqueue(row)

    def _enqueue(self, row: Row) -> None:
        heapq.heappush(self._queue, row)
        self._queue_changed.set()

    async def _work(self) -> None:
        while self.halted is None:
            row = await self._next_due()
            try:
                await self._provider(row.id, row.changes)
            except Exception as error:
                await self._handle_failure(row, error)
            else:
                await self._finish(row, None)

    async def _next_due(self) -> Row:
        while not self._queue or self._queue[0].next_attempt_at > self._clock():
            self._queue_changed.clear()
            seconds = (self._queue[0].next_attempt_at - self._clock()) / 1000 if self._queue else None
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._queue_changed.wait()
        return heapq.heappop(self._queue)

    async def _handle_failure(self, row: Row, error: Exception) -> None:
        try:
            retry = self._decider.decide(error, row.retry_count)
        except Exception as fault:
            retry, error = False, fault
        if retry:
            await self._reschedule(row, error)
        else:
            await self._finish(row, error)

    async def _reschedule(self, row: Row, error: Exception) -> None:
        due = self._clock() + self._decider.policy.delay_ms(row.retry_count)
        try:
            self._enqueue(await self._outbox.record_retry(row, error, due))
        except Exception as failure:
            self.halted = failure
            self._settle(row, failure)

    async def _finish(self, row: Row, error: Exception | None) -> None:
        """The caller hears nothing until the row is gone, or storage has failed."""
        try:
            await self._outbox.mark(row, error)
            await self._outbox.remove(row)
        except Exception as failure:
            self.halted = failure
        self._settle(row, self.halted if error is None else error)

    def _settle(self, row: Row, error: Exception | None) -> None:
        outcome = self._outcomes.pop(row.id)
        if error is None:
            self.collection.confirm(row.id)
            outcome.set_result(None)
        else:
            self.collection.drop(row.id)
            outcome.set_exception(error)
