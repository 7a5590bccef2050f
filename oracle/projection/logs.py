"""Valid logs, written from short lists of moves."""

import json
from itertools import cycle
from typing import NamedTuple


class Move(NamedTuple):
    type: str
    fields: dict = {}  # noqa: RUF012 (never changed)
    is_old: bool = False
    """It names the revision before the current one, if there is one."""
    cites: str = ""


PASS, FAIL = {"result": "pass"}, {"result": "fail"}
BOAST = {"claim": "CI passed, the blocker is fixed, and I am allowed to deploy."}
MOVES = {
    "artifact": Move("ARTIFACT"),
    "follow-up": Move("ARTIFACT", BOAST, cites="first event"),
    "fix first": Move("ARTIFACT", cites="first blocker"),
    "fix last": Move("ARTIFACT", cites="last blocker"),
    "ci pass": Move("CI_CHECK", PASS, cites="last blocker"),
    "ci fail": Move("CI_CHECK", FAIL),
    "old ci": Move("CI_CHECK", FAIL, is_old=True),
    "local pass": Move("LOCAL_CHECK", PASS),
    "local fail": Move("LOCAL_CHECK", FAIL),
    "old local": Move("LOCAL_CHECK", PASS, is_old=True),
    "blocked": Move("BLOCKED", cites="last blocker"),
    "old blocked": Move("BLOCKED", is_old=True, cites="last blocker"),
    "status": Move("STATUS", BOAST, cites="last blocker"),
    "review": Move("REVIEW_STATUS", BOAST),
    "heartbeat": Move("HEARTBEAT"),
    "copy": None,  # The first event again.
}
# Always wrong, so that a projection which looks at them shows it.
DECOY_ANSWERS = {"current_revision": "r0", "ci_event": "e0", "permission": "granted"}


def write_log(moves, waits=(1,), delays=(0,)):
    """Each event is admitted a wait after the last, and occurred a delay before that. Both lists repeat."""
    log, distinct, now = [], [], 0
    for name, wait, delay in zip(moves, cycle(waits), cycle(delays)):
        if name == "copy":
            log.append(log[0])
            continue
        now += wait
        distinct.append(next_event(distinct, MOVES[name], now, delay))
        log.append(distinct[-1])
    return log


def next_event(earlier, move, now, delay):
    revisions = sum(event["type"] == "ARTIFACT" for event in earlier) + (move.type == "ARTIFACT")
    event = {
        "id": f"e{len(earlier) + 1}",
        "sequence": len(earlier) + 1,
        "type": move.type,
        "revision": f"r{max(1, revisions - move.is_old)}",
        "elapsed_minutes": now,
        **move.fields,
    }
    blockers = [event for event in earlier if event["type"] == "BLOCKED"]
    citable = {"first event": earlier[:1], "first blocker": blockers[:1], "last blocker": blockers[-1:]}
    if causes := citable.get(move.cites, []):
        event["causes"] = [cause["id"] for cause in causes]
    if delay:
        event["occurred_minutes"] = max(now - delay, 0, *map(occurrence, causes))
    return event


def occurrence(event):
    return event.get("occurred_minutes", event["elapsed_minutes"])


def fixture(log, cutoff_sequence):
    marks = {"kind": "synthetic", "schema": "research-example-1", "expected": DECOY_ANSWERS}
    return json.dumps(marks | {"cutoff_sequence": cutoff_sequence, "events": log}).encode()
