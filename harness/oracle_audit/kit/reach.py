"""Declared states, and the count of the histories that reached them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from oracle_audit.kit.errors import Shortfall

MOST_NAMED = 40


@dataclass(frozen=True, kw_only=True)
class AtLeast:
    """How many histories must reach a state: in the fixed lane, and in each generated lane."""

    fixed: int = 0
    generated: int = 0


class Cell(str):
    """The name of a state that is one cell of a grammar."""


def minimums(reach: Mapping[str, int | AtLeast], lane: str) -> dict[str, int]:
    def minimum(declared: int | AtLeast) -> int:
        if isinstance(declared, AtLeast):
            return declared.fixed if lane == "fixed" else declared.generated
        return declared

    return {state: minimum(declared) for state, declared in reach.items()}


@dataclass
class Reach:
    minimums: Mapping[str, int]
    hits: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each state, the histories that reached it, by origin."""

    def add(self, states: Iterable[str], origin: str) -> None:
        for state in states:
            self.hits[state][origin] += 1

    def count(self, state: str) -> int:
        return self.hits[state].total() if state in self.hits else 0

    def missing(self) -> list[str]:
        return [state for state, minimum in self.minimums.items() if self.count(state) < minimum]

    def shortfall(self) -> Shortfall | None:
        missing = self.missing()
        if not missing:
            return None
        required = by_sort(state for state, minimum in self.minimums.items() if minimum)
        short = by_sort(missing)
        seen = {sort: required[sort] - short[sort] for sort in required}
        summary = " and ".join(
            f"{seen[sort]} {sort} seen of {required[sort]}" for sort in seen if short[sort]
        )
        lines = [
            f"  {state}: reached {self.count(state)}, minimum {self.minimums[state]}" for state in missing
        ]
        if len(lines) > MOST_NAMED:
            lines[MOST_NAMED:] = [f"  and {len(lines) - MOST_NAMED} more"]
        return Shortfall("\n".join([f"reach: {summary}", *lines]), seen, required, missing)


def by_sort(states: Iterable[str]) -> dict[str, int]:
    are_cells = [isinstance(state, Cell) for state in states]
    return {"cells": are_cells.count(True), "states": are_cells.count(False)}
