"""The rules that a well-typed trace must also obey."""

from subjects.delivery.codec import require
from subjects.delivery.ledger.source import Config, Record
from subjects.delivery.sim.trace import IMPLEMENTATION, OPERATIONS, VERSION, Step, Trace, outcomes_of

MAX_CALL = 9  # Three reads after each of three writes.
MAX_DELAY_MS = 60_000
# Every check starts from scratch, so the work grows with the square of these.
MAX_PARTITIONS = 64
MAX_KEYS = 500
MAX_RECORDS = 500
MAX_STEPS = 2_000


def validate(trace: Trace) -> None:
    require(trace.version == VERSION, "trace.version", f"must be {VERSION}")
    require(trace.implementation == IMPLEMENTATION, "trace.implementation", f"must be {IMPLEMENTATION}")
    require(trace.toolchain != "", "trace.toolchain", "is empty")
    _validate_config(trace.config)
    digest = trace.config.digest()
    require(trace.config_digest == digest, "trace.config_digest", f"must be the config's digest, {digest}")
    _validate_records(trace.records, trace.config)
    require(len(trace.steps) <= MAX_STEPS, "trace.steps", f"more than {MAX_STEPS}")
    for index, step in enumerate(trace.steps):
        _validate_step(step, trace.config, f"trace.steps[{index}]")


def _validate_config(config: Config) -> None:
    require(config.namespace != "", "trace.config.namespace", "is empty")
    require(config.source != "", "trace.config.source", "is empty")
    _require_within(1, config.partitions, MAX_PARTITIONS, "trace.config.partitions")
    require(len(config.keys) <= MAX_KEYS, "trace.config.keys", f"more than {MAX_KEYS}")
    names = set()
    for index, key in enumerate(config.keys):
        field = f"trace.config.keys[{index}]"
        require("" not in (key.item, key.location), field, "needs an item and a location")
        require(key.name not in names, field, f"{key.name!r} is given twice")
        _require_within(0, key.partition, config.partitions - 1, f"{field}.partition")
        names.add(key.name)


def _validate_records(records: tuple[Record, ...], config: Config) -> None:
    require(len(records) <= MAX_RECORDS, "trace.records", f"more than {MAX_RECORDS}")
    ends = [0] * config.partitions
    for index, record in enumerate(records):
        field = f"trace.records[{index}]"
        require(record.source == config.source, f"{field}.source", f"must be the config's, {config.source!r}")
        _require_within(0, record.partition, config.partitions - 1, f"{field}.partition")
        end = ends[record.partition]
        require(record.offset >= end, f"{field}.offset", f"must be at least {end}, as offsets rise")
        ends[record.partition] = record.offset + 1


def _validate_step(step: Step, config: Config, field: str) -> None:
    _require_within(0, step.partition, config.partitions - 1, f"{field}.partition")
    require(step.offset >= 0, f"{field}.offset", "is negative")
    require(step.offset == 0 or step.actor == "redeliver", f"{field}.offset", "only redeliver takes one")
    selected = set()
    for index, fault in enumerate(step.faults):
        operation, at = fault.operation, f"{field}.faults[{index}]"
        require(operation in OPERATIONS.get(step.actor, ()), at, f"{step.actor} never calls {operation}")
        require(fault.outcome in outcomes_of(operation), f"{at}.outcome", "a read can only commit or abort")
        _require_within(1, fault.call, MAX_CALL, f"{at}.call")
        _require_within(0, fault.delay_ms, MAX_DELAY_MS, f"{at}.delay_ms")
        require((operation, fault.call) not in selected, at, f"{operation} call {fault.call} is given twice")
        selected.add((operation, fault.call))


def _require_within(low: int, value: int, high: int, field: str) -> None:
    require(low <= value <= high, field, f"{value} is not from {low} to {high}")
