"""Source files, read as Python reads them."""

import io
import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from oracle_audit.errors import UsageError
from oracle_audit.mutation.mutant import Edit, Mutant

MAX_BYTES = 2_000_000

# Not `str.splitlines`: Python's lines do not end at a form feed or a Unicode separator.
LINE_END = re.compile(r"\r\n?|\n")


class SourceError(UsageError):
    """A file that cannot be read, decoded or parsed."""


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    """Decoded, without a BOM, and with its own line endings."""
    encoding: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    @cached_property
    def has_lone_returns(self) -> bool:
        """If so, Python counts lines that git does not."""
        return self.text.count("\r") != self.text.count("\r\n")

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column, both from 1. Columns count characters."""
        line = self.line(offset)
        return line, offset - self.line_starts[line - 1] + 1

    def edit(self, start: int, end: int, replacement: str) -> Edit:
        return Edit(self.path, start, end, replacement, self.line(start), self.line(max(start, end - 1)))

    def edited(self, edits: Iterable[Edit]) -> str:
        text = self.text
        for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
            if edit.path == self.path:
                text = text[: edit.start] + edit.replacement + text[edit.end :]
        return text


class Sources:
    """A project's source files. Each is read once, so a run sees one version of it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._read: dict[str, Source] = {}

    def __getitem__(self, path: str) -> Source:
        if path not in self._read:
            self._read[path] = self._load(path)
        return self._read[path]

    def _load(self, path: str) -> Source:
        try:
            with (self.root / path).open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise SourceError(f"Cannot read {path}: {error.strerror}.") from None
        if len(content) > MAX_BYTES:
            raise SourceError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Split it, or exclude it.")
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            return Source(path, content.decode(encoding), encoding)
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise SourceError(
                f"Cannot decode {path}: {error}. Save it as UTF-8, or name its encoding in a coding line."
            ) from None

    def mutated(self, mutant: Mutant) -> dict[str, bytes]:
        """The content of each file that the mutant edits, as it would be saved."""
        edited = (self[path] for path in dict.fromkeys(edit.path for edit in mutant.edits))
        return {source.path: source.edited(mutant.edits).encode(source.encoding) for source in edited}
