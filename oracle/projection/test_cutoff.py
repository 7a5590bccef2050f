"""Nothing after the cutoff changes the outcome: a log that goes on gives the same outcome as the
log that ends there.

The source is rule 6 of docs/subjects/projection.md. This is a second formulation. It compares the
subject with itself, so it holds even if test_outcome.py has misread a rule in the same way as the
subject. It does not say that the outcome is right, and the rest of the log must be valid.
"""

from dataclasses import dataclass

from hypothesis import strategies as st

from oracle.projection.logs import MOVES, fixture, write_log
from oracle_audit.kit import Grammar, Oracle
from subjects.projection import replay


@dataclass(frozen=True)
class History:
    following: str
    past: tuple[str, ...] = ("ci pass", "blocked")
    future: tuple[str, ...] = ()
    wait: int = 0


moves = st.lists(st.sampled_from(list(MOVES)), max_size=5).map(tuple)
grammar = Grammar(
    History,
    """An artifact and its `past` come before the cutoff, and the `following` move and its `future`
    after it. With no `wait`, all share one minute, and only the sequence tells them apart.""",
    axes={"following": list(MOVES)},
    drawn={"past": moves, "future": moves, "wait": st.integers(0, 1)},
    pinned={"the fix comes a minute late": History("fix first", future=("ci fail",), wait=1)},
    near_misses=[History("cancel")],
)


def model(history):
    """No part of the outcome differs, whatever the history."""
    return {"leaked": {}}


def driver(history, run):
    """Replay the past alone, and then the whole log, cut by the caller where the past ends."""
    past = write_log(("artifact", *history.past), [history.wait])
    whole = write_log(("artifact", *history.past, history.following, *history.future), [history.wait])
    cutoff, end = (max(event["sequence"] for event in log) for log in (past, whole))
    alone = replay(fixture(past, cutoff))["outcome"]
    cut = replay(fixture(whole, end), cutoff_sequence=cutoff)["outcome"]
    yield "leaked", {name: (alone[name], cut[name]) for name in alone if alone[name] != cut[name]}

    # The law is empty unless the future has something to leak.
    uncut = replay(fixture(whole, end))["outcome"]
    run.reach(*(f"the future changes {name}" for name in alone if alone[name] != uncut[name]))


AT_STAKE = ("current_revision", "reported_ci", "checks", "episodes", "last_progress", "last_message")

oracle = Oracle(
    "replay-cutoff",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={"leaked": "The parts of the outcome that differ between the two replays."},
    reach=grammar.cells() | {f"the future changes {name}": 1 for name in AT_STAKE},
    budget=12,
    seed=20261010,
)

test_cutoff = oracle.lanes()
