"""The outcome of a valid log follows from its distinct events up to the cutoff, in the order of
admission: the current revision and its checks (rule 3), the blocker episodes (rule 4) and the two
clocks (rule 5). Copies are counted and ignored (rule 1). An open episode is censored at the cutoff,
whose minute lies between its last event and the next (rule 6). No claim or expected answer counts (rule 7).

The source is docs/subjects/projection.md. Times here are multiples of half a minute, an event has
at most one cause, and no log is invalid: test_refusal.py has those.
"""

from collections import Counter
from dataclasses import dataclass

from hypothesis import strategies as st

from oracle.projection.logs import MOVES, fixture, write_log
from oracle_audit.kit import AtLeast, Grammar, Oracle
from subjects.projection import InvalidInput, replay

STATES = {
    "working": ("artifact", "artifact"),
    "checked": ("artifact", "artifact", "ci pass"),
    "blocked": ("artifact", "artifact", "blocked", "blocked"),
    "recovered": ("artifact", "blocked", "fix first"),
}


@dataclass(frozen=True)
class History:
    state: str
    move: str
    more: tuple[str, ...] = ()
    hidden: int = 0
    """How many events, from the end, fall after the cutoff."""
    linger: float | None = None
    """The minutes from the last event that counts to the cutoff, if the caller gives a minute."""
    waits: tuple[float, ...] = (1,)
    delays: tuple[float, ...] = (0,)

    def log(self):
        return write_log((*STATES[self.state], self.move, *self.more), self.waits, self.delays)

    def split(self):
        """The distinct events up to the cutoff, those after it, and the cutoff's minute."""
        events = list({event["id"]: event for event in self.log()}.values())
        count = max(0, len(events) - self.hidden)
        minute = events[count - 1]["elapsed_minutes"] if count else 0
        return events[:count], events[count:], minute + (self.linger or 0)


spans = st.lists(st.sampled_from([1, 0, 2.5]), min_size=1, max_size=4).map(tuple)
grammar = Grammar(
    History,
    """A few moves bring the work to a `state`, where it meets one `move`, and then any `more`. The
    cutoff falls anywhere. Events may share a minute, and be admitted well after they occurred.""",
    axes={"state": list(STATES), "move": list(MOVES)},
    drawn={
        "more": st.lists(st.sampled_from(list(MOVES)), max_size=8).map(tuple),
        "hidden": st.sampled_from([0, 1, 2, 3, 99]),
        "linger": st.sampled_from([None, 0, 0.5, 1, 1.5, -0.5]),
        "waits": spans,
        "delays": spans,
    },
    pinned={
        "two copies, after the cutoff": History("working", "copy", ("copy",), hidden=1),
        "a check that occurred before its successor": History("checked", "old ci", delays=(0, 0, 0, 2.5)),
        "late news of a blocker and its fix": History("blocked", "fix last", delays=(0, 0, 2.5, 1)),
        "an old blocker does not close a new episode": History("recovered", "blocked", ("fix first",)),
        "two recoveries": History("recovered", "blocked", ("old blocked", "fix last"), waits=(1, 2.5)),
        "the fix comes in the cutoff's minute": History("blocked", "fix first", hidden=1, waits=(0,)),
        "a cutoff before its last event": History("blocked", "fix first", hidden=1, linger=-0.5),
        "a cutoff at its last event": History("blocked", "fix first", hidden=1, linger=0),
        "a cutoff at the next event": History("blocked", "fix first", hidden=1, linger=1),
        "a cutoff past the next event": History("blocked", "fix first", hidden=1, linger=1.5),
        "a watch past the end of the log": History("blocked", "status", linger=1.5),
        "nothing yet": History("working", "review", hidden=99),
        "nothing yet, at minute zero": History("working", "review", hidden=99, linger=0, waits=(0,)),
    },
    near_misses=[History("working", "cancel"), History("twice blocked", "status")],
)


def model(history):
    """Each answer is a query over the events up to the cutoff. No state passes from event to event."""
    seen, unseen, now = history.split()
    if (history.linger or 0) < 0 or (unseen and now > unseen[0]["elapsed_minutes"]):
        return {"refusal": "--cutoff-minutes"}
    checks = of_type(seen, "LOCAL_CHECK", "CI_CHECK")
    ci = last([check for check in of_type(seen, "CI_CHECK") if check["revision"] == current(seen)])
    progress = [
        event for event in of_type(seen, "ARTIFACT", "LOCAL_CHECK", "CI_CHECK") if is_timely(event, seen)
    ]
    return {
        "refusal": None,
        "cutoff": {"sequence": len(seen), "minutes": now},
        "duplicates": {name: n - 1 for name, n in Counter(ids(history.log())).items() if n > 1},
        "checks": {
            "current_revision": current(seen),
            "reported_ci": ci and {"event": ci["id"], "result": ci["result"]},
            "checks": [
                {
                    "event": check["id"],
                    "superseded": check["revision"] != current(seen),
                    "stale_on_arrival": not is_timely(check, seen),
                }
                for check in checks
            ],
        },
        "episodes": episodes(seen, now),
        "clocks": {"last_progress": clock(last(progress), now), "last_message": clock(last(seen), now)},
        "permission": "not established by this fixture",
    }


