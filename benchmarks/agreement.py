"""Does a verdict agree with the yardstick, and if not, who is at fault?"""

import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any

from benchmarks.yardstick import DETECTED, Reading

REPEATS = 3
PATIENCE = 8


class Agreement(StrEnum):
    SAME = "agree"
    STOPPED = "stopped by the guard or the memory cap"
    FLAKY = "flaky without us"
    DIFFERENT = "differ"


def matches(mutant: Mapping[str, Any], reading: Reading) -> bool:
    return mutant["outcome"] != "error" and (mutant["outcome"] in DETECTED) == reading.detected


def was_stopped(mutant: Mapping[str, Any]) -> bool:
    return mutant["outcome"] == "crashed" and bool(re.search(r"\bguard\b|memory cap", mutant["reason"]))


def settle(
    mutant: Mapping[str, Any], first: Reading, take: Callable[[str, float], Reading]
) -> tuple[Agreement, list[Reading]]:
    """Returns the readings that the answer rests on. `take(diff, patience)` makes a new one."""
    if matches(mutant, first):
        return Agreement.SAME, [first]
    if was_stopped(mutant):
        return Agreement.STOPPED, [first]
    if mutant["outcome"] == "error":
        return Agreement.DIFFERENT, [first]
    if first.result == "hung":  # It may only be slow.
        first = take(mutant["diff"], PATIENCE)
        if matches(mutant, first):
            return Agreement.SAME, [first]
        if first.result == "hung":
            return Agreement.DIFFERENT, [first]
    readings = [first]
    for _ in range(REPEATS):
        readings.append(take(mutant["diff"], PATIENCE))
        if readings[-1].detected != first.detected:
            return Agreement.FLAKY, readings
    return Agreement.DIFFERENT, readings
