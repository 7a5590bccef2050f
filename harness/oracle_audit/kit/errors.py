"""The ways in which a lane fails, besides a crash."""

from collections.abc import Mapping, Sequence

from oracle_audit.kit.values import plain

REACH = "reach"
LONGEST_VALUE = 2000


class OracleError(Exception):
    """The oracle itself is badly formed. No assertion, so it never counts as a kill."""


class Rejection(AssertionError):
    """A checkpoint refused what it saw. The values are JSON copies, which cleanup cannot alter."""

    def __init__(self, message: str, checkpoint: str, observed: object, expected: object) -> None:
        super().__init__(message)
        self.checkpoint = checkpoint
        self.observed = plain(observed)
        self.expected = plain(expected)

    def __reduce__(self) -> tuple[object, ...]:
        # Test runners pickle exceptions, and the default would call __init__ with `args`.
        return type(self).__new__, (type(self), *self.args), vars(self)


class Mismatch(Rejection):
    """At a checkpoint, the driver observed something other than the model's prediction."""

    def __init__(self, checkpoint: str, observed: object, expected: object) -> None:
        place, seen, wanted = first_difference(observed, expected)
        message = f"{checkpoint}{place}: observed {shorten(seen)}, expected {shorten(wanted)}"
        if place:
            message += f"\n  observed: {shorten(observed)}\n  expected: {shorten(expected)}"
        super().__init__(message, checkpoint, observed, expected)


class Shortfall(Rejection):
    """A lane reached a declared state less often than its minimum."""

    def __init__(self, message: str, observed: object, expected: object, missing: Sequence[str]) -> None:
        super().__init__(message, REACH, observed, expected)
        self.missing = list(missing)


def first_difference(observed: object, expected: object) -> tuple[str, object, object]:
    """The subscripts that lead to the first unequal part of two values of one shape, and those parts."""
    parts: list[tuple[object, object, object]] = []
    if isinstance(observed, Mapping) and isinstance(expected, Mapping):
        if observed.keys() == expected.keys():
            parts = [(key, observed[key], expected[key]) for key in expected]
    elif isinstance(observed, list | tuple) and isinstance(expected, list | tuple):  # noqa: SIM102
        if len(observed) == len(expected):
            parts = list(zip(range(len(expected)), observed, expected, strict=True))
    for key, seen, wanted in parts:
        if wanted != seen:
            place, seen, wanted = first_difference(seen, wanted)
            return f"[{key!r}]{place}", seen, wanted
    return "", observed, expected


def shorten(value: object) -> str:
    text = repr(value)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}... ({len(text)} characters)"
