"""`git apply`, then `python -m pytest` in a fresh process. This shares no code with the engine."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchmarks import processes

MEMORY_LIMIT = 2 << 30
# A run hangs when it has spent this many times the unmutated run's time, and this many seconds more.
HANG_FACTOR, HANG_SECONDS = 3, 4.0
# Any edit then changes a file's time, so that bytecode of the original is never taken for the mutant's.
LONG_AGO = 1_600_000_000
# Hypothesis draws constants from local modules, unless they are named as tests are.
PLUGIN = "yardstick_test"
DETECTED = ("killed", "crashed", "setup-failed", "timeout")
"""The outcomes with which `audit` says that plain pytest would fail or hang."""


class YardstickError(Exception):
    pass


@dataclass(frozen=True)
class Suite:
    pristine: Path
    python: Path
    environment: Callable[[Path], Mapping[str, str]]
    """The variables for the copy at this path."""
    pytest_args: Sequence[str] = ()
    seed: int = 0
    folder: str = ""
    """The project's root within `pristine`, if that holds more."""


@dataclass(frozen=True)
class Reading:
    result: Literal["passed", "failed", "hung", "out-of-memory"]
    test: str = ""
    """The first failure, as pytest's summary gives it."""
    seconds: float = 0.0

    @property
    def detected(self) -> bool:
        return self.result != "passed"


def copy_path(pristine: Path, scratch: Path) -> Path:
    """Where the tests run."""
    return scratch / "run" / pristine.name


class Yardstick:
    """Judges one mutant at a time, each in a new copy of the project under `scratch`."""

    def __init__(self, suite: Suite, scratch: Path, hang_seconds: float = HANG_SECONDS) -> None:
        self._suite = suite
        self._template = scratch / "template"
        self._root = copy_path(suite.pristine, scratch)
        self._run = self._root.parent
        self._cwd = self._root / suite.folder
        ignored = shutil.ignore_patterns(".git", ".audit", ".hypothesis", ".pytest_cache", "__pycache__")
        shutil.copytree(suite.pristine, self._template, symlinks=True, ignore=ignored)
        for path in self._template.rglob("*"):
            os.utime(path, (LONG_AGO, LONG_AGO), follow_symlinks=False)

        self._environment = {
            **suite.environment(self._root),
            "PYTHONHASHSEED": "0",
            "TMPDIR": str(self._run / "tmp"),
            "GIT_CEILING_DIRECTORIES": str(self._run),
        }
        self._command = [str(suite.python), "-m", "pytest", *suite.pytest_args]
        # Not on the command line, which a mutant may parse as its own.
        options = ["-x", "-q", "-rfE", "--tb=line", *self._neutral_options(scratch)]
        self._environment["PYTEST_ADDOPTS"] = " ".join(
            [*options, self._environment.get("PYTEST_ADDOPTS", "")]
        )

        self._copy()
        unmutated = processes.run(self._command, self._cwd, self._environment)
        if unmutated.code != 0:
            raise YardstickError(f"The tests of {suite.pristine} fail with no mutant:\n{unmutated.output}")
        self._limit = HANG_FACTOR * unmutated.usage.spent + hang_seconds
        # Bytecode names its source file, so it is made at the path where it will be used.
        # Hypothesis's Unicode tables depend on Python alone, and take seconds to make.
        for folder in (*self._root.rglob("__pycache__"), *self._root.rglob(".hypothesis/unicode_data")):
            shutil.copytree(folder, self._template / folder.relative_to(self._root))

    def judge(self, diff: str, patience: float = 1) -> Reading:
        """An empty diff runs the original. `patience` multiplies the time after which a run has hung."""
        self._copy()
        if diff:
            # Bytes that are not UTF-8 travel through JSON as lone surrogates.
            patch = diff.encode(errors="surrogateescape")
            apply = ("git", "apply", "--whitespace=nowarn")
            applied = subprocess.run(
                apply, input=patch, cwd=self._cwd, env=self._environment, capture_output=True
            )
            if applied.returncode:
                raise YardstickError(f"git apply refuses this diff: {applied.stderr!r}\n{diff!r}")

        def should_stop(usage: processes.Usage) -> bool:
            return usage.spent > self._limit * patience or usage.memory > MEMORY_LIMIT

        ended = processes.run(self._command, self._cwd, self._environment, should_stop)
        seconds = round(ended.usage.seconds, 3)
        if ended.code is None:
            return Reading("out-of-memory" if ended.usage.memory > MEMORY_LIMIT else "hung", seconds=seconds)
        if ended.code == 0:
            return Reading("passed", seconds=seconds)
        failure = re.search(r"^(?:FAILED|ERROR|SUBFAILED)\b ?(.{,300})", ended.output, re.MULTILINE)
        return Reading("failed", failure[1] if failure else ended.output[-300:], seconds)

    def _copy(self) -> None:
        shutil.rmtree(self._run, ignore_errors=True)
        shutil.copytree(self._template, self._root, symlinks=True)
        (self._run / "tmp").mkdir()

    def _neutral_options(self, scratch: Path) -> list[str]:
        """Options that switch off coverage floors and Hypothesis's deadlines, and fix its seed."""
        options = []
        if any(self._suite.python.parent.parent.glob("lib/python*/site-packages/pytest_cov")):
            options.append("--no-cov")
        if any(b"hypothesis" in path.read_bytes() for path in self._template.rglob("*.py")):
            (scratch / "plugin").mkdir()
            shutil.copy(Path(__file__).with_name("yardstick_plugin.py"), scratch / "plugin" / f"{PLUGIN}.py")
            paths = (self._environment.get("PYTHONPATH"), str(scratch / "plugin"))
            self._environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            options += ["-p", PLUGIN, f"--hypothesis-seed={self._suite.seed}"]
        return options
