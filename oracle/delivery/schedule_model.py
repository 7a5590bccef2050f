"""What a schedule must do, in counters and lists, with none of the subject's code."""

from collections import Counter
from dataclasses import dataclass, field

from oracle.delivery.call_model import follow
from oracle.delivery.ledger_model import Ledger

# Whether the call takes effect, and what the caller hears.
OUTCOMES = {
    "commit": (True, "success"),
    "abort": (False, "unavailable"),
    "unknown-committed": (True, "unknown"),
    "unknown-aborted": (False, "unknown"),
    "crash-before": (False, "cancelled"),
    "crash-after": (True, "cancelled"),
}


@dataclass
class Stream:
    """One partition. Rows are delivered in order, so a count stands for all the receipts."""

    outbox: list
    output: list = field(default_factory=list)
    delivered: int = 0
    consumed: int = 0

    def behind(self, role):
        return self.delivered < len(self.outbox) if role == "relay" else self.consumed < len(self.output)


class Attempt:
    """The world that one step of the call model walks through."""

    cancelled = False

    def __init__(self, stream, faults, now_ms):
        self.stream, self.now_ms = stream, now_ms
        self.faults = {(fault.operation, fault.call): (fault.outcome, fault.delay_ms) for fault in faults}
        self.counts = Counter()
        self.events = []
        self.written = False
        self.faults_used = 0

    def wait(self, ms):
        self.now_ms += ms
        self.events.append(("wait", None, None, False, None, self.now_ms))

    def call(self, operation):
        stream = self.stream
        self.counts[operation] += 1
        selector = operation, self.counts[operation]
        outcome, delay_ms = self.faults.get(selector, ("commit", 0))
        applied, heard = OUTCOMES[outcome]
        self.faults_used += selector in self.faults
        self.now_ms += delay_ms
        self.events.append((*selector, outcome, applied, heard, self.now_ms))
        if not applied:
            return heard
        if operation == "pending" and not stream.behind("relay"):
            return "nothing"
        if operation.endswith("read"):
            return "committed" if self.written else "absent"
        if operation == "publish":
            stream.output.append(stream.outbox[stream.delivered])
        stream.delivered += operation == "receipt-write"
        stream.consumed += operation == "view-write"
        self.written = operation.endswith("write")
        return heard


class World:
    def __init__(self, trace):
        self.ledger = Ledger(trace.config, trace.records)
        self.streams = [Stream(outbox) for outbox in self.ledger.outboxes]
        self.retired = set()
        self.now_ms = 0

    def attempt(self, actor, partition=0, faults=(), offset=0):
        stream = self.streams[partition]
        step = Attempt(stream, faults, self.now_ms)
        if actor.startswith("resume-"):
            self.retired -= {actor.removeprefix("resume-")}
            ending = "resumed"
        elif actor == "redeliver":
            copies = stream.output[offset : offset + 1]
            stream.output += copies
            ending = "redelivered" if copies else "idle"
        elif actor in self.retired:
            ending = "parked"
        elif actor == "view" and not stream.behind("view"):
            ending = "idle"
        elif (ending := follow(actor, step)) not in ("idle", "completed"):
            self.retired.add(actor)
            ending = f"retired, {ending}"
        self.now_ms = step.now_ms
        return {
            "actor": actor,
            "partition": partition,
            "events": step.events,
            "ending": ending,
            "faults_used": step.faults_used,
        }

    def drain(self):
        attempts = [self.attempt(f"resume-{role}") for role in sorted(self.retired)]
        for partition, stream in enumerate(self.streams):
            for role in ("relay", "view"):
                while stream.behind(role):
                    attempts.append(self.attempt(role, partition))
        return attempts

    def view(self):
        """The version of each fact that the view holds."""
        consumed = (envelope for stream in self.streams for envelope in stream.output[: stream.consumed])
        return dict(sorted(((tuple(each["id"]), each["version"]) for each in consumed), key=lambda p: p[1]))

    def boundary(self):
        ledger, keys = self.ledger, sorted(self.ledger.heard)
        conflicts = [conflict for key in keys for conflict in ledger.conflicts(key)]
        blocked = [key for key in keys if ledger.reasons(key)]
        if any(stream.behind(role) for stream in self.streams for role in ("relay", "view")):
            verdict = "INCOMPLETE"
        elif blocked:
            verdict = "BLOCKED"
        else:
            verdict = "PASS_WITH_EXCLUSIONS" if conflicts or ledger.rejections else "PASS"
        return {
            "verdict": verdict,
            "ends": [(len(s.outbox) - s.delivered, len(s.output), s.consumed) for s in self.streams],
            "blocked": blocked,
            "conflicts": conflicts,
            "rejections": sorted(ledger.rejections, key=lambda each: (each["partition"], each["offset"])),
        }
