"""Delivering a parcel that may have been delivered before."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum

from subjects.courier.storage import CrashPoint, Ledger, Parcel, Passing, Sink


class Mode(StrEnum):
    BEFORE = "before"
    """The receipt, then the effect. A crash between them loses the parcel."""
    AFTER = "after"
    """The effect, then the receipt. A crash between them doubles the effect."""
    SINK = "sink"
    """As AFTER, but the sink commits the key with the effect, and so knows a retry."""


class Outcome(StrEnum):
    EFFECT = "effect"
    RECEIPT_HIT = "receipt-hit"
    SINK_HIT = "sink-hit"
    CONFLICT = "conflict"


def ignore(_: object) -> None:
    pass


@dataclass
class Courier:
    """Keeps no state of its own: after a crash, make another on the same receipts and sink."""

    mode: Mode
    receipts: Ledger
    sink: Sink
    _: KW_ONLY
    horizon: float = math.inf
    """The longest that a sender goes on retrying. A key is forgotten once it is older than this."""
    log: Callable[[Outcome], object] = ignore
    """Told the outcome as soon as it is known, which a crash may keep the sender from hearing."""
    passing: Passing = ignore

    def __post_init__(self) -> None:
        self.mode = Mode(self.mode)
        if not self.horizon >= 0:
            raise ValueError(f"horizon is {self.horizon}. Give 0 or more, or leave it out to keep every key.")

    def deliver(self, parcel: Parcel) -> Outcome:
        oldest = parcel.time - self.horizon
        self.receipts.forget_before(oldest)
        self.sink.ledger.forget_before(oldest)

        if receipt := self.receipts.get(parcel.key):
            outcome = Outcome.RECEIPT_HIT if receipt.payload == parcel.payload else Outcome.CONFLICT
            self.log(outcome)
            return outcome

        if self.mode is Mode.BEFORE:
            self.receipts.add(parcel)
        self.passing(CrashPoint.BEFORE_EFFECT)
        outcome, holder = self._hand_over(parcel)
        self.log(outcome)
        self.passing(CrashPoint.AFTER_EFFECT)
        if self.mode is not Mode.BEFORE:
            # The holder, not the retry: a receipt must have the payload and the age that the sink has.
            self.receipts.add(holder)
        return outcome

    def _hand_over(self, parcel: Parcel) -> tuple[Outcome, Parcel]:
        """What the sink did, and the parcel that now holds the key."""
        if self.mode is not Mode.SINK:
            self.sink.apply(parcel)
        elif first := self.sink.apply_once(parcel, self.passing):
            return Outcome.SINK_HIT if first.payload == parcel.payload else Outcome.CONFLICT, first
        return Outcome.EFFECT, parcel
