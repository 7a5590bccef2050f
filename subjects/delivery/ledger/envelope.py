"""One version of one fact, on its way to the view."""

from collections.abc import Iterable
from dataclasses import dataclass

from subjects.delivery.ledger.facts import Fact, FactId


@dataclass(frozen=True)
class Cause:
    partition: int
    offset: int
    txn_id: str
    revision: int


@dataclass(frozen=True)
class Envelope:
    id: FactId
    version: int
    present: bool
    """False in a tombstone, which withdraws the fact and has no payload."""
    payload: Fact | None
    cause: Cause


@dataclass(frozen=True)
class Row:
    """An envelope in the outbox, with the bytes that must be published for it."""

    number: int
    envelope: Envelope
    data: bytes


def visible(envelopes: Iterable[Envelope]) -> dict[FactId, Fact]:
    return {envelope.id: envelope.payload for envelope in envelopes if envelope.payload is not None}
