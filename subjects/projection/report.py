"""From the bytes of a fixture to its report."""

import hashlib

from subjects.projection.answers import compare
from subjects.projection.cutoff import cut, extend
from subjects.projection.fields import Field, InvalidInput
from subjects.projection.fixture import read_fixture
from subjects.projection.outcome import Json, project

VERSION = "synthetic-queue-projection-1"


def replay(
    data: bytes,
    cutoff_sequence: int | None = None,
    cutoff_minutes: float | None = None,
    check_expected: bool = False,
) -> Json:
    """The report depends on these arguments alone. Raises InvalidInput."""
    fixture = read_fixture(data)
    events, cutoff = fixture.log.events, fixture.cutoff
    if cutoff_sequence is not None:
        cutoff = cut(events, Field(cutoff_sequence, "--cutoff-sequence"))
    if cutoff_minutes is not None:
        cutoff = extend(events, cutoff, Field(cutoff_minutes, "--cutoff-minutes"))

    outcome = project(events, cutoff)
    report: Json = {
        "projection_version": VERSION,
        "input_sha256": hashlib.sha256(data).hexdigest(),
        "input_duplicate_event_ids": dict(fixture.log.duplicates),
        "outcome": outcome,
    }
    if check_expected:
        if cutoff != fixture.cutoff:
            raise InvalidInput("--check-expected", "the answers hold only at the fixture's own cutoff")
        if fixture.expected is None:
            raise InvalidInput("expected", "missing, and --check-expected needs it")
        report["expected_check"] = compare(outcome, fixture.expected)
    return report
