"""The state of the work item, built up one event at a time (rules 3 to 5)."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from subjects.projection.events import CHECKS, Event, Type
from subjects.projection.fields import show


@dataclass
class Episode:
    """The time from a first BLOCKED to the artifact that answers it."""

    opener: Event
    repeats: dict[str, Event] = field(default_factory=dict)
    """By id, in the order of admission."""
    recovery: Event | None = None

    def is_cited_by(self, event: Event) -> bool:
        return any(cause == self.opener.id or cause in self.repeats for cause in event.causes)


@dataclass(frozen=True)
class Check:
    event: Event
    stale_on_arrival: bool


class Work:
    def __init__(self, events: Iterable[Event]) -> None:
        self.revision: str | None = None
        self.checks: list[Check] = []
        self.episodes: list[Episode] = []
        self.last_progress: Event | None = None
        self.last_message: Event | None = None
        self._open: Episode | None = None
        for event in events:
            self.last_message = event
            if event.type is Type.ARTIFACT:
                self._on_artifact(event)
            elif event.type in CHECKS:
                self._on_check(event)
            elif event.type is Type.BLOCKED:
                self._on_blocked(event)

    def _on_artifact(self, event: Event) -> None:
        self.revision = event.revision
        self.last_progress = event
        if self._open is not None and self._open.is_cited_by(event):
            self._open.recovery = event
            self._open = None

    def _on_check(self, event: Event) -> None:
        is_stale = event.revision != self.revision
        self.checks.append(Check(event, is_stale))
        if not is_stale:
            self.last_progress = event

    def _on_blocked(self, event: Event) -> None:
        if self._open is not None:
            if not self._open.is_cited_by(event):
                opener = show(self._open.opener.id)
                raise event.refuse(
                    "causes", f"must name {opener} or a repeat of it, while that blocker is open"
                )
            self._open.repeats[event.id] = event
        elif event.revision == self.revision:
            self._open = Episode(event)
            self.episodes.append(self._open)

    def reported_ci(self) -> Event | None:
        for check in reversed(self.checks):
            if check.event.type is Type.CI_CHECK and check.event.revision == self.revision:
                return check.event
        return None
