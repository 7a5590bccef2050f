"""Disposable copies of the project."""

import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

from oracle_audit.project import Project

LEFT_OUT = frozenset({".audit", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"})
LINKED = frozenset({".git", ".hg", ".tox", ".nox", "node_modules"})
MAX_LINKED_SIBLINGS = 1000
# Before 9.2, pytest's cached test modules keep the path that they were compiled at.
UNMOVABLE_BYTECODE = re.compile(r"-pytest-(?:[0-8]\.|9\.[01]\.)")
FIRST_MUTANT_MTIME = 1_000_000_000

Signature = tuple[int, int, int]


def repository_of(root: Path) -> Path:
    return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)


class Snapshot:
    """The project as the run found it, so that its user can go on editing."""

    def __init__(self, project: Project, folder: Path, overlay: Mapping[str, str]) -> None:
        real = project.root.resolve()
        # Tests reach for `../data`, so what lies around the project is linked in.
        repository = repository_of(real)
        self._top = repository if repository != real else real.parent
        self.below_top = real.relative_to(self._top)
        self._real, self._runs = real, folder.parent
        self.root = folder
        self._copy(str(real), str(folder))
        for name, text in overlay.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")

    def _copy(self, source: str, target: str) -> None:
        os.mkdir(target)
        for entry in _entries(source):
            copy = f"{target}/{entry.name}"
            if entry.name in LEFT_OUT or entry.path == str(self._runs):
                continue
            if entry.is_symlink():
                os.symlink(self._link_target(entry.path), copy)
            elif entry.name in LINKED or _is_environment(entry):
                os.symlink(entry.path, copy)
            elif entry.is_dir():
                self._copy(entry.path, copy)
            elif entry.is_file() and not UNMOVABLE_BYTECODE.search(entry.name):
                with suppress(
                    FileNotFoundError, PermissionError
                ):  # Just removed, or unreadable to tests too.
                    shutil.copy2(entry.path, copy)

    def _link_target(self, link: str) -> str:
        target = Path(os.path.realpath(link))
        return (
            os.path.relpath(target, os.path.dirname(link))
            if target.is_relative_to(self._real)
            else str(target)
        )

    def copy_to(self, mirror: Path) -> Path:
        real, copy = self._top, mirror
        for name in self.below_top.parts:
            copy.mkdir()
            for entry in islice(_entries(str(real)), MAX_LINKED_SIBLINGS):
                if entry.name != name and not self._runs.is_relative_to(entry.path):
                    os.symlink(entry.path, copy / entry.name)
            real, copy = real / name, copy / name
        shutil.copytree(self.root, copy, symlinks=True)
        return copy


class Workspace:
    """One worker's copy and temp folder, which can be put back as they were."""

    def __init__(self, snapshot: Snapshot, folder: Path) -> None:
        self._snapshot = snapshot
        self.mirror, self.temp = folder / "m", folder / "t"
        self.root = snapshot.copy_to(self.mirror)
        self.temp.mkdir()
        self._pristine = {**dict(_scan(str(self.mirror))), **dict(_scan(str(self.temp)))}
        self._links = {
            path: os.readlink(path) for path, (mode, *_) in self._pristine.items() if stat.S_ISLNK(mode)
        }
        self._expected = self._pristine
        self._kept: dict[str, bytes] = {}
        self._edited: set[str] = set()
        self._mtimes = count(FIRST_MUTANT_MTIME)

    def show(self, files: Mapping[str, bytes]) -> None:
        """Makes these the only edited files."""
        for name in self._edited - files.keys():
            path = os.path.realpath(self.root / name)
            self._rebuild(path, self._expected[path])
        self._edited = set(files)
        for name, content in files.items():
            path = f"{self.root}/{name}"
            _overwrite(path, content)
            # A time of its own, since cached bytecode is trusted by size and whole seconds.
            mtime = next(self._mtimes)
            os.utime(path, (mtime, mtime))

    def checkpoint(self) -> None:
        """From now on, `restore` keeps what collection has made."""
        self._expected = {**dict(_scan(str(self.mirror))), **dict(_scan(str(self.temp)))}
        for path, signature in self._expected.items():
            if stat.S_ISLNK(signature[0]):
                self._links[path] = os.readlink(path)
            elif stat.S_ISREG(signature[0]) and signature != self._pristine.get(path):
                self._kept[path] = Path(path).read_bytes()

    def reset(self) -> None:
        self._expected, self._kept = self._pristine, {}
        self.restore(self.mirror)
        self.restore(self.temp)

    def restore(self, area: Path) -> bool:
        """Whether anything had changed."""
        found, changed = set(), False
        for path, signature in _scan(str(area)):
            expected = self._expected.get(path)
            if expected is None or stat.S_IFMT(signature[0]) != stat.S_IFMT(expected[0]):
                remove(path)
                changed = True
            elif signature == expected:
                found.add(path)
        prefix = f"{area}/"
        for path, signature in self._expected.items():
            if path not in found and f"{path}/".startswith(prefix):
                self._rebuild(path, signature)
                changed = True
        return changed

    def _rebuild(self, path: str, signature: Signature) -> None:
        mode, _, mtime = signature
        if stat.S_ISLNK(mode):
            remove(path)
            os.symlink(self._links[path], path)
            return
        if stat.S_ISDIR(mode):
            os.makedirs(path, exist_ok=True)
        elif stat.S_ISREG(mode):
            content = self._kept.get(path)
            if content is None:
                content = (self._snapshot.root / path[len(str(self.root)) + 1 :]).read_bytes()
            _overwrite(path, content)
            os.utime(path, ns=(mtime, mtime))
        else:
            return
        os.chmod(path, stat.S_IMODE(mode))


def _overwrite(path: str, content: bytes) -> None:
    # Truncating to nothing first would make ext4 flush the file when it is closed.
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    except PermissionError:
        os.chmod(path, 0o644)
        descriptor = os.open(path, os.O_WRONLY)
    with open(descriptor, "wb") as file:
        file.write(content)
        file.truncate()


def remove(path: str) -> None:
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    os.chmod(path, 0o700)
    for entry in _entries(path):
        remove(entry.path)
    os.rmdir(path)


def _scan(path: str) -> Iterator[tuple[str, Signature]]:
    """Parents first. The caller may remove what it was just given."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return
    mode = status.st_mode
    is_link, is_folder = stat.S_ISLNK(mode), stat.S_ISDIR(mode)
    yield path, (mode, 0 if is_folder else status.st_size, 0 if is_folder or is_link else status.st_mtime_ns)
    if is_folder:
        for entry in _entries(path):
            if entry.name != "__pycache__":
                yield from _scan(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except FileNotFoundError, PermissionError:
        return []


def _is_environment(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir() and any(
        os.path.exists(f"{entry.path}/{name}") for name in ("pyvenv.cfg", "conda-meta")
    )
