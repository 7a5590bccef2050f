"""A project as one value, for machines that share no disk."""

import os
import pickle
import stat
import sys
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from oracle_audit.engine.workspace import LEFT_OUT, LINKED
from oracle_audit.errors import UsageError
from oracle_audit.evidence import git
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project

MAX_BYTES = 500_000_000


@dataclass(frozen=True)
class Bundle:
    name: str
    files: dict[str, tuple[int, bytes]]
    """Each file's mode and content."""
    links: dict[str, str]
    import_roots: tuple[str, ...]
    """The project's folders that an editable install or PYTHONPATH puts on `sys.path`."""

    @classmethod
    def of(
        cls, project: Project, sources: Sources, read: Collection[str], mutated: Collection[str]
    ) -> Bundle:
        """What git ignores may be secret, so it is sent only if the tests have `read` it."""
        root = project.root.resolve()
        listed = git.working_files(root) if git.repository_root(root) else _walk(root)
        names = sorted({*listed, *read, *mutated})
        targets = {name: (root / name).resolve() for name in names}
        links = {
            name: os.path.relpath(target, (root / name).parent)
            for name, target in targets.items()
            if (root / name).is_symlink() and target.is_relative_to(root)
        }
        found = {
            name: targets[name].stat() for name in names if name not in links and targets[name].is_file()
        }
        if sum(status.st_size for status in found.values()) > MAX_BYTES:
            largest = max(found, key=lambda name: found[name].st_size)
            raise UsageError(
                f"The project is over the limit of {MAX_BYTES:,} bytes for a cluster; its largest file is "
                f"{largest}. Have git ignore what the tests do not need, or use --shard."
            )

        def content(name: str) -> bytes:
            # The mutants' offsets refer to the text as this run first read it.
            if name in mutated:
                return sources[name].text.encode(sources[name].encoding)
            return targets[name].read_bytes()

        files = {name: (stat.S_IMODE(status.st_mode), content(name)) for name, status in found.items()}
        home = project.home.resolve()
        entries = (Path(entry).resolve() for entry in sys.path if entry)
        inside = (entry.relative_to(home).as_posix() for entry in entries if entry.is_relative_to(home))
        roots = (entry for entry in inside if any(Path(name).is_relative_to(entry) for name in files))
        return cls(root.name, files, links, tuple(roots))

    def packed(self) -> bytes:
        return zlib.compress(pickle.dumps(self), 1)

    @staticmethod
    def unpacked(data: bytes) -> Bundle:
        bundle: Bundle = pickle.loads(zlib.decompress(data))
        return bundle

    def write(self, folder: Path) -> Path:
        """Returns the project's root, which is made in `folder`."""
        root = folder / self.name
        for name, target in self.links.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to(target)
        for name, (mode, content) in self.files.items():
            path = (root / name).resolve()
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(mode)
        return root


def _walk(root: Path) -> Iterator[str]:
    for folder, below, files in os.walk(root):
        skipped = {*LEFT_OUT, *LINKED, "__pycache__"}
        below[:] = [
            name for name in below if name not in skipped and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        linked = (name for name in below if Path(folder, name).is_symlink())
        yield from (Path(folder, name).relative_to(root).as_posix() for name in (*files, *linked))
