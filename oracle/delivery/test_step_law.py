"""A step tries each operation at most three times, waiting 100 ms and then 200 ms. Fences, protocol errors
and cancellation end it at once.

A lost publish reply is answered by publishing the same row again. An unknown write is answered by a read,
with three tries of its own: the write is repeated only if it is absent, accepted only if it is ours, and
the role is fenced if the read shows someone else's work or never answers.

The source is docs/subjects/delivery.md. The ports here are scripted, so they can say things that a healthy
store never would. What the calls do to a store is the subject of test_schedule_law.py.
"""

from collections import Counter
from dataclasses import dataclass

from hypothesis import strategies as st

from oracle.delivery.call_model import follow
from oracle.delivery.endings import ending_of
from oracle.delivery.fixtures import ROW
from oracle_audit.kit import AtLeast, Grammar, Oracle
from subjects.delivery import errors
from subjects.delivery.ledger.view import Output, Progress
from subjects.delivery.stepper import Stepper

FAILURES = {
    "unavailable": errors.Unavailable,
    "unknown": errors.CommitUnknown,
    "fenced": errors.Fenced,
    "protocol": errors.ProtocolError,
    "cancelled": errors.Cancelled,
}
READS = ("absent", "committed", "ahead", "behind", "stopped-before", "stopped-after")
# The view's frontier before the step, and the offset of the output.
PLACES = {"first": (0, 0), "later": (3, 3), "after-gap": (3, 5)}


@dataclass(frozen=True)
class Script:
    role: str
    write: str = "unknown"
    read: str = "absent"
    bad_writes: int = 1
    place: str = "first"
    pending_outage: int = 0
    publish_outage: int = 0
    read_outage: int = 0
    empty: bool = False
    stop_after: int | None = None


outages = st.sampled_from((0, 0, 0, 1, 2, 3))
grammar = Grammar(
    Script,
    """One step of one `role`. The first `bad_writes` writes answer `write`, and later ones succeed: 3 uses
    up the budget, 2 just does not. `read` is what a recovery read finds. `place` tells offset 0 from no
    offset, and the output's offset from the frontier. An outage fails that many calls first, each time its
    operation is needed. `empty` leaves nothing pending, and `stop_after` cancels after that many calls.""",
    axes={
        "role": ("relay", "view"),
        "write": tuple(FAILURES),
        "read": (*READS, "fenced", "protocol", "cancelled"),
        "bad_writes": (1, 2, 3),
        "place": tuple(PLACES),
    },
    drawn={
        "pending_outage": outages,
        "publish_outage": outages,
        "read_outage": outages,
        "empty": st.sampled_from((False, False, False, True)),
        "stop_after": st.sampled_from((None, None, None, None, 0, 1, 2, 3)),
    },
    exclude={
        "only an unknown write is read": lambda s: s.write != "unknown" and s.read != "absent",
        "no receipt holds an error": lambda s: s.role == "relay" and s.read.startswith("stopped"),
        "the relay has no frontier": lambda s: s.role == "relay" and s.place == "after-gap",
        "no offset is below zero": lambda s: s.read == "behind" and s.place == "first",
    },
    pinned={
        "nothing pending": Script("relay", empty=True),
        "the longest step": Script("relay", bad_writes=3, pending_outage=2, publish_outage=2, read_outage=2),
        "pending never answers": Script("relay", pending_outage=3),
        "publish never answers": Script("relay", publish_outage=3),
        "the receipt cannot be read": Script("relay", read_outage=3),
        "the frontier cannot be read": Script("view", read_outage=3),
        "stopped before it starts": Script("view", stop_after=0),
        "stopped between tries": Script("relay", publish_outage=1, stop_after=2),
    },
    near_misses=[
        Script("view", bad_writes=0),
        Script("view", write="unavailable", read="committed"),
        Script("relay", read="stopped-after"),
        Script("relay", place="after-gap"),
        Script("view", read="behind"),
    ],
)


