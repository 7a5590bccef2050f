"""What the drivers share: a real executor, with a clock, a store and a provider that they control.

Each action runs the loop until it is idle, so no driver waits and a wrong decision cannot time out.
"""

import json

from oracle.retry.expected import MESSAGES, START_MS, changes_of
from oracle.retry.loop import LogicalLoop
from subjects.retry import Executor, MemoryStorage, NonRetriableError, RetryPolicy


class AbortError(Exception):
    pass


ERROR_TYPES = {"abort": AbortError, "permanent": NonRetriableError}
# None defers, as a bare `return` does, so another object has to play JavaScript's null.
RETURNS = {"retry": True, "terminal": False, "defer": None, "null": object(), "zero": 0, "one": 1}


async def promise_of_true():
    return True


class GatedStorage(MemoryStorage):
    """A call stops at a gate, before or after its effect, until the gate's future is done."""

    def __init__(self):
        super().__init__()
        self.gates = {}
        self.log = []

    async def _pass(self, *place):
        if place in self.gates:
            await self.gates.pop(place)

    async def read(self, key):
        await self._pass("read", key, "before")
        return await super().read(key)

    async def write(self, key, text):
        await self._pass("write", key, "before")
        await super().write(key, text)
        self.log.append((key, json.loads(text)))
        await self._pass("write", key, "after")

    async def delete(self, key):
        await self._pass("delete", key, "before")
        await super().delete(key)


class Host:
    """`answers` are what the hook does at each call, the last one repeating. "absent" means no hook."""

    def __init__(self, run, *answers):
        self.loop = LogicalLoop()
        self.storage = GatedStorage()
        self.hook_calls = []
        self.promises = []
        self._answers = answers
        self._labels = {}
        run.cleanup(self.loop.close)
        self._start()
        run.cleanup(lambda: self.loop.complete(self.executor.stop()))

    def _start(self):
        self.provider_calls, self.server, self._callers, self._open_calls = [], [], {}, []
        self.executor = Executor(
            self.storage,
            self._provider,
            should_retry=None if self._answers == ("absent",) else self._hook,
            policy=RetryPolicy(jitter=None),
            clock=self.now,
        )
        self.loop.complete(self.executor.start())

    async def _provider(self, transaction, changes):
        self.provider_calls.append(transaction)
        self._open_calls.append(self.loop.create_future())
        await self._open_calls[-1]
        self.server.append(dict(changes))

    def _hook(self, error, retry_count):
        # It only records: the executor would take a failed assertion here for a fault of the hook.
        answer = self._answers[min(len(self.hook_calls), len(self._answers) - 1)]
        self.hook_calls.append((self.label(error), retry_count))
        if answer == "throw":
            raise self.labelled("hook error", ValueError("the hook broke"))
        if answer == "promise":
            self.promises.append(promise_of_true())
            return self.promises[-1]
        return RETURNS[answer]

    # Actions

    def commit(self, *transactions):
        for transaction in transactions:
            committed = self.loop.call(self.executor.commit, transaction, changes_of(transaction))
            self._callers[transaction] = [committed]

    def wait(self, transaction):
        self._callers.setdefault(transaction, []).append(self.loop.call(self.executor.wait, transaction))

    def fail(self, kind, label=None):
        """End the provider call in progress with a new error."""
        error = ERROR_TYPES.get(kind, Exception)(label or MESSAGES[kind])
        if self._open_calls:
            self._open_calls.pop().set_exception(self.labelled(label or kind, error))
        self.loop.settle()

    def succeed(self):
        if self._open_calls:
            self.release(self._open_calls.pop())

    def drain(self):
        """Let every provider call succeed, but no more than could be needed."""
        for _ in range(len(self.storage.texts) + 1):
            self.succeed()

    def hold(self, operation, transaction, moment="before"):
        gate = self.storage.gates[operation, transaction, moment] = self.loop.create_future()
        return gate

    def release(self, gate):
        gate.set_result(None)
        self.loop.settle()

    def refuse(self, gate):
        gate.set_exception(self.labelled("storage error", OSError("disk full")))
        self.loop.settle()

    def online(self):
        self.loop.call(self.executor.online)

    def advance(self, ms):
        self.loop.elapsed_ms += ms
        self.loop.settle()

    def restart(self):
        """A new executor on the same storage, with a fresh record of calls and callers."""
        self.loop.complete(self.executor.stop())
        self._start()

    # Observations

    def now(self):
        return START_MS + self.loop.elapsed_ms

    def labelled(self, label, error):
        self._labels[error] = label
        return error

    def label(self, error):
        """Exceptions hash by identity, so only the very object that was raised has a label."""
        return self._labels.get(error, type(error).__name__)

    def in_progress(self):
        """The transaction that the provider is working on, if any."""
        return self.provider_calls[-1] if self._open_calls else None

    def stored(self, transaction):
        return json.loads(self.storage.texts.get(transaction, "null"))

    def writes(self, transaction):
        return [row for key, row in self.storage.log if key == transaction]

    def stored_decision(self, transaction):
        """What storage shows to have been decided about the row's first failure."""
        match self.writes(transaction)[1:], self.stored(transaction):
            case [{"retry_count": 1, "phase": None}], dict():
                return "retry"
            case [{"phase": "rejection-pending"}], None:
                return "terminal"
            case writes, row:
                return {"writes": writes, "row": row}

    def state(self):
        return {
            "provider calls": self.provider_calls,
            "outbox": [(key, self.stored(key)["retry_count"]) for key in self.storage.texts],
            "callers": {name: set(map(self._outcome, futures)) for name, futures in self._callers.items()},
            "collection": self.executor.collection.rows(),
            "server": self.server,
            "halted": self.executor.halted and self.label(self.executor.halted),
        }

    def _outcome(self, future):
        if not future.done():
            return "pending"
        return "fulfilled" if future.exception() is None else self.label(future.exception())
