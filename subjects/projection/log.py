"""Admitting events, each against those before it (rules 1 to 3)."""

from collections import Counter

from subjects.projection.events import Event, Type
from subjects.projection.fields import show


class Log:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.duplicates: Counter[str] = Counter()
        """For each id, the copies that were ignored."""
        self._by_id: dict[str, Event] = {}
        self._revisions: set[str] = set()

    def admit(self, event: Event) -> None:
        if first := self._by_id.get(event.id):
            if first.source.value != event.source.value:
                raise event.refuse("id", f"{show(event.id)} is taken by {first.source.path}, which differs")
            self.duplicates[event.id] += 1
            return
        self._check_sequence(event)
        self._check_clock(event)
        self._check_causes(event)
        self._check_revision(event)
        self.events.append(event)
        self._by_id[event.id] = event
        self._revisions.add(event.revision)

    def _check_sequence(self, event: Event) -> None:
        due = len(self.events) + 1
        if event.sequence != due:
            raise event.refuse("sequence", f"must be {due}, not {event.sequence}; events are never sorted")

    def _check_clock(self, event: Event) -> None:
        if self.events and event.elapsed < (last := self.events[-1].elapsed):
            raise event.refuse("elapsed_minutes", f"goes back from {last} to {event.elapsed}")
        if event.occurred > event.elapsed:
            raise event.refuse("occurred_minutes", f"{event.occurred} is after admission, at {event.elapsed}")

    def _check_causes(self, event: Event) -> None:
        for name, times in Counter(event.causes).items():
            if times > 1:
                raise event.refuse("causes", f"{show(name)} is named more than once")
            cause = self._by_id.get(name)
            if cause is None:
                raise event.refuse("causes", f"{show(name)} is not an earlier event")
            if cause.occurred > event.occurred:
                raise event.refuse(
                    "causes",
                    f"{show(name)} occurred at {cause.occurred}, after its effect at {event.occurred}",
                )

    def _check_revision(self, event: Event) -> None:
        is_known = event.revision in self._revisions
        if event.type is Type.ARTIFACT and is_known:
            raise event.refuse("revision", f"{show(event.revision)} is not new, as an ARTIFACT's must be")
        if event.type is not Type.ARTIFACT and not is_known:
            raise event.refuse("revision", f"no earlier ARTIFACT introduces {show(event.revision)}")