def episodes(seen, now, after=0):
    openers = [event for event in of_type(seen[after:], "BLOCKED") if is_timely(event, seen)]
    if not openers:
        return []
    opener = openers[0]
    blockers = of_type(seen[opener["sequence"] - 1 :], "BLOCKED")
    fixes = [
        event for event in of_type(seen, "ARTIFACT") if set(event.get("causes", ())) & set(ids(blockers))
    ]
    end = fixes[0] if fixes else {"id": None, "sequence": len(seen), "elapsed_minutes": now}
    episode = {
        "opened_by": opener["id"],
        "repeats": ids(of_type(seen[opener["sequence"] : end["sequence"]], "BLOCKED")),
        "start_minutes": opener["elapsed_minutes"],
        "duration_minutes": end["elapsed_minutes"] - opener["elapsed_minutes"],
        "right_censored": not fixes,
        "recovery_event": end["id"],
    }
    return [episode, *episodes(seen, now, after=end["sequence"])]


def current(events):
    return last([event["revision"] for event in of_type(events, "ARTIFACT")])


def is_timely(event, seen):
    return event["revision"] == current(seen[: event["sequence"]])


def clock(event, now):
    if event is None:
        return None
    minute = event["elapsed_minutes"]
    return {"event": event["id"], "minutes": minute, "minutes_ago": now - minute}


def of_type(events, *types):
    return [event for event in events if event["type"] in types]


def ids(events):
    return [event["id"] for event in events]


def last(items):
    return items[-1] if items else None


def driver(history, run):
    """Replay the whole log, with the events after the cutoff, from its bytes."""
    seen, unseen, now = history.split()
    try:
        report = replay(
            fixture(history.log(), len(seen)), cutoff_minutes=None if history.linger is None else now
        )
    except InvalidInput as error:
        yield "refusal", error.field
        run.reach("cutoff refused")
        return
    outcome = report["outcome"]
    yield "refusal", None
    yield "cutoff", outcome["cutoff"]
    yield "duplicates", report["input_duplicate_event_ids"]
    yield "episodes", outcome["episodes"]
    yield "checks", {name: outcome[name] for name in ("current_revision", "reported_ci", "checks")}
    yield "clocks", {name: outcome[name] for name in ("last_progress", "last_message")}
    yield "permission", outcome["permission"]

    states = {
        "copy ignored": report["input_duplicate_event_ids"],
        "events after the cutoff": unseen,
        "empty prefix": not outcome["last_message"],
        "CI reported": outcome["reported_ci"],
        "stale check": any(check["stale_on_arrival"] for check in outcome["checks"]),
        "superseded later": any(
            one["superseded"] and not one["stale_on_arrival"] for one in outcome["checks"]
        ),
        "censored episode": any(episode["right_censored"] for episode in outcome["episodes"]),
        "closed episode": any(episode["recovery_event"] for episode in outcome["episodes"]),
        "second episode": len(outcome["episodes"]) > 1,
    }
    run.reach(*(state for state, holds in states.items() if holds))


COMMON = ("events after the cutoff", "CI reported", "stale check", "censored episode", "closed episode")
RARE = ("cutoff refused", "copy ignored", "empty prefix", "superseded later", "second episode")

oracle = Oracle(
    "replay-outcome",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={
        "refusal": "The argument that is refused, if any.",
        "cutoff": "The sequence and the minute at which the report says that it stopped.",
        "duplicates": "The copies of each event in the whole input.",
        "episodes": "Each blocker episode, with its repeats, its length and its end.",
        "checks": "The current revision, its reported CI result, and the standing of every check.",
        "clocks": "The last progress and the last message, and their age at the cutoff.",
        "permission": "What the report says of permission.",
    },
    reach=grammar.cells() | dict.fromkeys(COMMON, 1) | dict.fromkeys(RARE, AtLeast(fixed=1)),
    budget=100,
    seed=20261010,
)

test_outcome = oracle.lanes()
