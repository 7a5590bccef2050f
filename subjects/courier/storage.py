"""What a courier needs from storage that outlives it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


@dataclass(frozen=True)
class Parcel:
    key: str
    payload: str
    """JSON text. It is compared as text, so another spelling is another payload."""
    time: float
    """When it arrives, on a clock that never goes back."""


class CrashPoint(StrEnum):
    BEFORE_EFFECT = "before-effect"
    MID_COMMIT = "mid-commit"
    AFTER_EFFECT = "after-effect"


Passing = Callable[[CrashPoint], object]
"""Called at each crash point. To crash there, it does not return."""


class Ledger(Protocol):
    """Parcels, by key."""

    def get(self, key: str) -> Parcel | None: ...

    def add(self, parcel: Parcel) -> None:
        """Remember a parcel whose key is not in the ledger."""

    def forget_before(self, time: float) -> None: ...

    def keys(self) -> set[str]: ...


class Sink(Protocol):
    """Where effects happen."""

    @property
    def ledger(self) -> Ledger:
        """The parcels that `apply_once` remembers."""

    def apply(self, parcel: Parcel) -> None:
        """Cause the effect, whatever came before."""

    def apply_once(self, parcel: Parcel, passing: Passing) -> Parcel | None:
        """Return the parcel that holds this key, or else apply and remember this one, both or neither."""

    def effects(self) -> list[Parcel]:
        """Every effect so far, oldest first."""
