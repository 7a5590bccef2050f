"""Trace files: what is read back exactly, and what is refused."""

import json
from dataclasses import replace
from datetime import date, timedelta
from functools import reduce
from operator import getitem

import pytest

from oracle.delivery.fixtures import CONFIG, record
from oracle.delivery.schedules import first, relay, schedule
from subjects.delivery.codec import Invalid, encode
from subjects.delivery.ledger.source import Key
from subjects.delivery.sim.generate import generate
from subjects.delivery.sim.simulation import Simulation
from subjects.delivery.sim.trace import Fault, Step, new_trace
from subjects.delivery.sim.trace_file import load, save

TRACE = schedule(relay(first("pending", "abort"), first("publish", "abort")), Step("redeliver"))
DROP = object()
STOCK = vars(CONFIG.keys[0])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


def edited(path, field, value):
    """Write the trace with one field, such as "steps.0.actor", set to `value`."""
    document = json.loads(encode(TRACE))
    *parents, name = [int(part) if part.isdigit() else part for part in field.split(".")]
    holder = reduce(getitem, parents, document)
    holder[name] = value
    if value is DROP:
        del holder[name]
    path.write_text(json.dumps(document))
    return path


def refusal(path):
    with pytest.raises(Invalid) as caught:
        load(path)
    return str(caught.value)


def test_a_trace_is_read_back_exactly(tmp_path):
    trace = generate(17, "conflict")
    trace = replace(trace, records=(replace(trace.records[0], raw=b"\xff\x00caf\xc3\xa9"),))
    path = tmp_path / "new" / "folder" / "trace.json"
    save(trace, path)
    assert load(path) == trace
    assert path.read_text() == json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True) + "\n"


@pytest.mark.parametrize("trace", [TRACE, generate(1, "conflict")], ids=["an alert", "a blocked key"])
def test_traces_and_committed_rows_are_values_throughout(trace):
    """Hashing fails if any part can be changed, and the simulator's checks assume that none can."""
    runs = set()
    for _ in range(2):
        simulation = Simulation(trace)
        simulation.run()
        runs.add((simulation.trace, *(partition.outbox for partition in simulation.partitions)))
    assert len(runs) == 1


def test_a_failed_save_leaves_nothing_behind(path):
    path.mkdir()
    with pytest.raises(IsADirectoryError):
        save(TRACE, path)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_trace_as_windows_saves_it(path, encoding):
    path.write_text(encode(TRACE, indent=4) + "\n\n", encoding, newline="\r\n")
    assert load(path) == TRACE


def test_a_step_needs_only_its_actor(path):
    fault = {"operation": "publish", "call": 1, "outcome": "abort"}
    trace = load(edited(path, "steps", [{"actor": "view"}, {"actor": "relay", "faults": [fault]}]))
    assert trace.steps == (Step("view", 0, (), 0), Step("relay", 0, (Fault("publish", 1, "abort", 0),), 0))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("version", 1),
        ("implementation", "delivery-schedule-v1"),
        ("toolchain", "x" * 4096),
        ("seed", 2**63 - 1),
        ("seed", -(2**63)),
        ("steps.0.faults.0.call", 9),
        ("steps.0.faults.0.delay_ms", 60_000),
        ("steps.1.offset", 99),
    ],
    ids=lambda value: str(value)[:24],
)
def test_values_at_the_limits_are_accepted(path, field, value):
    assert json.loads(encode(load(edited(path, field, value)))) == json.loads(path.read_text())


