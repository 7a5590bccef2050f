"""`audit`, run as a user would on a copy of a real project."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from benchmarks.corpus import Installed
from benchmarks.readings import digest
from benchmarks.stopwatch import Timing, timed
from benchmarks.yardstick import DETECTED

Row = Mapping[str, Any]
"""One mutant of `--json`."""
FIRST_VERDICT = " done, "
"""Part of the progress line, which first comes with the first verdict that took a test."""


@dataclass(frozen=True)
class Hunt:
    report: Mapping[str, Any]
    ended: Timing

    @property
    def mutants(self) -> list[Row]:
        return list(self.report["mutants"])

    @property
    def tested(self) -> list[Row]:
        """The mutants on which a test ran."""
        return [row for row in self.mutants if row["outcome"] in (*DETECTED, "survived")]

    @property
    def seconds(self) -> float:
        return self.ended.seconds


@dataclass(frozen=True)
class Checkout:
    """A disposable copy of a project."""

    installed: Installed
    root: Path

    @classmethod
    def make(cls, installed: Installed, scratch: Path) -> Checkout:
        return cls(installed, installed.copy(scratch / installed.release.name))

    def run(self, command: Sequence[str | Path], variables: Mapping[str, str] | None = None) -> Timing:
        environment = self.installed.environment(self.root) | dict(variables or {})
        return timed(command, self.root, environment, FIRST_VERDICT)

    def succeed(self, command: Sequence[str | Path]) -> Timing:
        ended = self.run(command)
        if ended.code:
            raise self._failure(command, ended)
        return ended

    def pytest(self, *arguments: str) -> Timing:
        installed = self.installed
        return self.succeed([installed.python, "-m", "pytest", *installed.release.pytest_args, *arguments])

    def listed(self, *arguments: str) -> list[Row]:
        output = self.root.with_name(f"{self.root.name}-list.json")
        self.succeed(self.installed.audit("list", "--json", output, *arguments))
        return list(json.loads(output.read_bytes())["mutants"])

    def hunt(self, *arguments: str, variables: Mapping[str, str] | None = None) -> Hunt:
        output = self.root.with_name(f"{self.root.name}-hunt.json")
        output.unlink(missing_ok=True)
        command = self.installed.mutate("--json", output, *arguments)
        ended = self.run(command, variables)
        if not output.exists():
            raise self._failure(command[:2], ended)
        return Hunt(json.loads(output.read_bytes()), ended)

    def _failure(self, command: Sequence[str | Path], ended: Timing) -> click.ClickException:
        words = " ".join(map(str, command))
        return click.ClickException(f"In {self.root.name}, {words} ended with {ended.code}:\n{ended.output}")


def only(mutants: Iterable[Row]) -> list[str]:
    return [f"--only={row['id']}" for row in mutants]


def shuffled(mutants: Iterable[Row], seed: int) -> list[Row]:
    """A seeded order that other mutants do not disturb, so that samples keep their readings."""
    return sorted(mutants, key=lambda row: digest(seed, row["diff"]))
