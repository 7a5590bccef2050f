"""Executable content: the files whose change voids evidence, with their git blob hashes."""

import os
import posixpath
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from oracle_audit.evidence import git
from oracle_audit.project import Project

AUDITS, REPORTS = RECORD_FOLDERS = ("audits", "reports")

Content = Mapping[str, str | None]
"""Blob hashes by path. None stands for a file that the run looked for, or made itself."""

_EXECUTABLE = re.compile(
    r"""
      \.(py|pyi|pyx|pxd|pth|toml|ini|cfg|conf|ya?ml|lock)$
    | (^|/)(Pipfile|\.python-version|\.coveragerc|\.env)$
    | (^|/)[^/]*(requirements|constraints)([^/]*|/[^/]+)\.(txt|in)$
    """,
    re.VERBOSE,
)
_CACHES = {"__pycache__", ".hypothesis", ".pytest_cache", ".audit", ".git"}


def is_executable(path: str) -> bool:
    """Whether the file counts even if no run opens it: Python, configuration and lock files."""
    return _EXECUTABLE.search(path) is not None


def at_commit(root: Path, commit: str) -> dict[str, str]:
    """Every file of the project, and those above it, where a monorepo keeps its lock file."""
    return git.committed_blobs(root, commit) | git.committed_blobs_above(root, commit)


def in_checkout(root: Path, also: Iterable[str] = ()) -> dict[str, str]:
    listed = git.working_files(root) + git.working_files_above(root)
    return git.working_blobs(root, [*filter(is_executable, listed), *also])


def differences(content: Content, blobs: Mapping[str, str]) -> list[str]:
    """The files that keep evidence about `content` from counting for `blobs`."""
    paths = {*content, *filter(is_executable, blobs)}
    return sorted(path for path in paths if content.get(path) != blobs.get(path))


class Watch:
    """Made before a run reads anything, to say afterwards what it ran on."""

    def __init__(self, project: Project, commit: str | None) -> None:
        self._project = project
        self._started = time.time()
        self._exported = project.root != project.home
        self._committed = at_commit(project.home, commit) if commit else {}
        self._before = self._committed if self._exported else in_checkout(project.home)

    def content(self, opened: Iterable[str]) -> tuple[Content, list[str]]:
        """The run's content, and the files that were edited while it ran."""
        root = self._project.root
        paths = {
            real for path in opened if _CACHES.isdisjoint(path.split("/")) for real in _route(root, path)
        }
        blobs = self._before if self._exported else in_checkout(root, paths)
        content = {path: blobs.get(path) for path in sorted({*paths, *filter(is_executable, blobs)})}
        if self._exported:
            return content, []
        edited = {path for path in differences(content, self._before) if is_executable(path)}
        # Git ignores these, or they hold data, so they were not hashed beforehand.
        unseen = {path for path in paths if path not in self._before}
        touched = {path for path in unseen & blobs.keys() if self._touched(root / path)}
        return content, sorted((edited - unseen) | touched)

    def _touched(self, path: Path) -> bool:
        return self._started < path.lstat().st_ctime <= time.time()

    def uncommitted(self, content: Content) -> list[str]:
        return differences(content, self._committed)


def _route(root: Path, path: str) -> Iterator[str]:
    """The paths by which git knows an opened file: the links on the way to it, and the file itself."""
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        step = root.joinpath(*parts[:depth])
        if step.is_symlink():
            yield posixpath.join(
                os.path.relpath(step.parent.resolve(), root.resolve()), step.name
            ).removeprefix("./")
    real = Path(os.path.realpath(root / path))
    if real.is_relative_to(root.resolve()) and not real.is_dir():
        yield real.relative_to(root.resolve()).as_posix()
