"""Where delivery stands, and the verdict on it."""

from dataclasses import dataclass, replace
from typing import Literal

from subjects.delivery.ledger.envelope import visible
from subjects.delivery.ledger.facts import Conflict, Rejection, Statement
from subjects.delivery.ledger.worker import Worker
from subjects.delivery.sim.partition import Partition
from subjects.delivery.sim.trace import Trace

Verdict = Literal["ERROR", "INCOMPLETE", "BLOCKED", "DRIFT", "PASS_WITH_EXCLUSIONS", "PASS"]


@dataclass(frozen=True)
class Ends:
    """How far one partition has got."""

    source_end: int
    pending: int
    output_end: int
    view_next: int
    view_error: str | None


@dataclass(frozen=True)
class Boundary:
    verdict: Verdict
    partitions: list[Ends]
    blocked: list[str]
    conflicts: list[Conflict]
    rejections: list[Rejection]
    differences: list[str]
    """Between what readers of the view see and the recount."""


def inspect(trace: Trace, worker: Worker, partitions: list[Partition], recounted: Statement) -> Boundary:
    source_ends = {record.partition: record.offset + 1 for record in trace.records}
    ends = [
        Ends(
            source_end=source_ends.get(index, 0),
            pending=len(partition.outbox) - len(partition.acknowledged),
            output_end=len(partition.published),
            view_next=partition.view.progress.next,
            view_error=partition.view.progress.error,
        )
        for index, partition in enumerate(partitions)
    ]
    stated = worker.statement()
    readable = visible(envelope for partition in partitions for envelope in partition.view.rows.values())
    differences = recounted.differences(replace(stated, facts=readable))

    verdict: Verdict
    if any(end.view_error is not None for end in ends):
        verdict = "ERROR"
    elif (
        worker.config.digest() != trace.config_digest
        or worker.processed < len(trace.records)
        or any(end.pending or end.view_next < end.output_end for end in ends)
    ):
        verdict = "INCOMPLETE"
    elif recounted.blocked_keys():
        verdict = "BLOCKED"
    elif differences:
        verdict = "DRIFT"
    elif stated.conflicts or stated.rejections:
        verdict = "PASS_WITH_EXCLUSIONS"
    else:
        verdict = "PASS"
    return Boundary(verdict, ends, recounted.blocked_keys(), stated.conflicts, stated.rejections, differences)
