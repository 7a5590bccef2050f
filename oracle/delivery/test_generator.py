"""What generated traces hold."""

import json
from hashlib import sha256

import pytest

from subjects.delivery.codec import encode
from subjects.delivery.sim.generate import generate


@pytest.fixture
def traces():
    return [generate(seed, "valid") for seed in range(1, 65)]


def test_a_seed_keeps_its_meaning():
    """People cite runs by seed. If this fails on purpose, say so in the commit and update the digest."""
    corpus = [generate(seed, history) for seed in range(1, 17) for history in ("valid", "conflict")]
    choices = encode(
        [(trace.seed, trace.config, trace.records, trace.steps, trace.drain) for trace in corpus]
    )
    assert sha256(choices.encode()).hexdigest()[:16] == "893c588541a21c89"


def test_source_histories_span_their_ranges(traces):
    txns = [json.loads(record.raw) for trace in traces for record in trace.records]
    assert {txn["txn_id"] for txn in txns} == {f"txn-{n}" for n in range(8)}
    assert {txn["revision"] for txn in txns} == {1, 2, 3, 4}
    assert {txn["kind"] for txn in txns if txn["revision"] == 1} == {"NEW", "CANCEL"}
    assert {txn["kind"] for txn in txns if txn["revision"] > 1} == {"AMEND", "CANCEL"}
    assert (min(txn["qty"] for txn in txns), max(txn["qty"] for txn in txns)) == (-60, 60)
    assert {txn["valid_time"][:10] for txn in txns} == {f"2026-01-{day:02}" for day in range(1, 11)}
    assert any(txn["source_time"] > txn["valid_time"] for txn in txns)


def test_schedules_span_their_ranges(traces):
    steps = [step for trace in traces for step in trace.steps]
    assert len(steps) == 48 * len(traces)
    assert len({(step.actor, step.partition) for step in steps}) == 5 * 2
    assert {fault.call for step in steps for fault in step.faults} == {1, 2, 3}
    assert {fault.delay_ms for step in steps for fault in step.faults} == {0, 50, 100, 150, 200}
    assert {step.offset for step in steps} >= set(range(8))


def test_a_conflict_history_adds_two_records_and_keeps_the_schedule():
    valid, conflict = generate(17, "valid"), generate(17, "conflict")
    assert (len(conflict.records), conflict.steps) == (len(valid.records) + 2, valid.steps)
    assert (conflict.records[-1].partition, conflict.records[-1].raw) == (0, b"{")
