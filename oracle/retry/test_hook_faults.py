"""A hook that raises, or gives anything but True, False or None, ends that row and no other.

The caller gets the raised object or a TypeError, and only once the row is deleted. A peer runs when
its own write and that deletion are both acknowledged. The source is docs/subjects/retry.md.
The provider's error is always a 401, which is terminal anyway: only the identity of the caller's
error shows a fault that was ignored. These are finite tables, and claim no other interleavings.
"""

from dataclasses import dataclass
from inspect import CORO_CLOSED, getcoroutinestate

from oracle.retry.expected import FAULT_ERRORS, FULFILLED, PENDING, state
from oracle.retry.host import Host
from oracle_audit.kit import Grammar, Oracle


@dataclass(frozen=True)
class LoneRow:
    fault: str


lone_rows = Grammar(
    LoneRow,
    "One row, and each way to answer wrongly: 0 and 1 equal booleans, and a coroutine is truthy.",
    axes={"fault": FAULT_ERRORS},
    near_misses=[LoneRow("defer")],
)


def lone_row_model(case):
    """The row ends with the fault's error, and leaves nothing for the next executor."""
    return {
        "stored-decision": "terminal",
        "rejected": state(["head"], {"head": FAULT_ERRORS[case.fault]}),
        "hook-calls": [("auth", 0)],
        "open-coroutines": [],
        "restarted": state(["new"], {"new": FULFILLED}),
    }


def lone_row_driver(case, run):
    """Fail the row, then start another executor on the same storage and give it new work."""
    host = Host(run, case.fault)
    host.commit("head")
    host.wait("head")
    host.fail("auth")
    yield "stored-decision", host.stored_decision("head")
    yield "rejected", host.state()
    yield "hook-calls", host.hook_calls
    yield "open-coroutines", [each for each in host.promises if getcoroutinestate(each) != CORO_CLOSED]
    host.restart()
    host.commit("new")
    host.drain()
    yield "restarted", host.state()


test_lone_row = Oracle(
    "hook-fault",
    contract=__doc__,
    grammar=lone_rows,
    model=lone_row_model,
    driver=lone_row_driver,
    checkpoints={
        "stored-decision": "The first durable decision: a rejection marker, and then deletion.",
        "rejected": "The whole state once the row has ended.",
        "hook-calls": "The error objects and counts that the hook was given.",
        "open-coroutines": "Coroutines from the hook that are left to warn that nobody awaited them.",
        "restarted": "The whole state after a new executor has delivered one new row.",
    },
    reach=lone_rows.cells(),
).lanes("fixed")


@dataclass(frozen=True)
class HeldCleanup:
    fault: str
    held: str


held_cleanups = Grammar(
    HeldCleanup,
    "`fault` is a raise or a bad value; `held` is the storage call at which the row's removal stalls.",
    axes={"fault": ("throw", "null"), "held": ("read", "write", "delete")},
    near_misses=[HeldCleanup("terminal", "delete")],
)


def held_cleanup_model(case):
    """Nothing settles and no peer starts until the row is gone. Then the order is that of commit."""
    return {
        "while-held": state(["head"], dict.fromkeys(["head", "early", "late"], PENDING)),
        "drained": state(
            ["head", "early", "late"],
            {"head": FAULT_ERRORS[case.fault], "early": FULFILLED, "late": FULFILLED},
        ),
    }


def held_cleanup_driver(case, run):
    """Commit one peer before the fault, and one while the removal is held."""
    host = Host(run, case.fault)
    host.commit("head", "early")
    gate = host.hold(case.held, "head")
    host.fail("auth")
    host.commit("late")
    yield "while-held", host.state()
    host.release(gate)
    host.drain()
    yield "drained", host.state()


test_held_cleanup = Oracle(
    "held-cleanup",
    contract=__doc__,
    grammar=held_cleanups,
    model=held_cleanup_model,
    driver=held_cleanup_driver,
    checkpoints={
        "while-held": "The whole state while the storage call is held.",
        "drained": "The whole state once it is released and the peers have succeeded.",
    },
    reach=held_cleanups.cells(),
).lanes("fixed")


@dataclass(frozen=True)
class StartedWrite:
    fault: str
    write: str
    first: str


started_writes = Grammar(
    StartedWrite,
    """A peer's write is in flight when the hook faults. `write` is how it goes, and `first` is whether
    it or the head's deletion ends first: six timings.""",
    axes={
        "fault": ("throw", "null"),
        "write": ("stores-late", "acknowledges-late", "fails"),
        "first": ("write", "deletion"),
    },
    near_misses=[StartedWrite("throw", "fails", "both")],
)


def started_write_model(case):
    """Each caller hears of its own storage call alone. The peer runs when both have gone well."""
    rejection, fails = FAULT_ERRORS[case.fault], case.write == "fails"
    if case.first == "write":
        yield "one-ended", state(["head"], {"head": PENDING, "peer": "storage error" if fails else PENDING})
    else:
        stored = ["peer"] if case.write == "acknowledges-late" else []
        yield "one-ended", state(["head"], {"head": rejection, "peer": PENDING}, stored=stored)
    calls = ["head"] if fails else ["head", "peer"]
    yield "drained", state(calls, {"head": rejection, "peer": "storage error" if fails else FULFILLED})


def started_write_driver(case, run):
    """Hold the peer's write and the head's deletion, fail the head, and end the two in turn."""
    host = Host(run, case.fault)
    host.commit("head")
    write = host.hold("write", "peer", "after" if case.write == "acknowledges-late" else "before")
    deletion = host.hold("delete", "head")
    host.commit("peer")
    host.fail("auth")
    endings = {
        "write": lambda: host.refuse(write) if case.write == "fails" else host.release(write),
        "deletion": lambda: host.release(deletion),
    }
    endings.pop(case.first)()
    yield "one-ended", host.state()
    endings.popitem()[1]()
    host.drain()
    yield "drained", host.state()


test_started_write = Oracle(
    "started-peer-write",
    contract=__doc__,
    grammar=started_writes,
    model=started_write_model,
    driver=started_write_driver,
    checkpoints={
        "one-ended": "The whole state when only one of the two storage calls has ended.",
        "drained": "The whole state when both have, and the provider has accepted all that it was sent.",
    },
    reach=started_writes.cells(),
).lanes("fixed")
