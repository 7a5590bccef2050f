"""The results of a run, as every report reads them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.mutation.mutant import Mutant

UNDETECTED = (Outcome.SURVIVED, Outcome.UNREACHED)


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
    """Set only while the mutant is undetected."""
    finding: Mapping[str, Any] | None = None
    """From `audit explain`: at least `finding` (its name) and `summary` (plain text)."""
    holds: bool | None = None
    """Whether a campaign's mutant died as declared."""

    @property
    def outcome(self) -> Outcome:
        if self.accepted and self.accepted.disposition == "equivalent":
            return Outcome.EQUIVALENT
        return self.verdict.outcome

    @property
    def is_gap(self) -> bool:
        return self.verdict.outcome in UNDETECTED and not self.accepted

    @property
    def campaign(self) -> str | None:
        return self.mutant.id.partition("/")[0] if self.mutant.operator == "named" else None

    @property
    def input(self) -> str:
        killers = (result for result in self.verdict.results if result.test == self.verdict.killed_by)
        return next((result.input for result in killers), "")

    @property
    def killers(self) -> tuple[str, ...]:
        """The tests that failed. Only a `--matrix` run looks for all of them."""
        failed = [result.test for result in self.verdict.results if result.outcome.detected]
        first = [self.verdict.killed_by] if self.verdict.killed_by else []
        return tuple(dict.fromkeys(first + failed)) if self.verdict.outcome.detected else ()


@dataclass(frozen=True)
class Tally:
    counts: Mapping[Outcome, int]
    """Each outcome, without the accepted mutants."""
    accepted: int

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Tally:
        found = Counter(
            None if entry.accepted and entry.outcome is not Outcome.EQUIVALENT else entry.outcome
            for entry in entries
        )
        return cls({outcome: found[outcome] for outcome in Outcome}, found[None])

    @property
    def detected(self) -> int:
        return sum(number for outcome, number in self.counts.items() if outcome.detected)

    @property
    def gaps(self) -> int:
        return sum(self.counts[outcome] for outcome in UNDETECTED)

    @property
    def scored(self) -> int:
        return sum(self.counts.values()) - self.counts[Outcome.EQUIVALENT]

    @property
    def score(self) -> float | None:
        return 100 * self.detected / self.scored if self.scored else None


class Shard(NamedTuple):
    number: int
    """From 1."""
    of: int


@dataclass(frozen=True)
class Basis:
    """What a run's verdicts rest on."""

    inputs: Mapping[str, str] = field(default_factory=dict)
    """The digests of what the run read; see `evidence.fingerprints`."""
    pytest_args: tuple[str, ...] = ()
    seed: int | None = None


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
    pending: tuple[str, ...] = ()
    """The mutants that the run stopped short of."""
    out_of_date: int = 0
    """How many stored verdicts were left out because files have changed."""
    matrix: bool = False
    """Whether every test that can feel a mutant was run."""
    population: int | None = None
    """How many mutants a sample was drawn from."""
    shard: Shard | None = None
    missing_shards: tuple[str, ...] = ()
    """Those that a merge lacked, each as I/N."""
    plan: str = ""
    """A digest of the mutants that were chosen, before they were split into shards."""
    basis: Basis = field(default_factory=Basis)
    notes: tuple[str, ...] = ()
    seconds: float | None = None
    floor_seconds: float | None = None

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.entries)

    @cached_property
    def kills(self) -> dict[str, list[str]]:
        """The mutants that each test detects; whole only if `matrix` is set."""
        kills: dict[str, list[str]] = {test: [] for test in self.tests if test not in self.set_aside}
        for entry in self.entries:
            for test in entry.killers:
                kills.setdefault(test, []).append(entry.mutant.id)
        return kills


def in_reading_order(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    """By place in the source. A campaign's mutants follow, in the order given."""

    def place(entry: Entry) -> tuple[str, str, int]:
        campaign = entry.campaign
        return (campaign, "", 0) if campaign else ("", entry.mutant.path, entry.mutant.edits[0].start)

    return tuple(sorted(entries, key=place))


def origin_of(mutant: Mutant) -> str:
    """What a mutant comes from: its file, or its campaign's name and a slash."""
    return f"{mutant.id.partition('/')[0]}/" if mutant.operator == "named" else mutant.path


def ids_by_origin(mutants: Iterable[Mutant], origins: Iterable[str] = ()) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {origin: set() for origin in origins}
    for mutant in mutants:
        found.setdefault(origin_of(mutant), set()).add(mutant.id)
    return found
