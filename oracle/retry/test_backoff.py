"""A retried row is due 1, 2, 4, 8, 16, 32 and then always 60 seconds after its failure, however
often it fails. Until then it blocks its peers, also across a restart; an online signal ends the wait.

The source is docs/subjects/retry.md. Jitter is off and time is logical, so nothing here is a
claim about the accuracy of real timers.
"""

from dataclasses import dataclass

from hypothesis import strategies as st

from oracle.retry.expected import DELAYS_MS, START_MS
from oracle.retry.host import Host
from oracle_audit.kit import Grammar, Oracle

RECORD = ("retry_count", "next_attempt_at", "created_at", "last_error")


@dataclass(frozen=True)
class Outage:
    answer: str
    wake: str
    failures: int = 1


grammar = Grammar(
    Outage,
    """The head fails `failures` times in a row. `answer` shows that the hook cannot move the deadline.
    `wake` is what ends each wait: the timer, the timer of a new executor, or an online signal.""",
    axes={"answer": ("retry", "absent"), "wake": ("timer", "restart", "online")},
    drawn={"failures": st.integers(1, len(DELAYS_MS))},
    pinned={"up to the cap": Outage("absent", "timer", 7), "past the cap": Outage("retry", "online", 9)},
    near_misses=[Outage("terminal", "timer")],
)


def model(outage):
    """Add up the table of delays. An online signal comes one millisecond before the deadline."""
    now = START_MS
    for count, delay in enumerate(DELAYS_MS[: outage.failures], start=1):
        record = {
            "retry_count": count,
            "next_attempt_at": now + delay,
            "created_at": START_MS,
            "last_error": {"name": "Exception", "message": f"failure {count}"},
        }
        yield "deadline", record
        yield "before-deadline", None
        yield "at-deadline", "head"
        now += delay - 1 if outage.wake == "online" else delay


def driver(outage, run):
    """After each failure, go to just before the stored deadline, commit a peer, and then end the wait."""
    host = Host(run, outage.answer)
    host.commit("head")
    for count in range(1, outage.failures + 1):
        host.fail("ordinary", f"failure {count}")
        row = host.stored("head") or {}
        yield "deadline", {field: row.get(field) for field in RECORD}
        delay = row["next_attempt_at"] - host.now()
        if outage.wake == "restart":
            host.restart()
        host.advance(delay - 1)
        host.commit(f"peer-{count}")
        yield "before-deadline", host.in_progress()
        if outage.wake == "online":
            host.online()
        else:
            host.advance(1)
        yield "at-deadline", host.in_progress()
        run.reach(f"woken by {outage.wake}", "capped" if delay == 60_000 else "below the cap")


test_backoff = Oracle(
    "backoff",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={
        "deadline": "The stored retry record, after each failure.",
        "before-deadline": "The provider is idle one millisecond early, although peers are waiting.",
        "at-deadline": "The provider has the head again as soon as the wait ends.",
    },
    reach=grammar.cells()
    | dict.fromkeys(["woken by timer", "woken by restart", "woken by online", "below the cap", "capped"], 1),
    budget=24,
    seed=20261008,
).lanes()
