"""The simulator's own checks. Correct code never trips them, so each test breaks something on purpose."""

from contextlib import suppress
from dataclasses import replace

import pytest

from oracle.delivery.fixtures import BEFORE, CONFIG, KEY, fact_id, record
from oracle.delivery.schedules import first, relay, schedule, view
from subjects.delivery.errors import Cancelled, Unavailable
from subjects.delivery.ledger.facts import Balance
from subjects.delivery.ledger.view import Progress
from subjects.delivery.ledger.worker import Account, Worker
from subjects.delivery.sim.boundary import Ends
from subjects.delivery.sim.partition import Partition, Violation
from subjects.delivery.sim.simulation import Simulation
from subjects.delivery.sim.trace import Step
from subjects.delivery.sim.transport import Transport
from subjects.delivery.stepper import Stepper


def after(*steps, **options):
    simulation = Simulation(schedule(*steps, **options))
    simulation.run()
    return simulation


def failure_of(*steps, **options):
    report = Simulation(schedule(*steps, **options)).run()
    assert report.verdict == "ERROR"
    return report.failure


@pytest.fixture
def partition():
    """Rows 1, 2, 2 and 1 are published, with receipts at 0 and 2. The view has read the first."""
    steps = relay(), relay(first("publish", "unknown-committed")), Step("redeliver"), view()
    return after(*steps, drain=False).partitions[0]


def broken(rules):
    return [breach for breach, holds in rules.items() if not holds]


def renumbered(partition):
    partition.outbox = partition.outbox[1:]


def version_skipped(partition):
    *others, last = partition.outbox
    partition.outbox = (*others, replace(last, envelope=replace(last.envelope, version=2)))


def frontier_at(offset):
    return lambda partition: setattr(partition.view, "progress", Progress(offset))


@pytest.mark.parametrize(
    ("damage", "breach"),
    [
        (lambda p: p.published.append(replace(p.outbox[0], data=b"")), "output differs from intent"),
        (lambda p: p.receipts.update({1: 1}), "a receipt has no publication"),
        (lambda p: p.acknowledged.add(3), "acknowledgements differ from receipts"),
        (frontier_at(5), "the frontier is outside the output"),
        (frontier_at(-1), "the frontier is outside the output"),
        (frontier_at(0), "the view is not the highest versions consumed"),
        (frontier_at(2), "the view is not the highest versions consumed"),
        (renumbered, "outbox numbers have a gap"),
        (version_skipped, "a fact's versions have a gap"),
        (lambda p: p.acknowledged.remove(1), "acknowledgements are not a prefix"),
    ],
)
def test_each_invariant_notices_its_damage(partition, damage, breach):
    assert broken(partition.delivery_rules() | partition.outbox_rules()) == []
    damage(partition)
    assert breach in broken(partition.delivery_rules() | partition.outbox_rules())


def receipt_before_the_last(port, partition):
    del partition.receipts[1]
    port.write_receipt(partition.outbox[0], 0)


@pytest.mark.parametrize(
    ("call", "breach"),
    [
        (lambda port, p: port.publish(p.outbox[3]), "published something other than the pending row"),
        (lambda port, p: port.write_receipt(p.outbox[2], 3), "a receipt has no publication"),
        (lambda port, p: port.write_receipt(p.outbox[1], 1), "a receipt was changed"),
        (receipt_before_the_last, "receipts went backwards"),
        (lambda port, p: port.write_view(0, p.unread()), "a view write has a stale frontier"),
        (
            lambda port, p: port.write_view(1, replace(p.unread(), offset=2)),
            "a view write differs from the published output",
        ),
    ],
)
def test_the_ports_refuse_a_call_that_breaks_a_rule(partition, call, breach):
    port = Transport(partition, (), attempt=0, now_ms=0)
    with pytest.raises(Violation, match=f"^{breach}$"):
        call(port, partition)
    assert port.events == []


def test_a_receipt_may_be_written_again_unchanged(partition):
    Transport(partition, (), attempt=0, now_ms=0).write_receipt(partition.outbox[0], 0)
    assert partition.receipts == {1: 0, 2: 2}


@pytest.mark.parametrize("act", [Transport.pending, lambda port: port.wait(100)])
def test_invariants_are_checked_after_each_call_and_wait(partition, act):
    partition.acknowledged.add(3)
    with pytest.raises(Violation, match="acknowledgements differ"):
        act(Transport(partition, (), attempt=0, now_ms=0))


def test_a_lost_publish_reply_is_an_ordinary_error(partition):
    port = Transport(partition, (first("publish", "unknown-committed"),), attempt=0, now_ms=0)
    with pytest.raises(Unavailable):
        port.publish(partition.pending())


def test_nothing_follows_a_crash(partition):
    port = Transport(partition, (first("view-write", "crash-before"),), attempt=0, now_ms=0)
    for act in (lambda: port.write_view(1, partition.unread()), port.read_view, lambda: port.wait(100)):
        with pytest.raises(Cancelled):
            act()
    assert (len(port.events), port.calls.total(), port.now_ms) == (1, 1, 0)


