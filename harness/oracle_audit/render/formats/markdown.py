"""A comment for a pull request, or a job's summary."""

from collections.abc import Iterator, Sequence

from oracle_audit.evidence.results import Entry
from oracle_audit.render import escape
from oracle_audit.render.formats.report import LINE_LENGTH, Problem, Report, facts_of
from oracle_audit.render.text import count
from oracle_audit.render.words import clipped

MAX_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters. The rest is for the line on what was cut."""
SHOWN_MUTANTS = 50
SHOWN_ITEMS = 10


def render(report: Report) -> str:
    overview = "\n".join(f"- {escape.text(line)}" for line in report.overview)
    lists = {"Tests that kill none of these mutants": report.idle_tests, **report.caveats}
    head = ["## Mutation testing", overview]
    tail = [_list(heading, items) for heading, items in lists.items() if items]
    room = MAX_BYTES - sum(map(_size, head + tail))
    shown = []
    for problem, entry in report.problems[:SHOWN_MUTANTS]:
        block = "\n\n".join(_mutant(report, problem, entry))
        room -= _size(block)
        if room < 0:
            break
        shown.append(block)
    if rest := len(report.problems) - len(shown):
        shown.append(f"{count(rest, 'more mutant')} to look at: `audit report --format html` has them all.")
    return "\n\n".join([*head, *shown, *tail]) + "\n"


def _size(block: str) -> int:
    return len(block.encode(errors="backslashreplace")) + 2


def _mutant(report: Report, problem: Problem, entry: Entry) -> Iterator[str]:
    # All that users wrote is set as code, where GitHub makes no link of a URL, an @name or a #number.
    mutant = entry.mutant
    place = escape.code(f"{report.from_repository(mutant.path)}:{mutant.line}")
    yield f"### {place} {problem.replace('-', ' ')}: {escape.code(mutant.id)}"
    yield escape.fenced(report.change(entry), "diff")
    for label, text in facts_of(entry):
        shown = f"\n\n{escape.fenced(text)}" if "\n" in text else f" {escape.code(text)}"
        yield f"{escape.text(label)}:{shown}"


def _list(heading: str, items: Sequence[str]) -> str:
    lines = [f"- {escape.code(clipped(item, LINE_LENGTH))}" for item in items[:SHOWN_ITEMS]]
    if rest := items[SHOWN_ITEMS:]:
        lines.append(f"- and {len(rest):,} more")
    return "\n".join([f"### {heading}", "", *lines])
