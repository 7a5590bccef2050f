"""Named schedules: inputs only. The schedule oracle pins them; test_named_schedules.py spells them out."""

from dataclasses import replace

from oracle.delivery.fixtures import BEFORE, CANCEL, CONFIG
from subjects.delivery.sim.trace import Fault, Step, new_trace


def schedule(*steps, records=BEFORE, drain=True):
    return replace(new_trace(CONFIG, records, steps, seed=0), drain=drain)


def relay(*faults):
    return Step("relay", faults=faults)


def view(*faults):
    return Step("view", faults=faults)


def first(operation, outcome, delay_ms=0):
    return Fault(operation, 1, outcome, delay_ms)


def each(operation, outcome, calls=(1, 2, 3)):
    return [Fault(operation, call, outcome) for call in calls]


SCHEDULES = {
    "publish reply lost": schedule(relay(first("publish", "unknown-committed", delay_ms=250))),
    "receipt unknown, committed": schedule(relay(first("receipt-write", "unknown-committed"))),
    "receipt unknown, aborted": schedule(relay(first("receipt-write", "unknown-aborted"))),
    "crash after publishing": schedule(relay(first("publish", "crash-after")), relay(), view()),
    "view unknown, committed": schedule(relay(), view(first("view-write", "unknown-committed"))),
    "view unknown, aborted": schedule(relay(), view(first("view-write", "unknown-aborted"))),
    "crash before the view commits": schedule(relay(), view(first("view-write", "crash-before"))),
    "crash after the view commits": schedule(relay(), view(first("view-write", "crash-after"))),
    "receipt unreadable": schedule(
        relay(first("receipt-write", "unknown-committed"), *each("receipt-read", "abort")), relay()
    ),
    "frontier unreadable": schedule(
        relay(), view(first("view-write", "unknown-committed"), *each("view-read", "abort")), view()
    ),
    "old balance after its tombstone": schedule(
        *[relay()] * 11,
        *[view()] * 10,
        view(first("view-write", "crash-after")),
        Step("resume-view"),
        Step("redeliver", offset=4),
        view(),
        records=CANCEL,
    ),
    "publish exhausted": schedule(
        relay(*each("publish", "abort"), first("receipt-write", "unknown-committed")), relay(), drain=False
    ),
    "pending aborted": schedule(relay(first("pending", "abort"))),
    "receipt aborted": schedule(relay(first("receipt-write", "abort"))),
    "publish unknown, aborted": schedule(relay(first("publish", "unknown-aborted"))),
    "three writes, nine reads": schedule(
        relay(*each("receipt-write", "unknown-aborted"), *each("receipt-read", "abort", (1, 2, 4, 5, 7, 8)))
    ),
    "nothing left to do": schedule(*[relay()] * 6, *[view()] * 6, Step("redeliver", offset=5), drain=False),
}
