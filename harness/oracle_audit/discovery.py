"""Which files to mutate: those that the command line or the settings name, or else the project's own."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from oracle_audit.errors import UsageError
from oracle_audit.layout import Layout
from oracle_audit.settings import Settings
from oracle_audit.tables import did_you_mean


@dataclass(frozen=True)
class Discovered:
    files: tuple[str, ...]
    """From the project's root, sorted."""
    excluded: tuple[str, ...]
    """Source that the settings leave out."""


def source_files(
    root: Path, settings: Settings, paths: Sequence[Path] = (), folder: Path = Path()
) -> Discovered:
    """The source in `paths`, or else in the settings' paths, or else in the whole project.

    Without `paths`, it is narrowed to the `folder` in which the user stands, if that holds any.
    """
    layout = Layout(root.resolve(), settings.tests)
    named: set[str] = set()
    found: set[str] = set()
    for path in paths or [path for pattern in settings.paths for path in _expanded(root, pattern)]:
        relative = _inside(layout.root, path)
        if (layout.root / relative).is_dir():
            found.update(layout.source_in(relative))
        else:
            # A file named on the command line is wanted, whatever the settings say.
            (named if paths else found).add(relative)
    if not paths and not settings.paths:
        found.update(layout.source_in("."))
    excluded = {file for file in found - named if _is_excluded(file, settings)}
    if files := named | (found - excluded):
        near = () if paths else [file for file in files if (root / file).is_relative_to(root / folder)]
        return Discovered(tuple(sorted(near or files)), tuple(sorted(excluded)))
    if excluded:
        keys = " and ".join(
            f"{key} = {list(patterns)}" for key in ("only", "exclude") if (patterns := getattr(settings, key))
        )
        raise UsageError(f"Nothing to mutate: every source file is left out by {keys}. Change the patterns.")
    where = ", ".join(map(str, paths or settings.paths)) or root
    raise UsageError(
        f"Nothing to mutate: no Python source, other than tests and tooling, was found in {where}. "
        "Name the files: audit mutate PATH."
    )


def _expanded(root: Path, pattern: str) -> list[Path]:
    if os.path.exists(root / pattern):
        return [Path(pattern)]
    matches = [root / match for match in glob.glob(pattern, root_dir=root, recursive=True)]
    if matches := [match for match in matches if match.suffix == ".py" or match.is_dir()]:
        return matches
    raise UsageError(f'The settings name "{pattern}" as source, but {root} has no such path. Correct them.')


def _inside(root: Path, path: Path) -> str:
    real = Path(os.path.realpath(root / path))
    shown = real.relative_to(root) if real.is_relative_to(root) else path
    if not os.path.exists(real):
        siblings = os.listdir(real.parent) if os.path.isdir(real.parent) else []
        raise UsageError(f"{shown} does not exist.{did_you_mean(real.name, siblings) or ' Check the path.'}")
    if not real.is_relative_to(root):
        raise UsageError(f"{shown} is outside the project, {root}. Run audit from that file's own project.")
    if not real.is_dir() and not _is_python(real):
        raise UsageError(f"{shown} is not Python source. Name a .py file or a folder.")
    return real.relative_to(root).as_posix()


def _is_python(file: Path) -> bool:
    if not file.is_file() or file.suffix:
        return file.is_file() and file.suffix.lower() in (".py", ".pyw")
    with file.open("rb") as script:
        return b"python" in script.readline(200)


def _is_excluded(file: str, settings: Settings) -> bool:
    def covers(pattern: str) -> bool:
        pattern = PurePosixPath(pattern).as_posix()
        # `*` crosses folders, as it does for mutmut, and `**/` may stand for none.
        forms = {pattern, pattern.replace("**/", "")} | ({f"*/{pattern}"} if "/" not in pattern else set())
        return any(fnmatchcase(file, form) or fnmatchcase(file, f"{form}/*") for form in forms)

    return any(map(covers, settings.exclude)) or (bool(settings.only) and not any(map(covers, settings.only)))
