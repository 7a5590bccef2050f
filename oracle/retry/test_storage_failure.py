"""If the result of a delivery cannot be stored, the executor halts and holds the peers. The caller
gets the terminal error if there is one, and otherwise the storage's. A new executor deletes a marked
row without delivering it, delivers an unmarked one again, and keeps the order of commit.

The source is docs/subjects/retry.md. A storage call fails here before it has any effect. This is a
finite table, and says nothing of torn writes or of a provider's own idempotency.
"""

from dataclasses import dataclass

from oracle.retry.expected import FULFILLED, PENDING, changes_of, state
from oracle.retry.host import Host
from oracle_audit.kit import Grammar, Oracle

# Not in alphabetical order, so that neither the storage's order nor a tie can pass for the right one.
PEERS = ["peer-z", "peer-y"]


@dataclass(frozen=True)
class StorageFailure:
    outcome: str
    failing: str


grammar = Grammar(
    StorageFailure,
    "`outcome` is how the head's delivery ends, and `failing` is the storage call that then fails.",
    axes={"outcome": ("success", "terminal", "retry"), "failing": ("read", "write", "delete")},
    exclude={
        "a retried row is not deleted": lambda case: (case.outcome, case.failing) == ("retry", "delete")
    },
    near_misses=[StorageFailure("retry", "delete")],
)


def model(case):
    """Only a failed deletion leaves a marker, and only a marker keeps the head from running again."""
    error = "auth" if case.outcome == "terminal" else "storage error"
    fates = {"head": error} | dict.fromkeys(PEERS, PENDING)
    halted = state(["head"], fates, stored=["head", *PEERS], halted="storage error")
    yield "halted", halted | {"server": [changes_of("head")] if case.outcome == "success" else []}

    markers = {
        ("success", "delete"): ("deletion-pending", None),
        ("terminal", "delete"): (
            "rejection-pending",
            {"name": "Exception", "message": "HTTP 401 Unauthorized"},
        ),
    }
    yield "marker", markers.get((case.outcome, case.failing), (None, None))
    left = PEERS if case.failing == "delete" else ["head", *PEERS]
    yield "restarted", state(left[:1], dict.fromkeys(left, PENDING))
    yield "resumed", state([*left, "new"], dict.fromkeys([*left, "new"], FULFILLED))


def driver(case, run):
    """End the head's delivery, fail the storage call, and then restart and commit one more row."""
    host = Host(run, "absent")
    host.commit("head", *PEERS)
    gate = host.hold(case.failing, "head")
    if case.outcome == "success":
        host.succeed()
    else:
        host.fail("auth" if case.outcome == "terminal" else "ordinary")
    host.refuse(gate)
    host.online()
    yield "halted", host.state()
    row = host.stored("head")
    yield "marker", (row["phase"], row["last_error"])

    host.restart()
    for transaction in host.storage.texts:
        host.wait(transaction)
    yield "restarted", host.state()
    host.commit("new")
    host.drain()
    yield "resumed", host.state()


test_storage_failure = Oracle(
    "storage-failure",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={
        "halted": "The whole state after the storage call has failed, and an online signal.",
        "marker": "The phase and the error stored with the head.",
        "restarted": "The whole state once a new executor has started.",
        "resumed": "The whole state after it has delivered everything.",
    },
    reach=grammar.cells(),
).lanes("fixed")
