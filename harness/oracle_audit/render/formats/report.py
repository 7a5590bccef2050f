"""What every format says about a run, in plain text."""

from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import click

from oracle_audit.engine.verdict import Outcome
from oracle_audit.evidence import git
from oracle_audit.evidence.results import Entry, Results
from oracle_audit.explain.finding import details, rank
from oracle_audit.mutation.diff import readable_diff
from oracle_audit.mutation.skips import describe
from oracle_audit.mutation.source import Source, Sources
from oracle_audit.render import summary
from oracle_audit.render.text import alike_at_start, count
from oracle_audit.render.words import clipped

TOOL = "oracle-audit"
LINES_PER_SIDE = 8
LINE_LENGTH = 240
TEXT_LENGTH = 2000


class Problem(StrEnum):
    """Why a mutant needs someone's attention."""

    ERROR = "error"
    NOT_AS_DECLARED = "not-as-declared"
    SURVIVED = "survived"
    UNREACHED = "unreached"

    @property
    def is_gap(self) -> bool:
        return self in (Problem.SURVIVED, Problem.UNREACHED)


MEANINGS = {
    Problem.ERROR: "This change got no verdict",
    Problem.NOT_AS_DECLARED: "This change did not die as its campaign declares",
    Problem.SURVIVED: "Every test passes with this change",
    Problem.UNREACHED: "No test runs this change",
}


def problem_of(entry: Entry) -> Problem | None:
    if entry.outcome is Outcome.ERROR:
        return Problem.ERROR
    if entry.campaign:
        return None if entry.holds else Problem.NOT_AS_DECLARED
    return Problem(entry.outcome.value) if entry.is_gap else None


class Report:
    def __init__(self, results: Results, root: Path) -> None:
        self.results = results
        self.root = root
        self.sources = Sources(root)

    @cached_property
    def problems(self) -> list[tuple[Problem, Entry]]:
        """Errors and campaigns first, then the surest gaps."""
        order = list(Problem)
        found = [(problem, entry) for entry in self.results.entries if (problem := problem_of(entry))]
        return sorted(found, key=lambda one: (one[0].is_gap, rank(one[1].finding), order.index(one[0])))

    @cached_property
    def _folder(self) -> str:
        return git.prefix(self.root)

    def from_repository(self, path: str) -> str:
        return self._folder + path

    @property
    def overview(self) -> list[str]:
        """The terminal's counts and score, a sentence each."""
        results = self.results
        lines = [*summary.counts(results), *([] if results.complete else summary.incompleteness(results))]
        if results.out_of_date:
            lines.append(f"Left out as out of date: {count(results.out_of_date, 'verdict')}")
        return [" ".join(click.unstyle(line).split()).removesuffix(".") + "." for line in lines]

    @property
    def idle_tests(self) -> list[str]:
        """The tests that kill nothing, which only a `--matrix` run can tell."""
        return [test for test, kills in self.results.kills.items() if not kills and self.results.matrix]

    @property
    def caveats(self) -> dict[str, list[str]]:
        """What the score leaves out, under headings."""
        results = self.results
        lists = {
            "Tests set aside, which kill nothing": [f"{t}: {why}" for t, why in results.set_aside.items()],
            "Files that could not be mutated": [f"{path}: {why}" for path, why in results.unparsed.items()],
            "Mutants skipped": [f"{n:,} {describe(reason)}" for reason, n in results.skipped.items()],
            "Notes": list(results.notes),
        }
        return {
            heading: [clipped(item.strip().partition("\n")[0], LINE_LENGTH) for item in items]
            for heading, items in lists.items()
            if items
        }

    def change(self, entry: Entry) -> str:
        """The removed and the added lines, cut to a size that suits a comment."""
        lines = readable_diff(entry.mutant, self.sources, context=0).split("\n")[2:-1]
        runs = [(sign, [line[1:] for line in run]) for sign, run in groupby(lines, key=itemgetter(0))]
        firsts = [texts[0] for sign, texts in runs if sign in "-+"]
        # A long line must show the place where it changes.
        skip = alike_at_start(*firsts[:2]) - LINE_LENGTH // 3 if firsts[1:] else 0
        shown = []
        for sign, texts in runs:
            if skip > 0 and len(texts[0]) >= LINE_LENGTH:
                texts[0] = f"...{texts[0][skip:]}"
            if texts[LINES_PER_SIDE:]:
                texts[LINES_PER_SIDE:] = ["..."]
            shown += [clipped(sign + text, LINE_LENGTH) for text in texts if sign != "@"]
        return "\n".join(shown)

    def message(self, problem: Problem, entry: Entry) -> str:
        facts = (f"{label}:{_break(text)}{text}" for label, text in facts_of(entry))
        return "\n".join([f"{MEANINGS[problem]} ({entry.mutant.id}):", self.change(entry), *facts])


def facts_of(entry: Entry) -> Iterator[tuple[str, str]]:
    """What is known about a mutant besides its change, with labels."""
    facts = [("Outcome", entry.outcome.value if entry.campaign else "")]
    if entry.accepted:
        facts.append((f"Accepted as {entry.accepted.disposition}", entry.accepted.reason))
    facts += [("Killed by", entry.verdict.killed_by or ""), ("Reason", entry.verdict.reason)]
    facts.append(("Failing input", entry.input))
    if entry.finding:
        facts.append((f"Finding ({entry.finding['finding']})", entry.finding["summary"]))
        facts += [(detail.label, detail.text) for detail in details(entry.finding)]
    return ((label, clipped(text.rstrip(), TEXT_LENGTH)) for label, text in facts if text)


def _break(text: str) -> str:
    return "\n" if "\n" in text else " "


def position(source: Source, offset: int) -> tuple[int, int]:
    """The line and the column, from 1. Columns count UTF-16 units, as JavaScript and SARIF do."""
    line, column = source.position(offset)
    if source.text.isascii():
        return line, column
    return line, len(source.text[offset - column + 1 : offset].encode("utf-16-le", "surrogatepass")) // 2 + 1
