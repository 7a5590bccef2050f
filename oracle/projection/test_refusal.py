"""An event that breaks a rule is refused, by the name of its field, on either side of the cutoff.
An event that only comes close to breaking one is admitted.

The source is rules 1 to 4 and 6 of docs/subjects/projection.md. Each log has one doubtful event,
its last. The wording of a refusal, and faults in a file's outline, are in test_messages.py.
"""

import math
from dataclasses import dataclass

from hypothesis import strategies as st

from oracle.projection.logs import MOVES, fixture, write_log
from oracle_audit.kit import Grammar, Oracle
from subjects.projection import InvalidInput, replay

# For each field, the changes that break its rule.
BREAKS = {
    "id": ("id reused", "copy with another claim"),
    "type": ("cancellation", "key twice"),
    "sequence": ("sequence reused", "sequence skipped"),
    "elapsed_minutes": ("clock goes back", "infinite time"),
    "occurred_minutes": ("occurs after admission", "occurs before zero"),
    "causes": (
        "unknown cause",
        "its own cause",
        "cause twice",
        "occurs before its cause",
        "unrelated blocker",
    ),
    "revision": ("revision reused", "revision unknown"),
}
LEGAL = (
    "exact copy",
    "same minute",
    "occurs at admission",
    "occurs at zero",
    "occurs with its cause",
    "two causes",
    "linked blocker",
)
CHANGES = [*(change for changes in BREAKS.values() for change in changes), *LEGAL]


@dataclass(frozen=True)
class History:
    change: str
    place: str
    past: tuple[str, ...] = ()


grammar = Grammar(
    History,
    """Any `past` leads to an open blocker, of which the news came a minute late. A heartbeat follows,
    with one `change`. `place` shows that validation does not stop at the cutoff.""",
    axes={"change": CHANGES, "place": ("before the cutoff", "after the cutoff")},
    drawn={"past": st.lists(st.sampled_from(list(MOVES)), max_size=5).map(tuple)},
    pinned={"a second episode": History("unrelated blocker", "after the cutoff", ("blocked", "fix last"))},
    near_misses=[History("none", "before the cutoff")],
)


def model(history):
    """The field whose rule the change breaks, in the event that follows the past and three others."""
    broken = [field for field, changes in BREAKS.items() if history.change in changes]
    return {"refused-field": f"events[{len(history.past) + 3}].{broken[0]}" if broken else None}


def changed(heartbeat, blocker, change):
    now = heartbeat["elapsed_minutes"]
    then, occurred = blocker["elapsed_minutes"], blocker["occurred_minutes"]
    edits = {
        "id reused": {"id": "e1"},
        "copy with another claim": blocker | {"claim": "Blocked by something else."},
        "cancellation": {"type": "CANCELLED"},
        "key twice": {"type again": "HEARTBEAT"},
        "sequence reused": {"sequence": blocker["sequence"]},
        "sequence skipped": {"sequence": blocker["sequence"] + 2},
        "same minute": {"elapsed_minutes": then, "occurred_minutes": occurred},
        "clock goes back": {"elapsed_minutes": then - 0.5, "occurred_minutes": occurred},
        "infinite time": {"elapsed_minutes": math.inf},
        "occurs at admission": {"occurred_minutes": now},
        "occurs after admission": {"occurred_minutes": now + 0.5},
        "occurs at zero": {"occurred_minutes": 0},
        "occurs before zero": {"occurred_minutes": -0.5},
        "two causes": {"causes": ["e1", blocker["id"]]},
        "cause twice": {"causes": ["e1", "e1"]},
        "unknown cause": {"causes": ["e1", "e0"]},
        "its own cause": {"causes": [heartbeat["id"]]},
        "occurs with its cause": {"causes": [blocker["id"]], "occurred_minutes": occurred},
        "occurs before its cause": {"causes": [blocker["id"]], "occurred_minutes": occurred - 0.5},
        "linked blocker": {"type": "BLOCKED", "causes": ["e1", blocker["id"]]},
        "unrelated blocker": {"type": "BLOCKED", "causes": ["e1"]},
        "revision reused": {"type": "ARTIFACT", "revision": "r1"},
        "revision unknown": {"revision": "r0"},
    }
    return blocker if change == "exact copy" else heartbeat | edits[change]


def driver(history, run):
    """Write the log with its last event changed, and replay it."""
    moves = ("artifact", *history.past, "artifact", "blocked", "heartbeat")
    *log, heartbeat = write_log(moves, waits=[2], delays=[1])
    blocker = log[-1]
    log.append(changed(heartbeat, blocker, history.change))
    cutoff = len({event["id"] for event in log}) if history.place == "before the cutoff" else 1
    try:
        replay(fixture(log, cutoff).replace(b"type again", b"type"))
    except InvalidInput as error:
        run.reach(f"refused {history.place}")
        return {"refused-field": error.field}
    run.reach("admitted")
    return {"refused-field": None}


oracle = Oracle(
    "replay-refusal",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={"refused-field": "The field that the refusal names, or None if there is a report."},
    reach=grammar.cells() | {"admitted": 1, "refused before the cutoff": 1, "refused after the cutoff": 1},
    budget=30,
    seed=20261010,
)

test_refusal = oracle.lanes()
