"""Whoever remembers a key answers for it: the same payload is absorbed, another is a conflict, and
neither has an effect. The mode and the crash point decide who remembers a delivery. A key is
remembered up to and including the horizon after the delivery that took it, and is then dropped.

The source is docs/subjects/courier.md. Deliveries come one at a time, on a clock of whole ticks
that never goes back. Nothing is said of two couriers at once, or of a loss of power. The
driver here assumes an atomic sink; test_sqlite.py runs the same oracle on a real one.
"""

from dataclasses import dataclass
from typing import NamedTuple

from hypothesis import strategies as st

from oracle_audit.kit import AtLeast, Grammar, Oracle
from subjects.courier import Parcel, Simulation

MODES = ("before", "after", "sink")
CRASHES = ("none", "before-effect", "mid-commit", "after-effect")
ONE, TWO, ONE_RESPELLED = '{"n":1}', '{"n":2}', '{"n": 1}'


class Send(NamedTuple):
    key: str
    payload: str = ONE
    wait: int = 1
    crash: str = "none"


@dataclass(frozen=True)
class History:
    mode: str
    crash: str = "none"
    retry: str = "same"
    wait: int = 1
    later: tuple[Send, ...] = ()
    horizon: int = 5

    def timeline(self):
        """Each delivery, with the time of its arrival."""
        first = Send("a", ONE, crash=self.crash)
        retry = Send("a", ONE if self.retry == "same" else TWO, self.wait)
        now = 0
        for send in (first, retry, *self.later):
            now += send.wait
            yield now, send


# Mostly short waits, a long horizon and one payload, or few deliveries would be absorbed.
waits = st.integers(0, 1) | st.integers(0, 6)
horizons = st.just(5) | st.integers(0, 5)
payloads = st.just(ONE) | st.sampled_from([ONE, TWO, ONE_RESPELLED])
sends = st.builds(Send, st.sampled_from("abc"), payloads, waits, st.sampled_from(CRASHES))
grammar = Grammar(
    History,
    """Key "a" is delivered, and retried after `wait` ticks. `mode` and `crash` decide who remembers the
    first attempt, and `retry` tells absorbing from a conflict. `later` adds other keys and more crashes.""",
    axes={"mode": MODES, "crash": CRASHES, "retry": ("same", "different")},
    drawn={"wait": waits, "later": st.lists(sends, max_size=8).map(tuple), "horizon": horizons},
    exclude={"only the atomic sink has a commit": lambda h: h.crash == "mid-commit" and h.mode != "sink"},
    pinned={
        "the sink remembers at the horizon": History("sink", "after-effect", wait=5),
        "one tick later, the effect is doubled": History("sink", "after-effect", wait=6),
        "a receipt holds at the horizon": History("after", wait=5),
        "one tick later, it is gone": History("after", wait=6),
        "a horizon of nothing": History("sink", wait=0, later=(Send("a"),), horizon=0),
        "the first payload stays": History("sink", "after-effect", "different", later=(Send("a"),)),
        "another spelling is another payload": History("sink", later=(Send("a", ONE_RESPELLED),)),
        "a retry does not extend the horizon": History("sink", "after-effect", wait=5, later=(Send("a"),)),
        "idle keys are dropped together": History("sink", later=(Send("b"), Send("c", wait=6))),
        "a late receipt expires before a younger one": History(
            "sink", later=(Send("b", wait=6, crash="after-effect"), Send("c"), Send("b"), Send("b", wait=4))
        ),
    },
    near_misses=[History("after", "mid-commit"), History("sink", "after-receipt")],
)

# What a delivery does with a key that nobody remembers: its trace, and who remembers the key afterwards.
NEW_KEY = {
    ("before", "none"): (["effect"], {"receipts"}),
    ("before", "before-effect"): (["crash-before-effect"], {"receipts"}),
    ("before", "after-effect"): (["effect", "crash-after-effect"], {"receipts"}),
    ("after", "none"): (["effect"], {"receipts"}),
    ("after", "before-effect"): (["crash-before-effect"], set()),
    ("after", "after-effect"): (["effect", "crash-after-effect"], set()),
    ("sink", "none"): (["effect"], {"receipts", "sink"}),
    ("sink", "before-effect"): (["crash-before-effect"], set()),
    ("sink", "mid-commit"): (["crash-mid-commit"], set()),
    ("sink", "after-effect"): (["effect", "crash-after-effect"], {"sink"}),
}
# The same, for a key that the sink alone remembers.
SINK_KEY = {
    "none": (["sink-hit"], {"receipts", "sink"}),
    "before-effect": (["crash-before-effect"], {"sink"}),
    "after-effect": (["sink-hit", "crash-after-effect"], {"sink"}),
}


