"""A sender that retries within the horizon until it gets an answer has its parcel applied at most
once in mode "before", at least once in mode "after", and exactly once in mode "sink". Once the
horizon has passed, nothing is stored for it.

The source is docs/subjects/courier.md. This is a second formulation. The tables of test_dedupe.py
follow a delivery step by step, as the courier does, and so could share a mistake with it. This one
knows no steps, only counts. It says nothing of conflicts or of late retries.
"""

from collections import Counter
from dataclasses import dataclass

from hypothesis import strategies as st

from oracle_audit.kit import Grammar, Oracle, Where
from subjects.courier import CrashPoint, Parcel, Simulation

KEYS = "ab"
POINTS = ("before-effect", "mid-commit", "after-effect")
PROMISES = {
    "before": Where("at most once", lambda count: count <= 1),
    "after": Where("at least once", lambda count: count >= 1),
    "sink": 1,
}


@dataclass(frozen=True)
class History:
    mode: str
    crash: str
    more_crashes: tuple[tuple[str, str], ...] = ()


crashes = st.tuples(st.sampled_from(KEYS), st.sampled_from(POINTS))
grammar = Grammar(
    History,
    """Two senders share a courier in `mode`. The first attempt at "a" meets `crash`. Each tick after
    that has one of `more_crashes`, a key and a point. At the horizon, both senders get through.""",
    axes={"mode": list(PROMISES), "crash": POINTS},
    drawn={"more_crashes": st.lists(crashes, max_size=5).map(tuple)},
    pinned={"every point in turn": History("sink", "before-effect", tuple(("a", point) for point in POINTS))},
    near_misses=[History("sink", "none")],
)


def model(history):
    """The mode's promise, whatever the crashes."""
    return {"effect-counts": dict.fromkeys(KEYS, PROMISES[history.mode]), "left-over": {"newcomer"}}


def driver(history, run):
    """Run the attempts on the simulation, and send one more parcel when all the others are too old."""
    attempts = [("a", history.crash), *history.more_crashes]
    horizon = len(attempts)
    site = Simulation(history.mode, horizon)
    for now, (key, crash) in enumerate(attempts):
        site.deliver(Parcel(key, "{}", now), CrashPoint(crash))
    for key in KEYS:
        site.deliver(Parcel(key, "{}", horizon))
    counts = Counter(effect.key for effect in site.sink.effects())
    yield "effect-counts", {key: counts[key] for key in KEYS}
    site.deliver(Parcel("newcomer", "{}", 2 * horizon + 1))
    yield "left-over", site.receipts.keys() | site.sink.ledger.keys()
    run.reach(*({0: "lost", 1: "applied once"}.get(counts[key], "doubled") for key in KEYS))


oracle = Oracle(
    "delivery-guarantee",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={
        "effect-counts": "The number of effects for each key, once both senders have an answer.",
        "left-over": "The keys stored after a delivery that comes when every other key is too old.",
    },
    reach=grammar.cells() | {"lost": 1, "applied once": 1, "doubled": 1},
    budget=50,
    seed=20261021,
)

test_guarantee = oracle.lanes()
