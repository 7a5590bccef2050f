"""Each failure is decided afresh, with its own error and the count so far, and the hook decides
only whether to retry, never when.

The source is docs/subjects/retry.md. These are finite tables, up to a count of two.
"""

from dataclasses import dataclass

from oracle.retry.expected import FULFILLED, PENDING, START_MS, state
from oracle.retry.host import Host
from oracle_audit.kit import Grammar, Oracle


@dataclass(frozen=True)
class SecondFailure:
    answer: str


second_failures = Grammar(
    SecondFailure,
    "The hook retries one ordinary error. `answer` is what it says to a second, different one.",
    axes={"answer": ("terminal", "defer")},
    near_misses=[SecondFailure("absent")],
)


def second_failure_model(case):
    """False ends the row with the second error. Deferring retries it, since the error is ordinary."""
    yield "hook-calls", [("first error", 0), ("second error", 1)]
    if case.answer == "terminal":
        yield "second-decision", state(["head"] * 2, {"head": "second error"})
        yield "drained", state(["head"] * 2, {"head": "second error"})
    else:
        yield "second-decision", state(["head"] * 2, {"head": PENDING}, retries=2)
        yield "drained", state(["head"] * 3, {"head": FULFILLED})


def second_failure_driver(case, run):
    """Fail twice, with an online signal after each failure, and then succeed."""
    host = Host(run, "retry", case.answer)
    host.commit("head")
    host.fail("ordinary", "first error")
    host.online()
    host.fail("ordinary", "second error")
    yield "hook-calls", host.hook_calls
    yield "second-decision", host.state()
    host.online()
    host.drain()
    yield "drained", host.state()


test_second_failure = Oracle(
    "later-failure",
    contract=__doc__,
    grammar=second_failures,
    model=second_failure_model,
    driver=second_failure_driver,
    checkpoints={
        "hook-calls": "The error objects and counts that the hook was given.",
        "second-decision": "The whole state after the second failure.",
        "drained": "The whole state after one more online signal.",
    },
    reach=second_failures.cells(),
).lanes("fixed")


@dataclass(frozen=True)
class Deadline:
    answer: str


deadlines = Grammar(
    Deadline,
    "An ordinary error under a frozen clock, and a hook whose `answer` retries it.",
    axes={"answer": ("retry",)},
    near_misses=[Deadline("terminal")],
)


def deadline_model(case):
    """The deadline is in the future, and is the one that an executor with no hook stores."""
    return {"same-deadline": {"in the future": True, "moved by the hook": 0}}


def deadline_driver(case, run):
    """Fail the same row on two executors, of which one has no hook."""
    stored = []
    for answer in (case.answer, "absent"):
        host = Host(run, answer)
        host.commit("head")
        host.fail("ordinary")
        stored += [row["next_attempt_at"] for row in host.writes("head")[-1:]]
    return {
        "same-deadline": {"in the future": min(stored) > START_MS, "moved by the hook": stored[0] - stored[1]}
    }


test_deadline = Oracle(
    "hook-deadline",
    contract=__doc__,
    grammar=deadlines,
    model=deadline_model,
    driver=deadline_driver,
    checkpoints={"same-deadline": "The two stored deadlines, against the clock and each other."},
    reach=deadlines.cells(),
).lanes("fixed")
