"""The results of a run, as every report reads them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from oracle_audit.engine.verdict import Verdict
from oracle_audit.mutation.mutant import Mutant


@dataclass(frozen=True, slots=True)
class Acceptance:
    disposition: str
    reason: str


@dataclass(frozen=True, slots=True)
class Entry:
    mutant: Mutant
    diff: str
    verdict: Verdict
    accepted: Acceptance | None = None
    finding: Mapping[str, Any] | None = None
    """From `audit explain`: at least `finding` (its name) and `summary` (plain text)."""


@dataclass(frozen=True)
class Results:
    commit: str | None
    complete: bool
    entries: tuple[Entry, ...]
    tests: tuple[str, ...] = ()
    set_aside: Mapping[str, str] = field(default_factory=dict)
    """Tests that kill nothing because they are red or flaky, with the reason."""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """How many mutants were left out, by reason."""
    unparsed: Mapping[str, str] = field(default_factory=dict)
    """Files that could not be mutated, with the reason."""
