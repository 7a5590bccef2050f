"""Mutants as a terminal shows them."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from oracle_audit.engine.verdict import Outcome
from oracle_audit.evidence.results import Entry
from oracle_audit.render.text import Style, alike_at_start, count, is_terminal, paint, printable

_SHORT_DIFF_LINES = 4
"""For each of the removed and the added side."""
_PIPED_WIDTH = 160
_SIGNS: dict[str, Style] = {"-": "red", "+": "green", "@": "cyan"}


def show(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{line}\n" for line in lines))


def width() -> int:
    return max(30, shutil.get_terminal_size().columns) if is_terminal(sys.stdout) else _PIPED_WIDTH


def wrapped(text: str, indent: str = "") -> str:
    """Prose, folded between words on a terminal. A pipe gets whole lines, for `grep`."""
    text = printable(text)
    if not is_terminal(sys.stdout):
        return textwrap.indent(text, indent)
    wrapper = textwrap.TextWrapper(
        width(), indent, indent + "  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(line) for line in text.split("\n"))


def location(root: Path, path: str, line: int) -> str:
    """From the current folder, which is what terminals and editors resolve a click against."""
    return printable(f"{os.path.relpath(root / path)}:{line}")


def outcome_word(outcome: Outcome) -> str:
    if outcome.detected or outcome is Outcome.EQUIVALENT:
        return paint(outcome, "green")
    return paint(outcome, "yellow" if outcome is Outcome.UNREACHED else "red")


def diff_lines(diff: str, context: bool = False) -> list[str]:
    """The whole diff, or without `context` the changed lines alone, cut to fit."""
    lines = printable(diff).removesuffix("\n").split("\n")
    if context:
        return [paint(line, _SIGNS[line[0]]) if line[:1] in _SIGNS else line for line in lines]
    changed = [line for line in lines[2:] if line[:1] in ("-", "+")]
    texts = textwrap.dedent("\n".join(line[1:].expandtabs(4) for line in changed)).split("\n")
    sides = {
        sign: [text for line, text in zip(changed, texts, strict=False) if line[0] == sign] for sign in "-+"
    }
    room = width() - 8
    alike = alike_at_start(*(side[0] if side else "" for side in sides.values()))
    short = []
    for sign, side in sides.items():
        for number, text in enumerate(side[:_SHORT_DIFF_LINES]):
            short.append(paint(f"{sign} {_window(text, 0 if number else alike, room)}", _SIGNS[sign]))
        if len(side) > _SHORT_DIFF_LINES:
            short.append(paint(f"{sign} ({count(len(side) - _SHORT_DIFF_LINES, 'more line')})", "dim"))
    return short


def _window(text: str, focus: int, room: int) -> str:
    """At most `room` characters, among them those from `focus` on."""
    if focus > room * 2 // 3:
        text = "..." + text[focus - room // 3 :]
    return text if len(text) <= room else text[: room - 3] + "..."


def grouped(root: Path, entries: Iterable[Entry]) -> Iterator[str]:
    """Each mutant with its short diff, by file and function."""
    for path, in_file in groupby(entries, key=lambda entry: entry.mutant.path):
        yield paint(printable(path), "bold")
        scopes: dict[str, list[Entry]] = {}
        for entry in in_file:
            scopes.setdefault(entry.mutant.scope, []).append(entry)
        for scope, in_scope in scopes.items():
            yield "  " + paint(printable(scope or "(module level)"), "cyan")
            for entry in in_scope:
                place = location(root, path, entry.mutant.line)
                name = paint(printable(entry.mutant.id), "dim")
                yield f"    {place}  {outcome_word(entry.outcome)}  {name}"
                yield from (f"      {line}" for line in diff_lines(entry.diff))
                if entry.finding:
                    yield wrapped(entry.finding["summary"], "      ")
        yield ""


def cut_list(heading: str, items: Sequence[str], limit: int, rest: str) -> Iterator[str]:
    """Nothing if there are no items. `rest` says where those past the limit are."""
    if items:
        yield paint(wrapped(heading), "bold")
        yield from (wrapped(item, "  ") for item in items[:limit])
        if len(items) > limit:
            yield wrapped(f"... and {len(items) - limit:,} more: {rest}", "  ")
        yield ""
