"""Source files, read as Python reads them."""

import io
import tokenize
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from oracle_audit.mutation.mutant import Edit, Mutant


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    """Decoded, without a BOM, and with its own line endings."""
    encoding: str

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
            content = (self.root / path).read_bytes()
            encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            self._read[path] = Source(path, content.decode(encoding), encoding)
        return self._read[path]

    def mutated(self, mutant: Mutant) -> dict[str, bytes]:
        """The content of each file that the mutant edits, as it would be saved."""
        edited = (self[path] for path in dict.fromkeys(edit.path for edit in mutant.edits))
        return {source.path: source.edited(mutant.edits).encode(source.encoding) for source in edited}
