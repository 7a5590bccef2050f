"""Traces from seeds."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Literal, get_args

from subjects.delivery.codec import encode
from subjects.delivery.ledger.source import Config, Key, Record, Transaction
from subjects.delivery.sim.trace import (
    OPERATIONS,
    Actor,
    Fault,
    Operation,
    Step,
    Trace,
    new_trace,
    outcomes_of,
)

History = Literal["valid", "conflict"]

ATTEMPTS = 48
KEYS = tuple(Key(f"PART-{n}", "DEPOT-A", opening=100, threshold=60, partition=n % 2) for n in range(3))
CONFIG = Config("demo", "stock", partitions=2, origin=datetime(2026, 1, 1, tzinfo=UTC), keys=KEYS)
RESOLVES: dict[Operation, Operation] = {"receipt-read": "receipt-write", "view-read": "view-write"}


def generate(seed: int, history: History, attempts: int = ATTEMPTS) -> Trace:
    # Separate streams keep a seed's schedule the same for both kinds of history.
    source, schedule = Random(f"source {seed}"), Random(f"schedule {seed}")
    return new_trace(CONFIG, _records(source, history), _steps(schedule, attempts), seed)


def _records(random: Random, history: History) -> tuple[Record, ...]:
    txns = [txn for number in range(random.randint(1, 8)) for txn in _revisions(random, f"txn-{number}")]
    if history == "conflict":
        first = txns[0]
        txns.append(replace(first, qty=first.qty + 1, kind="AMEND" if first.kind == "CANCEL" else first.kind))
    random.shuffle(txns)
    messages = [(txn.stock_key, encode(txn).encode()) for txn in txns]
    if history == "conflict":
        messages.append((KEYS[0].name, b"{"))

    routes = {key.name: key.partition for key in KEYS}
    records: list[Record] = []
    for key, raw in messages:
        offset = sum(record.partition == routes[key] for record in records)
        records.append(Record(CONFIG.source, routes[key], offset, key, raw))
    return tuple(records)


def _revisions(random: Random, txn_id: str) -> list[Transaction]:
    key = random.choice(KEYS)
    txns = []
    for revision in range(1, random.randint(1, 4) + 1):
        kind, qty = "NEW" if revision == 1 else "AMEND", random.randint(-60, 60)
        if _one_in(5, random):
            kind, qty = "CANCEL", 0
        time = CONFIG.origin + timedelta(days=random.randrange(10), hours=random.randrange(24))
        txns.append(Transaction(txn_id, revision, kind, key.name, time, qty, source_time=time))
        if _one_in(3, random):
            txns.append(replace(txns[-1], source_time=time + timedelta(minutes=1)))
    return txns


def _steps(random: Random, attempts: int) -> tuple[Step, ...]:
    steps: list[Step] = []
    relays = [0] * CONFIG.partitions
    for _ in range(attempts):
        actor, partition = random.choice(get_args(Actor)), random.randrange(CONFIG.partitions)
        if actor == "redeliver":
            # A relay attempt publishes about one output, so most of these exist and a few do not.
            steps.append(Step(actor, partition, offset=random.randint(0, relays[partition])))
        else:
            steps.append(Step(actor, partition, _faults(random, actor)))
            relays[partition] += actor == "relay"
    return tuple(steps)


def _faults(random: Random, actor: Actor) -> tuple[Fault, ...]:
    if actor not in OPERATIONS:
        return ()
    operation = random.choice(OPERATIONS[actor])
    outcome, delay_ms = random.choice(outcomes_of(operation)), 50 * random.randrange(5)
    faults = [
        Fault(operation, call, outcome, delay_ms) for call in ((1, 2, 3) if _one_in(3, random) else (1,))
    ]
    if operation in RESOLVES:
        # Only an unknown write leads to a recovery read.
        faults.append(Fault(RESOLVES[operation], 1, random.choice(("unknown-committed", "unknown-aborted"))))
    return tuple(faults)


def _one_in(count: int, random: Random) -> bool:
    return random.randrange(count) == 0
