"""What a tripwire calls in the tests' process; see `engine.tripwire`."""

import builtins
from collections.abc import Callable
from contextlib import suppress
from enum import Enum

from oracle_audit.worker.events import EventLog
from oracle_audit.worker.unpatched import os

COMPARE = "__audit_compare__"
PLAIN_VALUES = (bool, int, str, bytes, type(None))


def install(log: EventLog) -> None:
    def compare(*sides: Callable[[], object]) -> object:  # noqa: RET503 (os._exit does not return)
        """With no sides, the expression has effects, so running it is a difference already."""
        with suppress(Exception):
            old, new = (side() for side in sides)
            is_plain = type(old) in PLAIN_VALUES or isinstance(old, Enum)
            if old is new or (is_plain and type(old) is type(new) and old == new):
                return old
        log.emit("tripped")
        os._exit(0)

    vars(builtins)[COMPARE] = compare
