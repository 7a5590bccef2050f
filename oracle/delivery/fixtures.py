"""One stock key and five records, small enough to follow on paper. Day N is noon on January N."""

import json
from datetime import UTC, datetime

from subjects.delivery.ledger.envelope import Cause, Envelope, Row
from subjects.delivery.ledger.facts import Balance, FactId
from subjects.delivery.ledger.source import Config, Key, Record

KEY = "DEMO-PART/DEPOT-A"
CONFIG = Config(
    namespace="demo",
    source="stock",
    partitions=1,
    origin=datetime(2026, 1, 1, tzinfo=UTC),
    keys=(Key("DEMO-PART", "DEPOT-A", opening=100, threshold=60, partition=0),),
)


def record(offset, txn_id="a", revision=1, kind="NEW", day=1, qty=0, **overrides):
    noon = f"2026-01-{day:02}T12:00:00Z"
    body = {"txn_id": txn_id, "revision": revision, "kind": kind, "stock_key": KEY, "qty": qty}
    body |= {"valid_time": noon, "source_time": noon} | overrides
    return Record("stock", 0, offset, KEY, json.dumps(body).encode())


def fact_id(family, day=None):
    return FactId("demo", family, KEY, day and f"2026-01-{day:02}")


BEFORE = (record(0, "a", day=1, qty=-50), record(1, "b", day=2, qty=-20), record(2, "c", day=3, qty=50))
CORRECTION = (*BEFORE, record(3, "a", revision=2, kind="AMEND", day=1, qty=-30))
CANCEL = (*CORRECTION, record(4, "c", revision=2, kind="CANCEL", day=3))

# For tests that need a row, and do not care which.
ROW = Row(1, Envelope(fact_id("balance", 1), 1, True, Balance(50), Cause(0, 0, "a", 1)), b"bytes")
