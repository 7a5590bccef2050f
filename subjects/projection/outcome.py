"""The state at a cutoff, as JSON data."""

from collections.abc import Sequence
from typing import Any

from subjects.projection.cutoff import Cutoff
from subjects.projection.events import Event, minutes_between
from subjects.projection.work import Check, Episode, Work

Json = dict[str, Any]

# Not a denial: a log of claims can show neither that something is allowed nor that it is not.
PERMISSION = "not established by this fixture"


def project(events: Sequence[Event], cutoff: Cutoff) -> Json:
    work = Work(events[: cutoff.sequence])
    ci = work.reported_ci()
    return {
        "cutoff": {"sequence": cutoff.sequence, "minutes": cutoff.minutes},
        "current_revision": work.revision,
        "reported_ci": {"event": ci.id, "result": ci.result} if ci else None,
        "checks": [describe_check(check, work.revision) for check in work.checks],
        "episodes": [describe_episode(episode, cutoff) for episode in work.episodes],
        "last_progress": describe_clock(work.last_progress, cutoff),
        "last_message": describe_clock(work.last_message, cutoff),
        "permission": PERMISSION,
    }


def describe_check(check: Check, current_revision: str | None) -> Json:
    return {
        "event": check.event.id,
        "superseded": check.event.revision != current_revision,
        "stale_on_arrival": check.stale_on_arrival,
    }


def describe_episode(episode: Episode, cutoff: Cutoff) -> Json:
    start, recovery = episode.opener.elapsed, episode.recovery
    return {
        "opened_by": episode.opener.id,
        "repeats": [repeat.id for repeat in episode.repeats.values()],
        "start_minutes": start,
        "duration_minutes": minutes_between(start, recovery.elapsed if recovery else cutoff.minutes),
        "right_censored": recovery is None,
        "recovery_event": recovery.id if recovery else None,
    }


def describe_clock(event: Event | None, cutoff: Cutoff) -> Json | None:
    if event is None:
        return None
    return {
        "event": event.id,
        "minutes": event.elapsed,
        "minutes_ago": minutes_between(event.elapsed, cutoff.minutes),
    }
