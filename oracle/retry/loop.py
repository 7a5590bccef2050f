"""An event loop with logical time, which a driver runs until nothing more can happen."""

import asyncio
import selectors

MOST_TURNS = 1000


class IdleSelector(selectors.SelectSelector):
    """Stops the loop where it would wait."""

    def __init__(self, loop):
        super().__init__()
        self._loop = loop

    def select(self, timeout=None):
        self._loop.turns += 1
        if timeout != 0 or self._loop.turns > MOST_TURNS:
            self._loop.stop()
        return []


class LogicalLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.elapsed_ms = 0
        self.turns = 0
        self._callback_errors = []
        super().__init__(IdleSelector(self))

    def call_exception_handler(self, context):
        # asyncio would only log these. Its other reports come from the garbage collector, at any time.
        if "handle" in context:
            self._callback_errors.append(context["exception"])

    def time(self):
        return self.elapsed_ms / 1000

    def settle(self):
        self.turns = 0
        self.run_forever()
        if self._callback_errors:
            raise self._callback_errors.pop(0)
        if self.turns > MOST_TURNS:
            raise RuntimeError("The event loop never went idle")

    def complete(self, work):
        """The result of a coroutine that needs nothing from outside."""
        task = self.create_task(work)
        self.settle()
        return task.result()

    def call(self, function, *arguments):
        """The result of a function that needs a running loop."""

        async def work():
            return function(*arguments)

        return self.complete(work())
