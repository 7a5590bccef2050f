"""The source oracle: regroups a whole history from scratch.

It keeps no state between records and repeats the validation on purpose, so that a mistake in the worker
is not also a mistake here.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from subjects.delivery.ledger.facts import (
    Alert,
    Balance,
    Conflict,
    Fact,
    FactId,
    KeyStatus,
    Rejection,
    Statement,
)
from subjects.delivery.ledger.source import Config, Key, Record, Transaction

Claims = dict[tuple[str, int], set[tuple[str, datetime, int]]]
"""For each transaction and revision of one key, every distinct kind, valid time and quantity given."""


def recount(config: Config, history: Iterable[tuple[Record, Transaction | None]]) -> Statement:
    keys = {key.name: key for key in config.keys}
    claims: dict[str, Claims] = defaultdict(lambda: defaultdict(set))
    rejections = []
    for record, txn in history:
        if txn is None:
            rejections.append(Rejection(record.partition, record.offset, "MALFORMED"))
            continue
        rules = {
            "IDENTITY": "" not in (txn.txn_id, txn.stock_key),
            "REVISION": txn.revision > 0,
            "KIND": txn.kind in {"NEW", "AMEND", "CANCEL"},
            "CANCEL_QUANTITY": txn.qty == 0 or txn.kind != "CANCEL",
            "VALID_TIME": txn.valid_time >= config.origin,
            "UNKNOWN_KEY": txn.stock_key in keys,
            "KEY_MISMATCH": txn.stock_key == record.routing_key,
            "ROUTING": txn.stock_key in keys and keys[txn.stock_key].partition == record.partition,
        }
        if broken := [reason for reason, holds in rules.items() if not holds]:
            rejections.append(Rejection(record.partition, record.offset, broken[0]))
        else:
            claims[txn.stock_key][txn.txn_id, txn.revision].add((txn.kind, txn.valid_time, txn.qty))

    facts = {id: fact for name in claims for id, fact in _facts(config.namespace, keys[name], claims[name])}
    conflicts = [conflict for name in sorted(claims) for conflict in _conflicts(name, claims[name])]
    return Statement(facts, conflicts, sorted(rejections))


def _conflicts(key: str, claims: Claims) -> list[Conflict]:
    return [Conflict(key, *revision) for revision in sorted(claims) if len(claims[revision]) > 1]


def _facts(namespace: str, key: Key, claims: Claims) -> Iterator[tuple[FactId, Fact]]:
    highest = dict(sorted(claims))  # Of each transaction's revisions, the last one stays.
    in_force = {revision: claims[revision] for revision in highest.items()}
    reasons = tuple(_conflicts(key.name, in_force))
    yield FactId(namespace, "key-status", key.name), KeyStatus("BLOCKED" if reasons else "READY", reasons)
    if reasons:
        return
    active = [(time.date(), qty) for ((kind, time, qty),) in in_force.values() if kind != "CANCEL"]
    for day in {day for day, _ in active}:
        previous = key.opening + sum(qty for other, qty in active if other < day)
        close = key.opening + sum(qty for other, qty in active if other <= day)
        yield FactId(namespace, "balance", key.name, str(day)), Balance(close)
        if close < key.threshold <= previous:
            yield FactId(namespace, "alert", key.name, str(day)), Alert(previous, close)
