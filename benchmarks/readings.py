"""Yardstick readings of a real project, kept by diff, so that they outlast changes to the engine."""

import hashlib
import json
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from benchmarks.corpus import Installed
from benchmarks.yardstick import Reading, Yardstick

FORMAT = 1


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


class Readings:
    """Threads and processes may share one project's readings."""

    def __init__(self, installed: Installed, scratch: Path, set_aside: Iterable[str] = ()) -> None:
        self._suite = installed.suite(*(f"--deselect={test}" for test in sorted(set_aside)))
        self._scratch = scratch
        self._local = threading.local()
        packages = installed.python.parent.parent.glob("lib/python*/site-packages/*.dist-info")
        versions = sorted(path.name for path in packages if not path.name.startswith("oracle_audit"))
        setting = digest(FORMAT, installed.release.sha256, self._suite.pytest_args, versions)
        self._folder = installed.folder / "readings" / setting
        self._folder.mkdir(parents=True, exist_ok=True)

    def known(self, diff: str) -> Reading | None:
        try:
            return Reading(**json.loads(self._path(diff).read_bytes()))
        except FileNotFoundError, ValueError:  # Not taken yet, or cut short by a kill.
            return None

    def get(self, diff: str) -> Reading:
        return self.known(diff) or self.take(diff)

    def take(self, diff: str, patience: float = 1) -> Reading:
        """Run it now, and keep the reading in place of an earlier one."""
        if not hasattr(self._local, "yardstick"):
            self._local.yardstick = Yardstick(self._suite, Path(tempfile.mkdtemp(dir=self._scratch)))
        reading: Reading = self._local.yardstick.judge(diff, patience)
        self._path(diff).write_text(json.dumps(asdict(reading)))
        return reading

    def _path(self, diff: str) -> Path:
        return self._folder / f"{digest(diff)}.json"
