"""A difference from plain pytest is excused only by what plain pytest itself shows."""

import pytest

from benchmarks.agreement import Agreement, settle
from benchmarks.yardstick import Reading


@pytest.mark.parametrize(
    ("outcome", "reason", "readings", "expected"),
    [
        ("killed", "", ["failed"], Agreement.SAME),
        ("timeout", "", ["hung"], Agreement.SAME),
        ("unreached", "", ["passed"], Agreement.SAME),
        ("survived", "", ["hung", "passed"], Agreement.SAME),
        ("survived", "", ["hung", "hung"], Agreement.DIFFERENT),
        ("survived", "", ["failed"] * 4, Agreement.DIFFERENT),
        ("killed", "", ["passed"] * 4, Agreement.DIFFERENT),
        ("error", "", ["passed"], Agreement.DIFFERENT),
        ("killed", "", ["passed", "passed", "failed"], Agreement.FLAKY),
        ("crashed", "over the memory cap", ["passed"], Agreement.STOPPED),
    ],
)
def test_settling(outcome, reason, readings, expected):
    first, *later = map(Reading, readings)
    mutant = {"outcome": outcome, "reason": reason, "diff": ""}
    agreement, _ = settle(mutant, first, lambda diff, patience: later.pop(0))
    assert (agreement, later) == (expected, [])
