"""pytest's arguments as the user typed them, made to mean the same from the project's root."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle_audit.evidence.fingerprints import is_test_file
from oracle_audit.settings import Settings

_TAKE_TEXT = ("-k", "-m", "-p", "-o", "-W", "--deselect")
_TAKE_PATH = ("-c", "--config-file", "--rootdir", "--confcutdir", "--ignore", "--ignore-glob")


def from_root(root: Path, cwd: Path, arguments: Sequence[str]) -> tuple[str, ...]:
    def moved(argument: str) -> str:
        name, separator, rest = argument.partition("::")
        return f"{relative(root, cwd / name)}{separator}{rest}"

    rebased = []
    for previous, argument in _with_previous(arguments):
        option, equals, value = argument.partition("=")
        if equals and option in _TAKE_PATH:
            rebased.append(f"{option}={moved(value)}")
        elif previous in _TAKE_PATH or _selects(cwd, previous, argument):
            rebased.append(moved(argument))
        else:
            rebased.append(argument)
    return tuple(rebased)


def relative(root: Path, path: Path) -> Path:
    """From the root if it lies inside, so that it names the same file in a copy of the project."""
    for spelling in (Path(os.path.abspath(path)), path.resolve()):
        if spelling.is_relative_to(root):
            return spelling.relative_to(root)
    return Path(os.path.abspath(path))


def hunt_arguments(root: Path, folder: Path, given: Sequence[str], settings: Settings) -> tuple[str, ...]:
    """Tests named on the command line replace the default selection. Options alone are added to it."""
    if any(_selects(root, previous, argument) for previous, argument in _with_previous(given)):
        return tuple(given)
    # In a subfolder, pytest runs that folder's tests alone.
    if (
        not settings.tests
        and folder.parts
        and any(is_test_file(p.name) for p in (root / folder).rglob("*.py"))
    ):
        return (str(folder), *given)
    return (*settings.tests, *given)


def _with_previous(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    return zip(("", *arguments), arguments, strict=False)


def _selects(cwd: Path, previous: str, argument: str) -> bool:
    if not argument or argument.startswith("-") or previous in _TAKE_TEXT + _TAKE_PATH:
        return False
    return os.path.exists(cwd / argument.partition("::")[0])
