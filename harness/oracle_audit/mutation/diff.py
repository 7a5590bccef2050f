"""A mutant as a unified diff. The work is in proportion to the edits, not to the file."""

import difflib
import operator
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from oracle_audit.mutation.mutant import Edit, Mutant
from oracle_audit.mutation.source import Source, Sources

# Git's lines end at a line feed and nowhere else.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NEEDS_QUOTING = re.compile(r'[\x00-\x1f"\\\x7f]')
_BOM = "\ufeff"


def diff(mutant: Mutant, sources: Sources) -> str:
    """A patch for `git apply` at the project's root, once `patch_bytes` has encoded it.

    A patch must hold the file's own bytes. Those that are not UTF-8 are carried as lone surrogates.
    """
    parts = []
    for source, edits in _by_file(mutant, sources):
        has_bom = source.encoding == "utf-8-sig"
        body = "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in _hunks(source, edits, 3, _BOM if has_bom else "")
        )
        content = os.fsencode(_header(source.path)) + body.encode("utf-8" if has_bom else source.encoding)
        parts.append(content.decode("utf-8", "surrogateescape"))
    return "".join(parts)


def patch_bytes(patch: str) -> bytes:
    return patch.encode("utf-8", "surrogateescape")


def readable_diff(mutant: Mutant, sources: Sources, context: int = 3) -> str:
    """The diff for people to read: real characters and plain line ends, whatever the file has."""
    return "".join(
        _header(source.path) + "".join(line.rstrip("\r\n") + "\n" for line in _hunks(source, edits, context))
        for source, edits in _by_file(mutant, sources)
    )


def _by_file(mutant: Mutant, sources: Sources) -> Iterator[tuple[Source, list[Edit]]]:
    for path in dict.fromkeys(edit.path for edit in mutant.edits):
        edits = [edit for edit in mutant.edits if edit.path == path]
        yield sources[path], sorted(edits, key=lambda edit: edit.start)


def _header(path: str) -> str:
    escaped = _NEEDS_QUOTING.sub(lambda match: f"\\{ord(match[0]):03o}", path)
    if escaped != path:
        return f'--- "a/{escaped}"\n+++ "b/{escaped}"\n'
    end = "\t" if " " in path else ""
    return f"--- a/{path}{end}\n+++ b/{path}{end}\n"


@dataclass
class _Window:
    """Whole lines around edits that lie close together."""

    start: int
    end: int
    edits: list[Edit]


def _windows(text: str, edits: list[Edit], context: int) -> list[_Window]:
    windows: list[_Window] = []
    for edit in edits:
        start, end = text.rfind("\n", 0, edit.start) + 1, edit.end
        for _ in range(context):
            start = text.rfind("\n", 0, max(start - 1, 0)) + 1
        for _ in range(context + 1):
            end = text.find("\n", end) + 1 or len(text)
        if windows and start <= windows[-1].end:
            windows[-1].end = end
            windows[-1].edits.append(edit)
        else:
            windows.append(_Window(start, end, [edit]))
    return windows


def _hunks(source: Source, edits: list[Edit], context: int, bom: str = "") -> Iterator[str]:
    text, growth = source.text, 0
    for window in _windows(text, edits, context):
        before = after = text[window.start : window.end]
        for edit in reversed(window.edits):
            after = after[: edit.start - window.start] + edit.replacement + after[edit.end - window.start :]
        lead = "" if window.start else bom
        old, new = _LINE.findall(lead + before), _LINE.findall(lead + after)
        if old == new:
            continue
        first = (
            text.count("\n", 0, window.start) + 1 if source.has_lone_returns else source.line(window.start)
        )
        yield f"@@ -{first},{len(old)} +{first + growth - (not new)},{len(new)} @@\n"
        yield from _marked(old, new, len(window.edits) > 1)
        growth += len(new) - len(old)


def _common_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, old, new, strict=False)))


def _marked(old: list[str], new: list[str], several_edits: bool) -> Iterator[str]:
    """Each line with its sign. The unchanged lines at both ends stay there, since git anchors on them."""
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    yield from (f" {line}" for line in old[:head])
    shared = difflib.SequenceMatcher(None, removed, added).get_matching_blocks()[:-1] if several_edits else []
    old_at = new_at = 0
    for old_start, new_start, size in [*shared, (len(removed), len(added), 0)]:
        yield from (f"-{line}" for line in removed[old_at:old_start])
        yield from (f"+{line}" for line in added[new_at:new_start])
        old_at, new_at = old_start + size, new_start + size
        yield from (f" {line}" for line in removed[old_start:old_at])
    yield from (f" {line}" for line in old[len(old) - tail :])
