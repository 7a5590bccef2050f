"""A trace: the exact source history and every choice of one run. Replay needs nothing else."""

import platform
from dataclasses import dataclass
from typing import Literal, get_args

from subjects.delivery.ledger.source import Config, Record

VERSION = 1
IMPLEMENTATION = "delivery-schedule-v1"
TOOLCHAIN = f"{platform.python_implementation()} {platform.python_version()}"

Actor = Literal["relay", "view", "redeliver", "resume-relay", "resume-view"]
Operation = Literal["pending", "publish", "receipt-write", "receipt-read", "view-write", "view-read"]
Outcome = Literal["commit", "abort", "unknown-committed", "unknown-aborted", "crash-before", "crash-after"]

OPERATIONS: dict[Actor, tuple[Operation, ...]] = {
    "relay": ("pending", "publish", "receipt-write", "receipt-read"),
    "view": ("view-write", "view-read"),
}


def outcomes_of(operation: Operation) -> tuple[Outcome, ...]:
    is_read = operation in ("pending", "receipt-read", "view-read")
    return ("commit", "abort") if is_read else get_args(Outcome)


@dataclass(frozen=True)
class Fault:
    """What happens to one call. Calls are numbered from 1, for each operation, in each attempt."""

    operation: Operation
    call: int
    outcome: Outcome
    delay_ms: int = 0


@dataclass(frozen=True)
class Step:
    actor: Actor
    partition: int = 0
    faults: tuple[Fault, ...] = ()
    offset: int = 0
    """The output that `redeliver` copies."""


@dataclass(frozen=True)
class Trace:
    version: int
    implementation: str
    toolchain: str
    seed: int
    config_digest: str
    config: Config
    records: tuple[Record, ...]
    steps: tuple[Step, ...]
    drain: bool


def new_trace(config: Config, records: tuple[Record, ...], steps: tuple[Step, ...], seed: int) -> Trace:
    return Trace(
        VERSION, IMPLEMENTATION, TOOLCHAIN, seed, config.digest(), config, records, steps, drain=True
    )
