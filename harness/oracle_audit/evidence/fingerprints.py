"""Digests that tell whether a run's files are still as they were.

A key is a file's path from the root, or a test folder's with a closing slash. A folder stands for the names
of its test files, since a new test can kill what survived.
"""

import hashlib
import os
import posixpath
import time
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path

_TEST_FILES = ("test*.py", "*_test.py", "conftest.py")


def digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=12).hexdigest()


def is_test_file(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in _TEST_FILES)


def take(root: Path, files: Iterable[str], tests: Iterable[str], started: float) -> dict[str, str]:
    """`started` is the `time.time()` at which the run copied the project."""
    test_files = {test.partition("::")[0] for test in tests}
    taken = {}
    for name in sorted({*files, *test_files}):
        taken[name] = _digest_of(root, name)
        if (root / name).is_file() and started < (root / name).stat().st_mtime <= time.time():
            taken[name] = "edited during the run"
    folders = sorted({f"{posixpath.dirname(name) or '.'}/" for name in test_files})
    return taken | {folder: _digest_of(root, folder) for folder in folders}


class Checkout:
    """Compares runs with the files as they are now, and reads each file once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: dict[str, str] = {}

    def changed(self, inputs: Mapping[str, str]) -> tuple[str, ...]:
        for key in inputs.keys() - self._seen.keys():
            self._seen[key] = _digest_of(self._root, key)
        return tuple(key for key, taken in inputs.items() if self._seen[key] != taken)


def _digest_of(root: Path, key: str) -> str:
    try:
        if not key.endswith("/"):
            return digest((root / key).read_bytes()) if (root / key).is_file() else "absent"
        names = filter(is_test_file, os.listdir(root / key))
        return digest(os.fsencode("/".join(sorted(names))))
    except OSError, ValueError:
        return "absent"
