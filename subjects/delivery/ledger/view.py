"""The view of one partition: the highest version of each fact, and a frontier."""

from dataclasses import dataclass, field

from subjects.delivery.errors import Fenced, ProtocolError
from subjects.delivery.ledger.envelope import Envelope
from subjects.delivery.ledger.facts import FactId


@dataclass(frozen=True)
class Output:
    """An envelope as the view reads it from the published log."""

    offset: int
    envelope: Envelope


@dataclass(frozen=True)
class Progress:
    next: int = 0
    error: str | None = None


@dataclass
class View:
    rows: dict[FactId, Envelope] = field(default_factory=dict)
    """Tombstones stay, or a late copy of an old version would bring its fact back."""
    progress: Progress = field(default_factory=Progress)

    def write(self, expected: int, output: Output) -> None:
        if self.progress.error is not None:
            raise ProtocolError(self.progress.error)
        if expected != self.progress.next:
            raise Fenced(f"the frontier is at {self.progress.next}, not {expected}")
        envelope = output.envelope
        stored = self.rows.get(envelope.id)
        if stored is None or envelope.version > stored.version:
            self.rows[envelope.id] = envelope
        elif envelope.version == stored.version and envelope != stored:
            self.progress = Progress(expected, f"offset {output.offset} contradicts version {stored.version}")
            raise ProtocolError(self.progress.error)
        self.progress = Progress(output.offset + 1)