def test_a_violation_fails_the_run_even_if_the_stepper_goes_on(monkeypatch):
    def careless(self, port):
        with suppress(Violation):
            port.write_receipt(port.pending(), 0)
        with suppress(Violation):
            port.publish(None)
        return True

    monkeypatch.setattr(Stepper, "relay_step", careless)
    assert failure_of(relay()) == "a receipt has no publication"


def test_a_run_that_is_cut_short_reports_how_far_it_got(monkeypatch):
    monkeypatch.setattr(Stepper, "relay_step", lambda self, port: port.write_receipt(port.pending(), 0))
    report = Simulation(schedule(relay(), view())).run()
    assert [(attempt.result, attempt.error) for attempt in report.attempts] == [(None, None)]
    assert [event.operation for event in report.events] == ["pending"]
    assert (report.before_drain, report.boundary.verdict) == (None, "INCOMPLETE")


def test_retiring_needs_an_injected_error(monkeypatch):
    def timid(self, port):
        port.pending()
        raise Unavailable("gave up")

    monkeypatch.setattr(Stepper, "relay_step", timid)
    harmless = relay(first("pending", "commit"), first("publish", "abort"))
    failure = failure_of(harmless, drain=False)
    assert failure == "relay retired though no error was injected: Unavailable: gave up"


def test_invariants_are_checked_after_an_attempt_with_no_calls(monkeypatch):
    monkeypatch.setattr(Stepper, "relay_step", lambda self, port: port.partition.acknowledged.add(1))
    assert failure_of(relay(), drain=False) == "acknowledgements differ from receipts"


@pytest.mark.parametrize("role", ["relay", "view"])
def test_the_drain_must_move(monkeypatch, role):
    monkeypatch.setattr(Stepper, f"{role}_step", lambda *_: True)
    assert failure_of() == f"the {role} made no progress in the drain"


def test_the_drain_must_end_complete():
    simulation = Simulation(schedule())
    simulation.worker.config = replace(CONFIG, source="changed")
    assert simulation.run().failure == "the drain ended incomplete"


def test_the_drain_must_end_without_differences(monkeypatch):
    process = Worker.process

    def lose_the_last_envelope(self, record, txn):
        process(self, record, txn)
        if record == BEFORE[-1]:
            self.outboxes[0].pop()

    monkeypatch.setattr(Worker, "process", lose_the_last_envelope)
    difference = f"demo balance {KEY} 2026-01-03: None, not Balance(close=80)"
    assert failure_of() == f"the view differs from the recount: {difference}"


def test_the_worker_is_compared_after_each_record(monkeypatch):
    facts = Account.facts

    def wrong_at_first(self, namespace):
        return facts(self, namespace) | ({fact_id("balance", 1): Balance(0)} if len(self.latest) == 1 else {})

    monkeypatch.setattr(Account, "facts", wrong_at_first)
    difference = f"demo balance {KEY} 2026-01-01: Balance(close=0), not Balance(close=50)"
    assert failure_of() == f"the worker differs from the recount: {difference}"


@pytest.mark.parametrize("when", [{"records": BEFORE, "drain": False}, {"records": (), "drain": True}])
def test_the_outbox_is_checked_after_each_record_and_after_the_drain(monkeypatch, when):
    monkeypatch.setattr(Partition, "outbox_rules", lambda self: {"checked": False})
    assert failure_of(**when) == "checked"


def test_the_first_verdict_that_fits_wins():
    simulation = after()
    [partition] = simulation.partitions
    verdicts = [simulation.boundary().verdict]
    del partition.view.rows[fact_id("balance", 1)]
    verdicts.append(simulation.boundary().verdict)
    simulation.history.append((record(3), replace(simulation.history[0][1], qty=1)))
    verdicts.append(simulation.boundary().verdict)
    simulation.worker.processed -= 1
    verdicts.append(simulation.boundary().verdict)
    partition.view.progress = Progress(5, "stopped")
    verdicts.append(simulation.boundary().verdict)
    assert verdicts == ["PASS", "DRIFT", "BLOCKED", "INCOMPLETE", "ERROR"]


@pytest.mark.parametrize(
    "records", [(record(0, kind="?"),), (record(0, revision=2), record(1), record(2, qty=1))]
)
def test_one_rejection_or_one_settled_conflict_qualifies_a_pass(records):
    assert after(records=records).boundary().verdict == "PASS_WITH_EXCLUSIONS"


def test_the_boundary_gives_the_ends_of_each_partition():
    config = replace(CONFIG, partitions=2)
    trace = replace(schedule(relay(), records=(record(7),), drain=False), config=config)
    report = Simulation(replace(trace, config_digest=config.digest())).run()
    assert report.boundary.partitions == [
        Ends(source_end=8, pending=1, output_end=1, view_next=0, view_error=None),
        Ends(source_end=0, pending=0, output_end=0, view_next=0, view_error=None),
    ]
