"""The worker, the recount and the view, on examples. Both accounts of the source must give each answer."""

import json
import time
from dataclasses import replace
from hashlib import sha256
from random import Random

import pytest

from oracle.delivery.fixtures import BEFORE, CANCEL, CONFIG, CORRECTION, KEY, ROW, fact_id, record
from subjects.delivery.errors import Fenced, ProtocolError
from subjects.delivery.ledger.facts import Alert, Balance, Conflict, KeyStatus, Rejection, Statement
from subjects.delivery.ledger.recount import recount
from subjects.delivery.ledger.source import Key, transaction_in
from subjects.delivery.ledger.view import Output, Progress, View
from subjects.delivery.ledger.worker import Worker

READY = {fact_id("key-status"): KeyStatus("READY")}


def worked(records, config=CONFIG):
    worker = Worker(config)
    for each in records:
        worker.process(each, transaction_in(each))
    return worker


def by_worker(records, config=CONFIG):
    return worked(records, config).statement()


def by_recount(records, config=CONFIG):
    return recount(config, [(each, transaction_in(each)) for each in records])


@pytest.fixture(params=[by_worker, by_recount])
def account(request):
    return request.param


@pytest.fixture
def east_of_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("records", "closes", "alerts"),
    [
        pytest.param(BEFORE, [50, 30, 80], {1: Alert(100, 50)}, id="before"),
        pytest.param(CORRECTION, [70, 50, 100], {2: Alert(70, 50)}, id="correction"),
        pytest.param(CANCEL, [70, 50], {2: Alert(70, 50)}, id="cancel"),
        pytest.param(CANCEL[::-1], [70, 50], {2: Alert(70, 50)}, id="in any order"),
        pytest.param([record(0, qty=0)], [100], {}, id="a quantity of zero"),
        pytest.param(
            [record(0, "a", qty=-40), record(1, "b", day=2, qty=-1)],
            [60, 59],
            {2: Alert(60, 59)},
            id="at the threshold, then below",
        ),
        pytest.param([record(0, valid_time="2026-01-01T00:00:00Z")], [100], {}, id="at the origin"),
        pytest.param([record(0, valid_time="2026-01-02T01:00:00+02:00")], [100], {}, id="days are in UTC"),
        pytest.param([record(0), record(1, source_time="2026-02-01T00:00:00Z")], [100], {}, id="a duplicate"),
    ],
)
def test_facts(account, records, closes, alerts):
    facts = {fact_id("balance", day): Balance(close) for day, close in enumerate(closes, start=1)}
    facts |= {fact_id("alert", day): alert for day, alert in alerts.items()}
    assert account(records) == Statement(facts | READY, conflicts=[], rejections=[])


def test_envelopes_of_the_fixtures():
    [outbox] = worked(CANCEL).outboxes
    assert [(row.envelope.id, row.envelope.version, row.envelope.present) for row in outbox] == [
        (fact_id("alert", 1), 1, True),
        (fact_id("balance", 1), 1, True),
        (fact_id("key-status"), 1, True),
        (fact_id("balance", 2), 1, True),
        (fact_id("balance", 3), 1, True),
        (fact_id("alert", 1), 2, False),
        (fact_id("alert", 2), 1, True),
        (fact_id("balance", 1), 2, True),
        (fact_id("balance", 2), 2, True),
        (fact_id("balance", 3), 2, True),
        (fact_id("balance", 3), 3, False),
    ]
    assert outbox[-1].data == (
        b'{"cause": {"offset": 4, "partition": 0, "revision": 2, "txn_id": "c"}, '
        b'"id": ["demo", "balance", "DEMO-PART/DEPOT-A", "2026-01-03"], '
        b'"payload": null, "present": false, "version": 3}'
    )


def raw(text):
    return replace(record(7), raw=text)


# Where it can, a record also breaks the rules after its own, since the first match must win.
@pytest.mark.parametrize(
    ("reason", "bad"),
    [
        ("MALFORMED", raw(b"{")),
        ("MALFORMED", raw(b"\xff")),
        ("MALFORMED", raw(b"{}")),
        ("MALFORMED", raw(record(7).raw.replace(b"{", b'{"qty": 0, '))),
        ("MALFORMED", record(7, note="extra")),
        ("MALFORMED", record(7, qty=None)),
        ("MALFORMED", record(7, qty=1.0)),
        ("MALFORMED", record(7, valid_time="2026-01-01T12:00:00")),
        ("IDENTITY", record(7, txn_id="", revision=0)),
        ("IDENTITY", record(7, stock_key="", revision=0)),
        ("REVISION", record(7, revision=0, kind="new")),
        ("KIND", record(7, kind="new", valid_time="2025-12-31T23:59:59Z")),
        ("CANCEL_QUANTITY", record(7, kind="CANCEL", qty=1, valid_time="2025-12-31T23:59:59Z")),
        ("VALID_TIME", record(7, valid_time="2025-12-31T23:59:59Z", stock_key="OTHER")),
        ("UNKNOWN_KEY", record(7, stock_key="OTHER")),
        ("KEY_MISMATCH", replace(record(7), routing_key="OTHER", partition=1)),
        ("ROUTING", replace(record(7), partition=1)),
    ],
)
def test_a_rejected_record_is_listed_and_states_nothing(account, reason, bad):
    assert account([bad], replace(CONFIG, partitions=2)) == Statement(
        {}, [], [Rejection(bad.partition, 7, reason)]
    )


