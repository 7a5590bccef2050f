"""Generated mutants for many files, kept by file hash so that a warm run parses nothing."""

import contextlib
import hashlib
import importlib.util
import json
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from oracle_audit.files import write_atomically
from oracle_audit.mutation.mutant import Edit, Mutant
from oracle_audit.mutation.source import Source, SourceError, Sources
from oracle_audit.settings import Settings
lazy from oracle_audit.mutation.mutator import mutate  # Brings LibCST.

_FileMutants = tuple[list[Mutant], Mapping[str, int]]


@dataclass(frozen=True)
class Generated:
    mutants: tuple[Mutant, ...]
    skipped: Mapping[str, int]
    """A count for each reason; `skips.describe` puts a reason into words."""
    unreadable: Mapping[str, str]
    """A message for each file that could not be mutated. Any makes a run incomplete."""


def generate(files: Iterable[str], sources: Sources, settings: Settings, state_dir: Path | None) -> Generated:
    mutants: list[Mutant] = []
    skipped: Counter[str] = Counter()
    unreadable = {}
    for path in files:
        try:
            found, left_out = _file_mutants(sources[path], settings, state_dir)
        except SourceError as error:
            unreadable[path] = str(error)
        else:
            mutants += found
            skipped.update(left_out)
    return Generated(tuple(mutants), dict(skipped.most_common()), unreadable)


def is_kept(source: Source, settings: Settings, state_dir: Path) -> bool:
    """Whether `generate` is likely to find this file's mutants stored."""
    with contextlib.suppress(OSError), _place(source, state_dir).open("rb") as file:
        return file.readline().strip() == _key(source, settings).encode()
    return False


def _file_mutants(source: Source, settings: Settings, state_dir: Path | None) -> _FileMutants:
    key, file = _key(source, settings), state_dir and _place(source, state_dir)
    if file and (kept := _load(file, key, source.path)):
        return kept
    result = mutate(source, settings)
    if file:
        _store(file, key, result)
    return result


def _key(source: Source, settings: Settings) -> str:
    """The first line of a stored file. It covers this package's code, and so the layout of the rest."""
    choices = (
        settings.exclude_operators,
        settings.exclude_calls,
        settings.exclude_lines,
        settings.include_noise,
    )
    return _digest(repr((_generator(), choices, source.path, source.encoding)) + source.text)


def _place(source: Source, state_dir: Path) -> Path:
    return state_dir / "mutants" / _digest(source.path)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


@cache
def _generator() -> str:
    """Changes when anything that makes mutants does: Python, mutmut's catalogue, or this package."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    if (mutmut := importlib.util.find_spec("mutmut")) and mutmut.origin:
        files += Path(mutmut.origin).parent.glob("mutation/mutators.py")
    return sys.version + hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _load(file: Path, key: str, path: str) -> _FileMutants | None:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        head, _, body = file.read_text().partition("\n")
        if head == key:
            kept = json.loads(body)
            mutants = [
                Mutant(mutant_id, sys.intern(operator), sys.intern(scope), (Edit(path, *edit),))
                for mutant_id, operator, scope, *edit in kept["mutants"]
            ]
            return mutants, dict(kept["skipped"])
    return None


def _store(file: Path, key: str, result: _FileMutants) -> None:
    mutants, skipped = result
    rows = [
        (
            mutant.id,
            mutant.operator,
            mutant.scope,
            edit.start,
            edit.end,
            edit.replacement,
            edit.line,
            edit.end_line,
        )
        for mutant in mutants
        for edit in mutant.edits
    ]
    # A read-only or full disk only costs the next run some time.
    with contextlib.suppress(OSError):
        write_atomically(file, f"{key}\n{json.dumps({'mutants': rows, 'skipped': skipped})}")
