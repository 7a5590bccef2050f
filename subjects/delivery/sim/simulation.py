"""One run of a trace: process the source, make the scheduled attempts, then drain."""

from dataclasses import dataclass
from typing import Literal

from subjects.delivery.codec import require
from subjects.delivery.errors import DeliveryError
from subjects.delivery.ledger.recount import recount
from subjects.delivery.ledger.source import transaction_in
from subjects.delivery.ledger.worker import Worker
from subjects.delivery.sim.boundary import Boundary, Verdict, inspect
from subjects.delivery.sim.partition import Partition, Violation, enforce
from subjects.delivery.sim.trace import TOOLCHAIN, VERSION, Actor, Step, Trace
from subjects.delivery.sim.transport import Event, Transport
from subjects.delivery.sim.validation import validate
from subjects.delivery.stepper import Stepper

MAX_ROWS = 1_000
RESUMES: dict[Actor, Actor] = {"resume-relay": "relay", "resume-view": "view"}

Result = Literal["idle", "completed", "retired", "parked", "resumed", "redelivered"]


@dataclass
class Attempt:
    step: Step
    recovery: bool
    """True if the drain made it, and not the schedule."""
    result: Result | None = None
    """None if a violation cut it short."""
    error: str | None = None
    faults_used: int = 0


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    failure: str | None
    seed: int
    config_digest: str
    trace_toolchain: str
    before_drain: Boundary | None
    boundary: Boundary
    logical_ms: int
    attempts: list[Attempt]
    events: list[Event]
    version: int = VERSION
    toolchain: str = TOOLCHAIN
    scope: str = "production-delivery-orchestration; memory I/O and logical time"


class Simulation:
    def __init__(self, trace: Trace) -> None:
        validate(trace)
        self.trace = trace
        self.history = [(record, transaction_in(record)) for record in trace.records]
        self.worker = Worker(trace.config)
        self.partitions: list[Partition] = []
        self.retired: set[Actor] = set()
        self.now_ms = 0
        self.attempts: list[Attempt] = []
        self.events: list[Event] = []

    def run(self) -> Report:
        before_drain = failure = None
        try:
            self._process_source()
            for step in self.trace.steps:
                self._attempt(step, recovery=False)
            before_drain = self.boundary()
            if self.trace.drain:
                self._drain()
        except Violation as violation:
            failure = str(violation)
        boundary = self.boundary()
        return Report(
            verdict=boundary.verdict if failure is None else "ERROR",
            failure=failure,
            seed=self.trace.seed,
            config_digest=self.trace.config_digest,
            trace_toolchain=self.trace.toolchain,
            before_drain=before_drain,
            boundary=boundary,
            logical_ms=self.now_ms,
            attempts=self.attempts,
            events=self.events,
        )

    def boundary(self) -> Boundary:
        return inspect(self.trace, self.worker, self.partitions, recount(self.trace.config, self.history))

    def _process_source(self) -> None:
        outboxes = self.worker.outboxes
        for count, (record, txn) in enumerate(self.history, start=1):
            self.worker.process(record, txn)
            require(sum(map(len, outboxes)) <= MAX_ROWS, "trace.records", f"more than {MAX_ROWS} envelopes")
            enforce(Partition(tuple(outboxes[record.partition])).outbox_rules())
            recounted = recount(self.trace.config, self.history[:count])
            if differences := recounted.differences(self.worker.statement()):
                raise Violation(f"the worker differs from the recount: {differences[0]}")
        self.partitions = [Partition(tuple(outbox)) for outbox in outboxes]

    def _attempt(self, step: Step, recovery: bool) -> None:
        transport = Transport(self.partitions[step.partition], step.faults, len(self.attempts), self.now_ms)
        attempt = Attempt(step, recovery)
        self.attempts.append(attempt)
        try:
            attempt.result = self._act(step, transport)
        except DeliveryError as error:
            attempt.result, attempt.error = "retired", f"{type(error).__name__}: {error}"
            self.retired.add(step.actor)
        finally:
            attempt.faults_used = len(transport.faults_used())
            self.now_ms = transport.now_ms
            self.events += transport.events
            if transport.violations:
                raise transport.violations[0]
        if attempt.error and all(fault.outcome == "commit" for fault in transport.faults_used()):
            raise Violation(f"{step.actor} retired though no error was injected: {attempt.error}")
        enforce(transport.partition.delivery_rules())

    def _act(self, step: Step, transport: Transport) -> Result:
        partition = transport.partition
        if step.actor in RESUMES:
            self.retired.discard(RESUMES[step.actor])
            return "resumed"
        if step.actor == "redeliver":
            if step.offset >= len(partition.published):
                return "idle"
            partition.publish(partition.published[step.offset])
            return "redelivered"
        if step.actor in self.retired:
            return "parked"

        stepper = Stepper(transport.wait, transport.cancelled)
        if step.actor == "relay":
            return "completed" if stepper.relay_step(transport) else "idle"
        output = partition.unread()
        if output is None:
            return "idle"
        stepper.view_step(transport, output.offset, output)
        return "completed"

    def _drain(self) -> None:
        """Assume that the faults are over. Then every attempt must move something."""
        for resume, role in RESUMES.items():
            if role in self.retired:
                self._attempt(Step(resume), recovery=True)
        for index, partition in enumerate(self.partitions):
            while row := partition.pending():
                self._attempt(Step("relay", index), recovery=True)
                enforce({"the relay made no progress in the drain": partition.pending() != row})
            while output := partition.unread():
                self._attempt(Step("view", index), recovery=True)
                enforce({"the view made no progress in the drain": partition.unread() != output})
            enforce(partition.outbox_rules())
        boundary = self.boundary()
        enforce({"the drain ended incomplete": boundary.verdict != "INCOMPLETE"})
        if boundary.differences:
            raise Violation(f"the view differs from the recount: {boundary.differences[0]}")
