"""The worker: folds in one record at a time, and commits an envelope for each fact that changes."""

from collections import Counter
from dataclasses import dataclass, field

from subjects.delivery.codec import encode
from subjects.delivery.ledger.envelope import Cause, Envelope, Row, visible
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


@dataclass
class Account:
    """What the worker remembers about one key."""

    key: Key
    first_seen: dict[tuple[str, int], Transaction] = field(default_factory=dict)
    latest: dict[str, Transaction] = field(default_factory=dict)
    conflicts: set[Conflict] = field(default_factory=set)
    committed: dict[FactId, Envelope] = field(default_factory=dict)

    def admit(self, txn: Transaction) -> None:
        first = self.first_seen.setdefault((txn.txn_id, txn.revision), txn)
        if (first.kind, first.valid_time, first.qty) != (txn.kind, txn.valid_time, txn.qty):
            self.conflicts.add(Conflict(self.key.name, txn.txn_id, txn.revision))
        self.latest[txn.txn_id] = max(self.latest.get(txn.txn_id, txn), txn, key=lambda held: held.revision)

    def facts(self, namespace: str) -> dict[FactId, Fact]:
        name = self.key.name
        status = FactId(namespace, "key-status", name)
        reasons = sorted(
            each for each in self.conflicts if each.revision == self.latest[each.txn_id].revision
        )
        if reasons:
            return visible(self.committed.values()) | {status: KeyStatus("BLOCKED", tuple(reasons))}

        movement = Counter[str]()
        for txn in self.latest.values():
            if txn.kind != "CANCEL":
                movement[txn.valid_time.date().isoformat()] += txn.qty
        facts: dict[FactId, Fact] = {status: KeyStatus("READY")}
        close = self.key.opening
        for day in sorted(movement):
            previous, close = close, close + movement[day]
            facts[FactId(namespace, "balance", name, day)] = Balance(close)
            if previous >= self.key.threshold > close:
                facts[FactId(namespace, "alert", name, day)] = Alert(previous, close)
        return facts


class Worker:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.accounts = {key.name: Account(key) for key in config.keys}
        self.rejections: list[Rejection] = []
        self.outboxes: list[list[Row]] = [[] for _ in range(config.partitions)]
        self.processed = 0

    def process(self, record: Record, txn: Transaction | None) -> None:
        self.processed += 1
        reason = "MALFORMED" if txn is None else self._objection(record, txn)
        if reason:
            self.rejections.append(Rejection(record.partition, record.offset, reason))
        elif txn is not None:
            account = self.accounts[txn.stock_key]
            account.admit(txn)
            self._commit(account, Cause(record.partition, record.offset, txn.txn_id, txn.revision))

    def statement(self) -> Statement:
        accounts = self.accounts.values()
        return Statement(
            visible(envelope for account in accounts for envelope in account.committed.values()),
            sorted(conflict for account in accounts for conflict in account.conflicts),
            sorted(self.rejections),
        )

    def _objection(self, record: Record, txn: Transaction) -> str | None:
        if not txn.txn_id or not txn.stock_key:
            return "IDENTITY"
        if txn.revision < 1:
            return "REVISION"
        if txn.kind not in ("NEW", "AMEND", "CANCEL"):
            return "KIND"
        if txn.kind == "CANCEL" and txn.qty != 0:
            return "CANCEL_QUANTITY"
        if txn.valid_time < self.config.origin:
            return "VALID_TIME"
        if txn.stock_key not in self.accounts:
            return "UNKNOWN_KEY"
        if txn.stock_key != record.routing_key:
            return "KEY_MISMATCH"
        if self.accounts[txn.stock_key].key.partition != record.partition:
            return "ROUTING"
        return None

    def _commit(self, account: Account, cause: Cause) -> None:
        before, after = visible(account.committed.values()), account.facts(self.config.namespace)
        outbox = self.outboxes[cause.partition]
        for id in sorted(before | after):
            if before.get(id) != after.get(id):
                version = account.committed[id].version + 1 if id in account.committed else 1
                envelope = account.committed[id] = Envelope(id, version, id in after, after.get(id), cause)
                outbox.append(Row(len(outbox) + 1, envelope, encode(envelope).encode()))
