"""What a tripwire calls in the tests' process; see `engine.tripwire`."""

import builtins
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any

from oracle_audit.worker.events import EventLog

CHECK = "__audit_check__"
INERT_BUILTINS = {each.__name__: each for each in (bool, int, float, len, isinstance, hasattr, callable)}
PLAIN_VALUES = (bool, int, float, str, bytes, type(None))


def install(log: EventLog) -> None:
    tripped: set[int] = set()
    comparing: set[int] = set()

    def check(number: int, *sides: Callable[[], Any]) -> None:
        if number in tripped:
            return
        is_same = False
        if sides and number not in comparing:  # A property may lead back to this very expression.
            comparing.add(number)
            with suppress(Exception):
                is_same = _gives_same_value(*sides)
            comparing.discard(number)
        if not is_same:
            tripped.add(number)
            log.emit("tripped", number)

    vars(builtins)[CHECK] = check


def _gives_same_value(
    original: Callable[[], object], mutated: Callable[[], object], called: Callable[[], list[Any]]
) -> bool:
    if any(INERT_BUILTINS.get(function.__name__) is not function for function in called()):
        return False
    old, new = original(), mutated()
    is_plain = type(old) in PLAIN_VALUES or isinstance(old, Enum)
    # By `repr` too, since 0.0 equals -0.0.
    return old is new or (is_plain and type(old) is type(new) and old == new and repr(old) == repr(new))
