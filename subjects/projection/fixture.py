"""A fixture file, validated from end to end whatever the cutoff."""

from dataclasses import dataclass

from subjects.projection.cutoff import Cutoff, cut
from subjects.projection.events import read_event
from subjects.projection.fields import Field, parse
from subjects.projection.log import Log
from subjects.projection.work import Work


@dataclass(frozen=True)
class Fixture:
    log: Log
    cutoff: Cutoff
    expected: Field | None


def read_fixture(data: bytes) -> Fixture:
    fields = parse(data).members(("kind", "schema", "cutoff_sequence", "events"), ("note", "expected"))
    fields["kind"].one_of("synthetic")
    fields["schema"].one_of("research-example-1")
    log = Log()
    for source in fields["events"].items():
        log.admit(read_event(source))
    Work(log.events)  # Only a replay can tell that a second blocker is unrelated, and refuse it.
    return Fixture(log, cut(log.events, fields["cutoff_sequence"]), fields.get("expected"))