@pytest.mark.parametrize("bad", [raw(b"{"), record(7, kind="new")])
def test_records_after_a_rejected_one_still_count(account, bad):
    assert account([bad, record(8, qty=5)]).facts == {fact_id("balance", 1): Balance(105)} | READY


def test_rejections_are_listed_by_partition_and_offset(account):
    bad = [replace(raw(b"{"), partition=1, offset=0), raw(b"{")]
    listed = account(bad, replace(CONFIG, partitions=2)).rejections
    assert listed == [Rejection(0, 7, "MALFORMED"), Rejection(1, 0, "MALFORMED")]


def test_days_do_not_depend_on_the_machines_time_zone(account, east_of_utc):
    assert fact_id("balance", 1) in account([record(0, valid_time="2026-01-01T23:00:00Z")]).facts


@pytest.mark.parametrize("change", [{"qty": 1}, {"day": 2}, {"kind": "AMEND"}])
def test_a_conflict_blocks_its_key_until_a_later_revision(account, change):
    conflict = Conflict(KEY, "a", 1)
    disputed = [record(0), record(1, **change)]
    assert account(disputed).facts[fact_id("key-status")] == KeyStatus("BLOCKED", (conflict,))
    settled = Statement({fact_id("balance", 1): Balance(105)} | READY, [conflict], [])
    assert account([*disputed, record(2, revision=2, qty=5)]) == settled


def test_the_worker_freezes_a_blocked_key():
    facts = by_worker([record(0, qty=1), record(1, qty=2), record(2, "b", day=2)]).facts
    assert (facts[fact_id("balance", 1)], len(facts)) == (Balance(101), 2)


def test_the_worker_and_the_recount_agree_on_crowded_histories():
    random = Random(17)
    choices = {
        "txn_id": "abc",
        "revision": range(4),
        "kind": ("NEW", "CANCEL"),
        "day": (1, 2),
        "qty": (0, -40, 1),
    }
    for _ in range(100):
        records = [record(n, **{name: random.choice(of) for name, of in choices.items()}) for n in range(8)]
        assert by_recount(records).differences(by_worker(records)) == []


def test_differences_name_what_differs():
    conflict, rejection = Conflict(KEY, "a", 1), Rejection(0, 1, "KIND")
    right = Statement({fact_id("balance", 1): Balance(1)}, [conflict], [])
    assert right.differences(Statement(READY, [], [rejection])) == [
        f"demo balance {KEY} 2026-01-01: None, not Balance(close=1)",
        f"demo key-status {KEY}: KeyStatus(status='READY', reasons=()), not None",
        f"conflicts: [], not [{conflict}]",
        f"rejections: [{rejection}], not []",
    ]


def test_only_the_status_of_a_blocked_key_is_compared():
    blocked = KeyStatus("BLOCKED", (Conflict(KEY, "a", 1),))
    other = Statement(READY | {fact_id("balance", 1): Balance(1)}, [], [])
    assert Statement({fact_id("key-status"): blocked}, [], []).differences(other) == [
        f"demo key-status {KEY}: {KeyStatus('READY')}, not {blocked}"
    ]


def test_the_digest_is_of_the_sorted_json():
    keys = [Key("B", "X", 1, 2, 0), Key("A", "X", 3, 4, 0)]
    plain = vars(CONFIG) | {"origin": "2026-01-01T00:00:00+00:00", "keys": [vars(keys[1]), vars(keys[0])]}
    expected = sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()
    assert replace(CONFIG, keys=tuple(keys)).digest() == expected


def test_the_view_refuses_a_stale_frontier():
    view = View()
    view.write(0, Output(4, ROW.envelope))
    with pytest.raises(Fenced, match=r"^the frontier is at 5, not 0$"):
        view.write(0, Output(5, replace(ROW.envelope, version=2)))
    assert view == View({ROW.envelope.id: ROW.envelope}, Progress(5))


def test_other_content_under_one_version_stops_the_view():
    view, error = View(), "offset 1 contradicts version 1"
    view.write(0, Output(0, ROW.envelope))
    for envelope in (replace(ROW.envelope, payload=Balance(51)), replace(ROW.envelope, version=2)):
        with pytest.raises(ProtocolError, match=f"^{error}$"):
            view.write(1, Output(1, envelope))
        assert view == View({ROW.envelope.id: ROW.envelope}, Progress(1, error))
