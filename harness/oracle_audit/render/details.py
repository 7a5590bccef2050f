"""One mutant in full, as `audit show` prints it."""

import shlex
import textwrap
from collections.abc import Iterator
from pathlib import Path

from oracle_audit.evidence.results import Entry
from oracle_audit.evidence.store import Stored
from oracle_audit.explain.finding import details
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.render.terminal import diff_lines, location, outcome_word, wrapped
from oracle_audit.render.text import count, duration, paint, printable

_LABEL_WIDTH = 11


def of_stored(root: Path, stored: Stored) -> Iterator[str]:
    entry, verdict = stored.entry, stored.entry.verdict
    yield from _edit(root, entry.mutant, entry.diff)
    if stored.changed:
        yield paint(wrapped(out_of_date(stored)), "yellow")
        yield _field("Run again", _command("mutate --only", entry.mutant))
        yield ""
    yield f"{'Was' if stored.changed else 'Outcome':{_LABEL_WIDTH}}{outcome_word(entry.outcome)}"
    if entry.holds is not None:
        yield _field("Campaign", "as declared" if entry.holds else "not as declared")
    yield from _failure(root, entry)
    if verdict.route:
        ran = f"{count(verdict.tests_run, 'test')} in {duration(verdict.seconds)}"
        yield _field("Ran", f"{ran}, by the {verdict.route} route")
    if entry.accepted:
        yield _field("Accepted", f"{entry.accepted.disposition}: {entry.accepted.reason}")
    if entry.finding:
        yield _field("Finding", f"{entry.finding['finding']}: {entry.finding['summary']}")
        for detail in details(entry.finding):
            yield f"  {detail.label}:\n{textwrap.indent(printable(detail.text), '    ')}"
    elif not stored.changed:
        yield _field("Next", _command("explain" if entry.is_gap else "replay", entry.mutant))


def of_untested(root: Path, mutant: Mutant, diff: str) -> Iterator[str]:
    yield from _edit(root, mutant, diff)
    yield _field("Outcome", "not run yet")
    yield _field("Next", _command("mutate --only", mutant))


def out_of_date(stored: Stored) -> str:
    first, *others = stored.changed
    what = f"the set of test files in {first}" if first.endswith("/") else first
    more = f" and {count(len(others), 'other file')}" if others else ""
    return f"This verdict is out of date: {what}{more} changed after it was reached."


def _edit(root: Path, mutant: Mutant, diff: str) -> Iterator[str]:
    yield paint(printable(mutant.id), "bold")
    scope = f" in {mutant.scope}" if mutant.scope else ""
    yield f"{location(root, mutant.path, mutant.line)}{printable(scope)} ({printable(mutant.operator)})"
    yield ""
    yield from diff_lines(diff, context=True)
    yield ""


def _failure(root: Path, entry: Entry) -> Iterator[str]:
    verdict = entry.verdict
    if entry.killers:
        yield _field("Killed by", "\n".join(entry.killers))
    for result in verdict.results:
        path, _, line = result.location.rpartition(":")
        if result.test == verdict.killed_by and line.isdecimal():
            yield _field("At", location(root, path, int(line)))
    if verdict.reason:
        yield _field("Reason", verdict.reason)
    if entry.input:
        yield _field("Input", entry.input)


def _field(label: str, text: str) -> str:
    return f"{label:{_LABEL_WIDTH}}" + printable(text).rstrip().replace("\n", "\n" + " " * _LABEL_WIDTH)


def _command(verb: str, mutant: Mutant) -> str:
    return f"audit {verb} {shlex.quote(mutant.id)}"
