"""What a tripwire calls in the tests' process; see `engine.tripwire`."""

import builtins
import gc
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum
from types import FrameType
from typing import Any

from oracle_audit.worker.events import EventLog

CHECK = "__audit_check__"
INERT_BUILTINS = {each.__name__: each for each in (bool, int, float, len, isinstance, hasattr, callable)}
PLAIN_VALUES = (bool, int, float, str, bytes, type(None))
MAX_COMPARISONS = 500
"""For one mutant. Past that, comparing would cost more than it saves."""

Side = Callable[[], Any]


class MayHaveEffects(Exception):
    pass


def install(log: EventLog) -> None:
    tripped: set[int] = set()
    compared: Counter[int] = Counter()

    def check(number: int, *sides: Side) -> None:
        if number in tripped:
            return
        compared[number] += 1
        with suppress(Exception):
            if sides and compared[number] <= MAX_COMPARISONS and _gives_same_value(*sides):
                return
        tripped.add(number)
        log.emit("tripped", number)

    vars(builtins)[CHECK] = check


def _gives_same_value(original: Side, mutated: Side, called: Side) -> bool:
    if any(each is not INERT_BUILTINS.get(each.__name__) for each in called()):
        return False
    old, new = _without_effects([original, mutated])
    # By `repr` too, since 0.0 equals -0.0.
    return old is new or (type(old) in PLAIN_VALUES and (type(old), repr(old)) == (type(new), repr(new)))


def _without_effects(sides: Sequence[Side]) -> list[Any]:
    """Their values. A property or an overloaded operator is stopped before its first line."""
    own, values = [side.__code__ for side in sides], []

    def forbid_calls(frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and frame.f_code not in own and frame.f_globals.get("__name__") != Enum.__module__:
            raise MayHaveEffects

    if sys.getprofile() is not None:
        raise MayHaveEffects
    was_collecting = gc.isenabled()
    gc.disable()  # A finaliser must not be stopped.
    sys.setprofile(forbid_calls)
    try:
        for side in sides:
            values.append(side())
        if sys.getprofile() is None:  # Python drops a hook that raises, and someone swallowed the error.
            raise MayHaveEffects
    finally:
        sys.setprofile(None)
        if was_collecting:
            gc.enable()
    return values