NOT_A_TIME = "is not a time with a zone, such as 2026-01-01T12:00:00Z"
REFUSALS = [
    ("version", 2, "trace.version: must be 1"),
    ("version", True, "trace.version: must be an integer"),
    ("implementation", "other", "trace.implementation: must be delivery-schedule-v1"),
    ("toolchain", "", "trace.toolchain: is empty"),
    ("toolchain", None, "trace.toolchain: must be a string"),
    ("toolchain", "x" * 4097, "trace.toolchain: more than 4096 characters"),
    ("seed", 2**63, "trace.seed: must fit in 64 bits"),
    ("seed", -(2**63) - 1, "trace.seed: must fit in 64 bits"),
    ("drain", 1, "trace.drain: must be true or false"),
    ("drain", DROP, "trace.drain: is missing"),
    ("config_digest", "0", f"trace.config_digest: must be the config's digest, {CONFIG.digest()}"),
    ("config", [], "trace.config: must be an object"),
    ("config.namespace", "", "trace.config.namespace: is empty"),
    ("config.source", "", "trace.config.source: is empty"),
    ("config.partitions", 0, "trace.config.partitions: 0 is not from 1 to 64"),
    ("config.origin", "soon", f"trace.config.origin: 'soon' {NOT_A_TIME}"),
    ("config.origin", "2026-01-01", f"trace.config.origin: '2026-01-01' {NOT_A_TIME}"),
    ("config.origin", "0001-01-01T00+01", f"trace.config.origin: '0001-01-01T00+01' {NOT_A_TIME}"),
    ("config.origin", 2026, "trace.config.origin: must be a string"),
    ("config.keys", [STOCK] * 2, "trace.config.keys[1]: 'DEMO-PART/DEPOT-A' is given twice"),
    ("config.keys", [STOCK] * 501, "trace.config.keys: more than 500"),
    ("config.keys.0.item", "", "trace.config.keys[0]: needs an item and a location"),
    ("config.keys.0.location", "", "trace.config.keys[0]: needs an item and a location"),
    ("config.keys.0.partition", 1, "trace.config.keys[0].partition: 1 is not from 0 to 0"),
    ("records", {}, "trace.records: must be a list"),
    ("records", [json.loads(encode(record(0)))] * 501, "trace.records: more than 500"),
    ("records.0.source", "other", "trace.records[0].source: must be the config's, 'stock'"),
    ("records.0.partition", -1, "trace.records[0].partition: -1 is not from 0 to 0"),
    ("records.0.offset", -1, "trace.records[0].offset: must be at least 0, as offsets rise"),
    ("records.2.offset", 1, "trace.records[2].offset: must be at least 2, as offsets rise"),
    ("records.0.raw", "\ud800", "trace.records[0].raw: holds a surrogate that stands for no byte"),
    ("steps", [{"actor": "view"}] * 2001, "trace.steps: more than 2000"),
    (
        "steps.0.actor",
        "Relay",
        "trace.steps[0].actor: 'Relay' is not one of relay, view, redeliver, resume-relay, resume-view",
    ),
    (
        "steps.0.fault",
        [],
        "trace.steps[0]: unknown field 'fault'; the fields are actor, partition, faults, offset",
    ),
    ("steps.0.actor", "view", "trace.steps[0].faults[0]: view never calls pending"),
    ("steps.0.actor", "resume-relay", "trace.steps[0].faults[0]: resume-relay never calls pending"),
    ("steps.0.partition", 1, "trace.steps[0].partition: 1 is not from 0 to 0"),
    ("steps.0.offset", 1, "trace.steps[0].offset: only redeliver takes one"),
    ("steps.1.offset", -1, "trace.steps[1].offset: is negative"),
    (
        "steps.0.faults.0.outcome",
        "crash-after",
        "trace.steps[0].faults[0].outcome: a read can only commit or abort",
    ),
    ("steps.0.faults.0.call", 0, "trace.steps[0].faults[0].call: 0 is not from 1 to 9"),
    ("steps.0.faults.0.delay_ms", 60_001, "trace.steps[0].faults[0].delay_ms: 60001 is not from 0 to 60000"),
    ("steps.0.faults.1.operation", "pending", "trace.steps[0].faults[1]: pending call 1 is given twice"),
]


@pytest.mark.parametrize(("field", "value", "message"), REFUSALS, ids=[field for field, *_ in REFUSALS])
def test_a_refusal_names_the_field_and_the_cause(path, field, value, message):
    assert refusal(edited(path, field, value)) == message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("", "trace: not one JSON document: Expecting value", id="empty"),
        pytest.param("{} {}", "trace: not one JSON document: Extra data", id="trailing content"),
        pytest.param("[" * 100_000, "trace: not one JSON document: ", id="too deep"),
        pytest.param('{"seed": 1, "seed": 2}', "trace.seed: is given twice", id="repeated field"),
    ],
)
def test_text_that_is_not_one_plain_document(path, text, message):
    path.write_text(text)
    assert refusal(path).startswith(message)


def test_the_size_of_a_file_is_limited(path):
    path.write_text(encode(TRACE).ljust(4_000_000))
    assert load(path) == TRACE
    path.write_text(encode(TRACE).ljust(4_000_001))
    assert refusal(path) == "trace: more than 4000000 bytes"


def test_the_largest_trace_is_accepted():
    config = replace(CONFIG, keys=tuple(Key(f"part-{n}", "depot", 0, 0, 0) for n in range(500)))
    trace = new_trace(config, tuple(map(record, range(500))), (relay(),) * 2000, seed=0)
    assert len(Simulation(trace).history) == 500


def test_a_trace_that_never_was_a_file_is_validated_too():
    with pytest.raises(Invalid, match=r"^trace.version: "):
        Simulation(replace(TRACE, version=0))


def test_the_envelopes_of_a_history_are_limited():
    def on_day(offset, day):
        time = f"{date(2026, 1, 1) + timedelta(day)}T12:00:00Z"
        return record(offset, f"txn-{offset}", qty=1, valid_time=time)

    # Each earlier day moves all the later balances: 1 + 2 + ... + 44 = 990 envelopes, and one status.
    records = [on_day(n, 44 - n) for n in range(44)] + [on_day(44, 36), on_day(45, 44)]
    [outbox] = Simulation(schedule(records=tuple(records[:-1]), drain=False)).run().boundary.partitions
    assert outbox.pending == 1000
    with pytest.raises(Invalid, match=r"^trace.records: more than 1000 envelopes$"):
        Simulation(schedule(records=tuple(records))).run()
