"""What callers ask of the engine."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from oracle_audit.mutation.mutant import Mutant


@dataclass(frozen=True)
class Options:
    pytest_args: tuple[str, ...] = ()
    """The test selection and any other arguments, with paths from the project's root."""
    jobs: int | None = None
    seed: int | None = None
    """Hypothesis's seed, also given to the kit as AUDIT_SEED. With None, tests that fix none get 0."""
    _: KW_ONLY
    use_cache: bool = True
    confirm: bool = False
    """Run each verdict again in a fresh interpreter on the whole suite; a difference is an `ERROR`."""
    tolerate_red: bool = False
    """Set failing tests aside while they are at most 1 in 20, as a hunt does."""
    tolerate_any_red: bool = False
    """Set failing tests aside, however many."""
    overlay: Mapping[str, str] = field(default_factory=dict)
    """Files to add to every workspace."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Extra variables for the tests' processes."""


@dataclass(frozen=True, slots=True)
class Job:
    """A mutant, and when to stop testing it: by default, at the first failure."""

    mutant: Mutant
    must_run: tuple[str, ...] = ()
    """Tests that run even after a failure, each with a result. A seedless lane runs only if named here."""
    exhaustive: bool = False
    """Run every test that can feel the mutant."""
    rerun: bool = False
    """Ignore a cached verdict."""

    @property
    def wants_results(self) -> bool:
        return bool(self.must_run) or self.exhaustive


@dataclass(frozen=True, slots=True)
class Task:
    """A call of `module:function(lab, payload)` in a guarded fork of the collected suite.

    `lab` is a `worker.lab.Lab`. The payload, and what the function reports, are plain data.
    """

    entry: str
    payload: Any
    seconds: float
    """The CPU time allowed."""


@dataclass(frozen=True, slots=True)
class TaskResult:
    task: Task
    reports: tuple[Any, ...]
    """All that the function passed to `lab.report`, even if it was stopped later."""
    stopped: str = ""
    """Why the function did not return, if it did not."""
