"""The named schedules, with their calls, times and endings stated one by one."""

from dataclasses import replace

import pytest

from oracle.delivery.fixtures import fact_id
from oracle.delivery.schedules import SCHEDULES
from subjects.delivery.ledger.envelope import visible
from subjects.delivery.ledger.facts import Alert, Balance, KeyStatus
from subjects.delivery.sim.simulation import Simulation
from subjects.delivery.sim.trace import Step

LETTERS = {
    "pending": "N",
    "publish": "P",
    "receipt-write": "R",
    "receipt-read": "r",
    "view-write": "V",
    "view-read": "v",
    "wait": "w",
}
# The calls of the faulted attempt, the logical time, and what the schedule leaves: outputs, rows still
# pending, and the view's frontier.
EXPECTED = {
    "publish reply lost": ("N P w P R", 350, (2, 4, 0)),
    "receipt unknown, committed": ("N P R r", 0, (1, 4, 0)),
    "receipt unknown, aborted": ("N P R r w R", 100, (1, 4, 0)),
    "crash after publishing": ("N P", 0, (1, 5, 1)),
    "view unknown, committed": ("V v", 0, (1, 4, 1)),
    "view unknown, aborted": ("V v w V", 100, (1, 4, 1)),
    "crash before the view commits": ("V", 0, (1, 4, 0)),
    "crash after the view commits": ("V", 0, (1, 4, 1)),
    "receipt unreadable": ("N P R r w r w r", 300, (1, 4, 0)),
    "frontier unreadable": ("V v w v w v", 300, (1, 4, 1)),
    "old balance after its tombstone": ("V", 0, (12, 0, 12)),
    "publish exhausted": ("N P w P w P", 300, (0, 5, 0)),
    "pending aborted": ("N w N P R", 100, (1, 4, 0)),
    "receipt aborted": ("N P R w R", 100, (1, 4, 0)),
    "publish unknown, aborted": ("N P w P R", 100, (1, 4, 0)),
    "three writes, nine reads": ("N P R r w r w r w R r w r w r w R r w r w r", 1200, (1, 5, 0)),
}
LONG = "old balance after its tombstone"
REPUBLISHED = ("publish reply lost", "crash after publishing", "three writes, nine reads")


def run(name, drain):
    simulation = Simulation(replace(SCHEDULES[name], drain=drain))
    return simulation.run(), simulation.partitions[0]


@pytest.mark.parametrize("name", EXPECTED)
def test_calls_time_and_boundary(name):
    report, _ = run(name, drain=False)
    faulted = next(index for index, attempt in enumerate(report.attempts) if attempt.step.faults)
    calls = " ".join(LETTERS[event.operation] for event in report.events if event.attempt == faulted)
    [ends] = report.boundary.partitions
    assert (calls, report.logical_ms, (ends.output_end, ends.pending, ends.view_next)) == EXPECTED[name]
    assert report.verdict == ("PASS" if name == LONG else "INCOMPLETE")


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != LONG])
def test_the_drain_ends_at_the_fixture(name):
    report, partition = run(name, drain=True)
    assert (report.before_drain.verdict, report.verdict) == ("INCOMPLETE", "PASS")
    assert len(partition.published) == (6 if name in REPUBLISHED else 5)
    assert visible(partition.view.rows.values()) == {
        fact_id("alert", 1): Alert(previous_close=100, close=50),
        fact_id("balance", 1): Balance(50),
        fact_id("balance", 2): Balance(30),
        fact_id("balance", 3): Balance(80),
        fact_id("key-status"): KeyStatus("READY"),
    }


@pytest.mark.parametrize(
    ("name", "results", "error"),
    [
        ("crash after publishing", "retired parked completed", "Cancelled: crashed"),
        ("crash before the view commits", "completed retired", "Cancelled: crashed"),
        ("crash after the view commits", "completed retired", "Cancelled: crashed"),
        ("receipt unreadable", "retired parked", "Fenced: unresolved: exhausted: receipt-read unavailable"),
        (
            "frontier unreadable",
            "completed retired parked",
            "Fenced: unresolved: exhausted: view-read unavailable",
        ),
        ("publish exhausted", "retired parked", "Unavailable: exhausted: publish unavailable"),
        ("three writes, nine reads", "retired", "CommitUnknown: exhausted: receipt-write unknown"),
    ],
)
def test_retirement(name, results, error):
    report, _ = run(name, drain=False)
    assert [attempt.result for attempt in report.attempts] == results.split()
    assert [attempt.error for attempt in report.attempts if attempt.error] == [error]


def test_a_lost_reply_publishes_the_same_bytes_twice():
    _, partition = run("publish reply lost", drain=False)
    assert [row.data for row in partition.published] == [partition.outbox[0].data] * 2
    assert partition.receipts == {1: 1}


def test_the_drain_opens_by_resuming_the_crashed_relay():
    report, _ = run("crash after publishing", drain=True)
    assert [attempt.recovery for attempt in report.attempts] == [False] * 3 + [True] * 11
    assert report.attempts[3].step == Step("resume-relay")


def test_a_fault_that_is_never_reached_is_not_counted():
    report, _ = run("publish exhausted", drain=False)
    assert (len(report.attempts[0].step.faults), report.attempts[0].faults_used) == (4, 3)


def test_an_old_balance_does_not_outlive_its_tombstone():
    report, partition = run(LONG, drain=True)
    late, kept = partition.published[11].envelope, partition.view.rows[fact_id("balance", 3)]
    assert (late.id, late.version, late.payload) == (kept.id, 1, Balance(80))
    assert (kept.version, kept.present) == (3, False)
    assert report.verdict == "PASS"
    assert visible(partition.view.rows.values()) == {
        fact_id("alert", 2): Alert(previous_close=70, close=50),
        fact_id("balance", 1): Balance(70),
        fact_id("balance", 2): Balance(50),
        fact_id("key-status"): KeyStatus("READY"),
    }
