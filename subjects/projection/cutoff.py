"""Where the replay stops (rule 6)."""

from collections.abc import Sequence
from dataclasses import dataclass

from subjects.projection.events import Event
from subjects.projection.fields import Field


@dataclass(frozen=True)
class Cutoff:
    sequence: int
    """The last event that counts, or 0 for none."""
    minutes: float


def cut(events: Sequence[Event], sequence: Field) -> Cutoff:
    """The cutoff at the time of the last event that counts."""
    count = sequence.whole()
    if not 0 <= count <= len(events):
        raise sequence.must_be(f"from 0 to {len(events)}, the number of distinct events")
    return Cutoff(count, events[count - 1].elapsed if count else 0)


def extend(events: Sequence[Event], cutoff: Cutoff, until: Field) -> Cutoff:
    """The same events, watched for longer. The next event ends the wait."""
    minutes = until.minutes()
    if minutes < cutoff.minutes:
        raise until.must_be(f"at least {cutoff.minutes}, the time of sequence {cutoff.sequence}")
    if cutoff.sequence < len(events):
        following = events[cutoff.sequence]
        if minutes > following.elapsed:
            raise until.must_be(f"at most {following.elapsed}, the time of sequence {following.sequence}")
    return Cutoff(cutoff.sequence, minutes)
