"""What the lanes did, as JSON facts, for the process that runs the tests to collect."""

from collections import deque
from typing import Any

Fact = dict[str, Any]

# Under plain pytest nobody drains the journal, so old facts must fall out of it.
_facts: deque[Fact] = deque(maxlen=1024)


def record(kind: str, fields: Fact) -> None:
    _facts.append({"kind": kind, **fields})


def drain() -> list[Fact]:
    """The facts recorded since the last call, oldest first."""
    facts = list(_facts)
    _facts.clear()
    return facts
