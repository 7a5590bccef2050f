"""The lines that differ from a merge base, for `--since`."""

import os
import re
from pathlib import Path, PurePosixPath

from oracle_audit.evidence import git
from oracle_audit.mutation.mutant import Mutant

_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
# Spelled out, because the user's git configuration can change each of them.
_DIFF = ("diff", "--relative", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_BARE_HUNKS = ("--unified=0", "--inter-hunk-context=0", "--text", "--ignore-cr-at-eol")


class Changes:
    """From the merge base to `commit`, or else to the files as they are, new ones included."""

    def __init__(self, home: Path, since: str, commit: str | None) -> None:
        self._home = home
        if commit:
            self.base = git.run(home, "merge-base", commit, git.resolve(home, since)).decode().strip()
        else:
            self.base = git.merge_base(home, since)
        self._range = (self.base, commit) if commit else (self.base,)
        self._former_names: dict[str, str] = {}
        self._lines: dict[str, set[int]] = {}
        self._new: set[str] = set()
        self.files: set[str] = set()
        """Each path that was added, edited, renamed or deleted."""
        fields = iter(self._fields(*_DIFF, "--name-status", "-z", *self._range, "--"))
        for status in fields:
            before = next(fields)
            after = next(fields) if status[0] in "RC" else before
            self.files |= {before, after}
            self._former_names[after] = before
        if not commit:
            self._new = set(self._fields("ls-files", "-z", "--others", "--exclude-standard"))
            self.files |= self._new

    def touch(self, mutant: Mutant) -> bool:
        return any(self._touch_span(edit.path, edit.line, edit.end_line) for edit in mutant.edits)

    def _touch_span(self, path: str, first: int, last: int) -> bool:
        if path in self._new:
            return True
        if path in self._former_names:
            return not self._changed_lines(path).isdisjoint(range(first, last + 1))
        # Git reports a changed submodule, or a new repository inside this one, as one path.
        folders = (str(folder) for folder in PurePosixPath(path).parents)
        return any(folder in self.files or f"{folder}/" in self.files for folder in folders)

    def _changed_lines(self, path: str) -> set[int]:
        if path not in self._lines:
            names = (f":(literal){name}" for name in (self._former_names[path], path))
            patch = git.run(self._home, *_DIFF, *_BARE_HUNKS, *self._range, "--", *names)
            spans = ((int(first), int(size or 1)) for first, size in _HUNK.findall(patch))
            self._lines[path] = {line for first, size in spans for line in range(first, first + size)}
        return self._lines[path]

    def _fields(self, *arguments: str) -> list[str]:
        return os.fsdecode(git.run(self._home, *arguments)).split("\0")[:-1]
