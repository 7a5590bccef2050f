"""What the engine says about a mutant, and about the unmutated suite."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

Fact = Mapping[str, Any]
"""A JSON object that an oracle wrote to the kit's journal."""


class Outcome(StrEnum):
    KILLED = "killed"
    CRASHED = "crashed"
    SETUP_FAILED = "setup-failed"
    TIMEOUT = "timeout"
    UNREACHED = "unreached"
    SURVIVED = "survived"
    EQUIVALENT = "equivalent"
    ERROR = "error"

    @property
    def detected(self) -> bool:
        return self in (Outcome.KILLED, Outcome.CRASHED, Outcome.SETUP_FAILED, Outcome.TIMEOUT)


@dataclass(frozen=True, slots=True)
class TestResult:
    test: str
    """A pytest node id."""
    outcome: Outcome
    """`SURVIVED` if the test passed; else one of the four detected outcomes."""
    message: str = ""
    """The exception's type and the start of its text."""
    location: str = ""
    """`path:line` of the failing statement."""
    input: str = ""
    """The failing Hypothesis example."""
    facts: tuple[Fact, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    mutant: str
    """The mutant's id."""
    outcome: Outcome
    """Never `EQUIVALENT` from the engine: that takes a written argument."""
    killed_by: str | None = None
    reason: str = ""
    """The failure's message, or why there is no verdict."""
    results: tuple[TestResult, ...] = ()
    """The tests that failed, and each of the job's `must_run` tests."""
    tests_run: int = 0
    route: str = ""
    """warm, import or fresh; empty if nothing ran."""
    seconds: float = 0.0
    cached: bool = False


@dataclass(frozen=True, slots=True)
class BaselineTest:
    id: str
    seconds: float
    skipped: bool = False
    facts: tuple[Fact, ...] = ()


@dataclass(frozen=True)
class Baseline:
    tests: tuple[BaselineTest, ...]
    """The tests that passed or were skipped, in pytest's order."""
    set_aside: Mapping[str, str] = field(default_factory=dict)
    """Tests that fail with no mutant, with the failure. They kill nothing."""
    seconds: float = 0.0
