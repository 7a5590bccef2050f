"""When a delivery fails, `should_retry` decides: True retries, False ends the row, and None or
no hook leaves it to the default policy. A NonRetriableError ends the row without asking.

A retried row stays stored, pending and visible, and blocks its peers. An ended row is deleted, its
caller gets the provider's own error, and its peers go on in order. The source is
docs/subjects/retry.md. Only a row's first failure is covered here, with eight kinds of error.
"""

from dataclasses import dataclass

from hypothesis import strategies as st

from oracle.retry.expected import FULFILLED, MESSAGES, PENDING, START_MS, state
from oracle.retry.host import Host
from oracle_audit.kit import AtLeast, Grammar, Oracle, Where

# The whole law for a first failure: R retries, T is terminal.
ANSWERS = ("retry", "terminal", "defer", "absent")
DECISIONS = {
    "auth": "RTTT",
    "ordinary": "RTRR",
    "abort": "RTTT",
    "bad-request": "RTTT",
    "forbidden": "RTTT",
    "unprocessable": "RTTT",
    "not-found": "RTRR",
    "permanent": "TTTT",
}
IN_THE_FUTURE = Where("later than the failure", lambda ms: ms > START_MS)


@dataclass(frozen=True)
class Case:
    error: str
    answer: str
    peers: int = 1

    @property
    def peer_ids(self):
        return [f"peer-{number}" for number in range(self.peers)]


grammar = Grammar(
    Case,
    """The head row fails once while its peers wait. `error` picks the branch of the default policy,
    `answer` overrides it or not, and `peers` shows that no later row is lost.""",
    axes={"error": MESSAGES, "answer": ANSWERS},
    drawn={"peers": st.integers(1, 3)},
    pinned={"three peers": Case("auth", "retry", peers=3)},
    near_misses=[Case("auth", "null"), Case("auth", "promise")],
)


def model(case):
    """Look the decision up in the table. All else follows from it and from first in, first out."""
    peers = case.peer_ids
    waiting, delivered = dict.fromkeys(peers, PENDING), dict.fromkeys(peers, FULFILLED)
    is_asked = case.answer != "absent" and case.error != "permanent"
    yield "hook-calls", [(case.error, 0)] if is_asked else []
    if DECISIONS[case.error][ANSWERS.index(case.answer)] == "R":
        yield "stored-decision", "retry"
        yield "after-decision", state(["head"], {"head": PENDING} | waiting, retries=1)
        yield "retry-record", (MESSAGES[case.error], IN_THE_FUTURE)
        yield "drained", state(["head", "head", *peers], {"head": FULFILLED} | delivered)
    else:
        yield "stored-decision", "terminal"
        yield "after-decision", state(["head", peers[0]], {"head": case.error} | waiting)
        yield "drained", state(["head", *peers], {"head": case.error} | delivered)


def driver(case, run):
    """Commit the head and its peers, fail the head's provider call, and then let everything succeed."""
    host = Host(run, case.answer)
    host.commit("head", *case.peer_ids)
    host.wait("head")
    host.fail(case.error)
    decision = host.stored_decision("head")
    yield "stored-decision", decision
    run.reach(f"stored {decision}")
    yield "after-decision", host.state()
    if row := host.stored("head"):
        yield "retry-record", (row["last_error"]["message"], row["next_attempt_at"])
        host.online()
    host.drain()
    yield "drained", host.state()
    yield "hook-calls", host.hook_calls
    if "peer-1" in host.provider_calls:
        run.reach("later peer delivered")


oracle = Oracle(
    "retry-decision",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={
        "stored-decision": "A retry record or a marked deletion, before a peer's progress can hide it.",
        "after-decision": "Provider calls, outbox, callers, collection and server, before any row succeeds.",
        "retry-record": "The message and the deadline stored with a retried row.",
        "drained": "The same state once every remaining delivery has succeeded.",
        "hook-calls": "The error objects and counts that the hook was given.",
    },
    reach=grammar.cells()
    | {
        "stored retry": AtLeast(fixed=12, generated=1),
        "stored terminal": AtLeast(fixed=21, generated=1),
        "later peer delivered": 1,
    },
    budget=12,
    seed=20261008,
)

test_decision = oracle.lanes()
