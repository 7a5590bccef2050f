"""The Stepper's ports and clock for one attempt. What a call does is chosen apart from what it reports."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from subjects.delivery.errors import Cancelled, CommitUnknown, Unavailable
from subjects.delivery.ledger.envelope import Row
from subjects.delivery.ledger.view import Output, Progress
from subjects.delivery.sim.partition import Partition, Rules, Violation, enforce
from subjects.delivery.sim.trace import Fault, Operation, Outcome

Observation = Literal["success", "unavailable", "unknown", "cancelled"]

# Whether the effect is applied, and what the caller is told.
OUTCOMES: dict[Outcome, tuple[bool, Observation]] = {
    "commit": (True, "success"),
    "abort": (False, "unavailable"),
    "unknown-committed": (True, "unknown"),
    "unknown-aborted": (False, "unknown"),
    "crash-before": (False, "cancelled"),
    "crash-after": (True, "cancelled"),
}


@dataclass(frozen=True)
class Event:
    """A call or a wait. `at_ms` is the logical time at which it ended."""

    attempt: int
    operation: Operation | Literal["wait"]
    at_ms: int
    call: int | None = None
    outcome: Outcome | None = None
    applied: bool = False
    observation: Observation | None = None


@dataclass
class Transport:
    partition: Partition
    faults: tuple[Fault, ...]
    attempt: int
    now_ms: int
    events: list[Event] = field(default_factory=list)
    calls: Counter[Operation] = field(default_factory=Counter)
    violations: list[Violation] = field(default_factory=list)
    """Kept as well as raised, so that the run fails with the first even if the Stepper catches it."""

    def pending(self) -> Row | None:
        return self._call("pending", self.partition.pending)

    def publish(self, row: Row) -> int:
        self._enforce({"published something other than the pending row": row == self.partition.pending()})
        return self._call("publish", lambda: self.partition.publish(row))

    def write_receipt(self, row: Row, offset: int) -> None:
        receipts = self.partition.receipts
        rising = all(earlier < offset for earlier in receipts.values())
        self._enforce(
            {
                "a receipt has no publication": (offset, row) in enumerate(self.partition.published),
                "a receipt was changed": receipts.get(row.number, offset) == offset,
                "receipts went backwards": rising or row.number in receipts,
            }
        )
        self._call("receipt-write", lambda: self.partition.acknowledge(row, offset))

    def read_receipt(self, row: Row) -> int | None:
        return self._call("receipt-read", lambda: self.partition.receipts.get(row.number))

    def write_view(self, expected: int, output: Output) -> None:
        self._enforce(
            {
                "a view write has a stale frontier": expected == self.partition.view.progress.next,
                "a view write differs from the published output": output == self.partition.unread(),
            }
        )
        self._call("view-write", lambda: self.partition.view.write(expected, output))

    def read_view(self) -> Progress:
        return self._call("view-read", lambda: self.partition.view.progress)

    def wait(self, ms: int) -> None:
        self._refuse_if_cancelled()
        self.now_ms += ms
        self._log(Event(self.attempt, "wait", self.now_ms))

    def cancelled(self) -> bool:
        return any(event.observation == "cancelled" for event in self.events)

    def faults_used(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.call <= self.calls[fault.operation]]

    def _call[T](self, operation: Operation, effect: Callable[[], T]) -> T:
        self._refuse_if_cancelled()
        self.calls[operation] += 1
        call = self.calls[operation]
        outcome, delay_ms = self._chosen_for(operation, call)
        applied, observation = OUTCOMES[outcome]
        if applied:
            result = effect()
        self.now_ms += delay_ms
        self._log(Event(self.attempt, operation, self.now_ms, call, outcome, applied, observation))

        if observation == "success":
            return result
        self._refuse_if_cancelled()
        # No read can settle a lost publish reply, so it is an ordinary error.
        error = CommitUnknown if observation == "unknown" and operation != "publish" else Unavailable
        raise error(f"{operation} {observation}")

    def _chosen_for(self, operation: Operation, call: int) -> tuple[Outcome, int]:
        for fault in self.faults:
            if (fault.operation, fault.call) == (operation, call):
                return fault.outcome, fault.delay_ms
        return "commit", 0

    def _refuse_if_cancelled(self) -> None:
        if self.cancelled():
            raise Cancelled("crashed")

    def _log(self, event: Event) -> None:
        self.events.append(event)
        self._enforce(self.partition.delivery_rules())

    def _enforce(self, rules: Rules) -> None:
        try:
            enforce(rules)
        except Violation as violation:
            self.violations.append(violation)
            raise