def step(mode, crash, keepers):
    """A delivery passes the crash points on its way, and no others."""
    if "receipts" in keepers:
        return ["receipt-hit"], keepers
    if "sink" in keepers:
        return SINK_KEY.get(crash, SINK_KEY["none"])
    return NEW_KEY.get((mode, crash), NEW_KEY[mode, "none"])


class Claim(NamedTuple):
    payload: str
    last_tick: int
    keepers: set[str]


def model(history):
    """Each key has one claim, which the two tables move along until its last tick has passed."""
    claims, effects, stored = {}, [], []
    for now, send in history.timeline():
        claims = {key: claim for key, claim in claims.items() if claim.keepers and now <= claim.last_tick}
        claim = claims.get(send.key, Claim(send.payload, now + history.horizon, set()))
        trace, keepers = step(history.mode, send.crash, claim.keepers)
        claims[send.key] = claim._replace(keepers=keepers)
        if send.payload != claim.payload:
            trace = ["conflict" if word.endswith("-hit") else word for word in trace]
        if "effect" in trace:
            effects = [*effects, (send.key, send.payload, now)]
        yield "answer", None if trace[-1].startswith("crash") else trace[-1]
        yield "trace", trace
        yield "effects", effects
        stored.append(
            {who: {key for key in claims if who in claims[key].keepers} for who in ("receipts", "sink")}
        )
    yield "stored-keys", stored


BOUNDARY = {0: "retry at the horizon", 1: "retry just past the horizon"}


def play(history, run, site):
    """Deliver at a site: anything with `receipts`, `sink`, `trace` and `deliver(parcel, crash)`."""
    stored, last_applied = [], {}
    for now, send in history.timeline():
        site.trace.clear()
        keeper = "a receipt" if site.receipts.get(send.key) else "the sink"
        crash = None if send.crash == "none" else send.crash
        answer = site.deliver(Parcel(send.key, send.payload, now), crash)
        effects = site.sink.effects()
        yield "effects", [(effect.key, effect.payload, effect.time) for effect in effects]
        yield "answer", answer
        yield "trace", site.trace
        stored.append({"receipts": site.receipts.keys(), "sink": site.sink.ledger.keys()})

        run.reach(*(f"conflict with {keeper}" if word == "conflict" else str(word) for word in site.trace))
        if send.key in last_applied:
            overdue = now - last_applied[send.key] - history.horizon
            run.reach(BOUNDARY.get(overdue, "other retry"))
        last_applied = {effect.key: effect.time for effect in effects}
    yield "stored-keys", stored


def in_memory(history, run):
    """The subject's own simulation, in which a crash is an exception."""
    return play(history, run, Simulation(history.mode, history.horizon))


CRASHED = ("crash-before-effect", "crash-mid-commit", "crash-after-effect")
ANSWERED = ("effect", "receipt-hit", "sink-hit", "conflict with a receipt")

oracle = Oracle(
    "sink-dedupe",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=in_memory,
    checkpoints={
        "effects": "Every effect so far, in order, after each delivery.",
        "answer": "What the sender hears from each delivery: nothing, if the courier died.",
        "trace": "What each delivery did, and where it died.",
        "stored-keys": "The keys that the receipts and the sink held after each delivery.",
    },
    reach=grammar.cells()
    | dict.fromkeys([*CRASHED, *ANSWERED, *BOUNDARY.values()], 1)
    | {"conflict with the sink": AtLeast(fixed=1)},  # Too rare for every seed to draw.
    distinguishes={
        "who remembers the key": (History("after"), History("after", "after-effect")),
        "the claim's payload": (History("sink", retry="same"), History("sink", retry="different")),
        "the claim's last tick": (History("sink", wait=5), History("sink", wait=6)),
    },
    budget=150,
    seed=20261021,
)

test_dedupe = oracle.lanes()
