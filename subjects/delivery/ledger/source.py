"""The ledger's input, and the decoder: the only logic that the worker and the recount share."""

from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256

from subjects.delivery.codec import Invalid, decode, encode


@dataclass(frozen=True)
class Key:
    item: str
    location: str
    opening: int
    threshold: int
    partition: int

    @property
    def name(self) -> str:
        return f"{self.item}/{self.location}"


@dataclass(frozen=True)
class Config:
    namespace: str
    source: str
    partitions: int
    origin: datetime
    keys: tuple[Key, ...]

    def digest(self) -> str:
        in_order = tuple(sorted(self.keys, key=lambda key: key.name))
        return sha256(encode(replace(self, keys=in_order)).encode()).hexdigest()


@dataclass(frozen=True)
class Record:
    source: str
    partition: int
    offset: int
    routing_key: str
    raw: bytes


@dataclass(frozen=True)
class Transaction:
    txn_id: str
    revision: int
    kind: str
    stock_key: str
    valid_time: datetime
    qty: int
    source_time: datetime


def transaction_in(record: Record) -> Transaction | None:
    """None if the record is malformed."""
    try:
        return decode(Transaction, record.raw, "raw")
    except Invalid:
        return None