class Replies:
    """Reads a script out, and notes what it was asked. It decides nothing."""

    def __init__(self, script):
        self.script = script
        self.log = []
        self.calls = Counter()

    @property
    def cancelled(self):
        return self.script.stop_after is not None and self.calls.total() >= self.script.stop_after

    def wait(self, ms):
        self.log.append(f"wait {ms}")

    def call(self, operation):
        script = self.script
        self.log.append(operation)
        self.calls[operation] += 1
        count = self.calls[operation]
        if operation == "pending":
            return (
                "unavailable" if count <= script.pending_outage else "nothing" if script.empty else "success"
            )
        if operation == "publish":
            return "unavailable" if count <= script.publish_outage else "success"
        if operation.endswith("write"):
            return script.write if count <= script.bad_writes else "success"
        return "unavailable" if count % (script.read_outage + 1) else script.read


def model(script):
    """Walk the table of moves. Every call must carry the step's one row and offset."""
    replies = Replies(script)
    ending = follow(script.role, replies)
    frontier, offset = PLACES[script.place]
    carried = {
        "publish": ("the row",),
        "receipt-write": ("the row", offset),
        "receipt-read": ("the row",),
        "view-write": (frontier, offset, "the envelope"),
    }
    yield "calls", replies.log
    yield "arguments", [carried[call] for call in replies.log if call in carried]
    yield "ending", ending


# So that the model can name them, and need none of the subject's types.
LABELS = {ROW: "the row", ROW.envelope: "the envelope"}


class Ports:
    """Turns each reply into the value or the error that a real port would give."""

    def __init__(self, replies):
        self.replies = replies
        self.frontier, self.offset = PLACES[replies.script.place]
        self.arguments = []

    def ask(self, operation, *arguments):
        if arguments:
            self.arguments.append(tuple(LABELS.get(each, each) for each in arguments))
        reply = self.replies.call(operation)
        if reply in FAILURES:
            raise FAILURES[reply](reply)
        return reply

    def pending(self):
        return ROW if self.ask("pending") == "success" else None

    def publish(self, row):
        self.ask("publish", row)
        return self.offset

    def write_receipt(self, row, offset):
        self.ask("receipt-write", row, offset)

    def read_receipt(self, row):
        receipts = {"committed": self.offset, "ahead": self.offset + 1, "behind": self.offset - 1}
        return receipts.get(self.ask("receipt-read", row))

    def write_view(self, expected, output):
        self.ask("view-write", expected, output.offset, output.envelope)

    def read_view(self):
        return {
            "absent": Progress(self.frontier),
            "committed": Progress(self.offset + 1),
            "ahead": Progress(self.offset + 2),
            "behind": Progress(self.frontier - 1),
            "stopped-before": Progress(self.frontier, "stopped"),
            "stopped-after": Progress(self.offset + 1, "stopped"),
        }[self.ask("view-read")]


def driver(script, run):
    """Take one step of the real Stepper against the scripted ports."""
    replies = Replies(script)
    ports = Ports(replies)
    stepper = Stepper(replies.wait, lambda: replies.cancelled)
    try:
        if script.role == "relay":
            ending = "completed" if stepper.relay_step(ports) else "idle"
        else:
            stepper.view_step(ports, ports.frontier, Output(ports.offset, ROW.envelope))
            ending = "completed"
    except errors.DeliveryError as error:
        ending = ending_of(f"{type(error).__name__}: {error}")
    yield "calls", replies.log
    yield "arguments", ports.arguments
    yield "ending", ending
    run.reach(ending, *replies.log)


test_step = Oracle(
    "delivery-step",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={
        "calls": "Every call and wait of the step, in order.",
        "arguments": "What each call carried.",
        "ending": "What the step returned, or the kind of error that it raised.",
    },
    reach=grammar.cells()
    | dict.fromkeys(["completed", "cancelled", "wait 100", "wait 200", "view-read"], 1)
    | dict.fromkeys(["idle", "exhausted", "unresolved", "fenced", "protocol"], AtLeast(fixed=1)),
    budget=50,
    seed=17,
).lanes()
