"""Comparing a finished outcome with the six answers that the fixture's author expects (rule 7)."""

import json

from subjects.projection.fields import Field
from subjects.projection.outcome import Json


def answers(outcome: Json) -> Json:
    ci, progress = outcome["reported_ci"], outcome["last_progress"]
    closed = [episode for episode in outcome["episodes"] if not episode["right_censored"]]
    return {
        "current_revision": outcome["current_revision"],
        "ci_event": ci and ci["event"],
        "stale_on_arrival": [check["event"] for check in outcome["checks"] if check["stale_on_arrival"]],
        "recovery_minutes": [episode["duration_minutes"] for episode in closed],
        "last_progress_minutes": progress and progress["minutes"],
        "permission": outcome["permission"],
    }


def compare(outcome: Json, expected: Field) -> Json:
    projected = answers(outcome)
    mismatches = {
        name: {"expected": answer.value, "projected": projected[name]}
        for name, answer in expected.members(list(projected)).items()
        # As JSON, in which true is not 1.
        if json.dumps(answer.value) != json.dumps(projected[name])
    }
    return {"compared": len(projected), "mismatches": mismatches}
