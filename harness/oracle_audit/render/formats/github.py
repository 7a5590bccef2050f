"""Annotations, as GitHub Actions reads them from a step's output."""

from collections.abc import Sequence

from oracle_audit.evidence.results import Entry
from oracle_audit.render.formats.report import Problem, Report
from oracle_audit.render.text import count, printable
from oracle_audit.render.words import clipped

# GitHub drops what a step writes beyond these.
PER_LEVEL = 10
MESSAGE_LENGTH = 4096

_MUTANTS_PER_LINE = 5
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})

Problems = Sequence[tuple[Problem, Entry]]


def render(report: Report) -> str:
    commands, left_out = [], 0
    for level, gaps in (("error", False), ("warning", True)):
        lines = _by_line([one for one in report.problems if one[0].is_gap == gaps])
        commands += [_annotation(report, level, problems) for problems in lines[:PER_LEVEL]]
        left_out += sum(map(len, lines[PER_LEVEL:]))
    overview = report.overview
    if left_out:
        overview.append(f"Not annotated, since GitHub shows {PER_LEVEL} a step: {count(left_out, 'mutant')}.")
    return "".join([*commands, _command("notice", "\n".join(overview), title="Mutation testing")])


def _by_line(problems: Problems) -> list[Problems]:
    """One annotation for each line makes the few that are allowed go further."""
    lines: dict[tuple[str, int], list[tuple[Problem, Entry]]] = {}
    for problem, entry in problems:
        lines.setdefault((entry.mutant.path, entry.mutant.line), []).append((problem, entry))
    return list(lines.values())


def _annotation(report: Report, level: str, problems: Problems) -> str:
    first, entry = problems[0]
    messages = [report.message(*one) for one in problems[:_MUTANTS_PER_LINE]]
    if rest := problems[_MUTANTS_PER_LINE:]:
        messages.append(f"And {len(rest):,} more on this line.")
    return _command(
        level,
        "\n\n".join(messages),
        file=report.from_repository(entry.mutant.path),
        line=str(entry.mutant.line),
        title=f"{count(len(problems), 'mutant')} {'undetected' if first.is_gap else 'to look at'}",
    )


def _command(level: str, message: str, **properties: str) -> str:
    named = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in properties.items())
    text = printable(message).encode(errors="backslashreplace").decode()
    return f"::{level} {named}::{clipped(text, MESSAGE_LENGTH).translate(_IN_MESSAGE)}\n"
