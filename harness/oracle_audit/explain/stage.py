"""Where a program runs: captured output, stand-ins for pytest's fixtures, and limits on time."""

import functools
import io
import logging
import os
import signal
import sys
import tempfile
import time
import types
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import pytest

from oracle_audit.explain.program import FILENAME, MODULE

SLEEP_SECONDS = 0.02
BLOCKED_SECONDS = 0.25
CLOCK_SHIFT = 400 * 86_400 + 3_723
_BLOCKED = "it waits for something"


class Stop(BaseException):
    """Ends a program. It is raised again and again, in case the code under test catches everything."""


class _Output:
    """Stands in for `capsys`."""

    def __init__(self) -> None:
        # With a `buffer`, as the real streams have.
        self.streams = [
            io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2)
        ]

    def readouterr(self) -> types.SimpleNamespace:
        out, err = (stream.buffer.getvalue().decode(errors="replace") for stream in self.streams)
        return types.SimpleNamespace(out=out, err=err)


class _Log(logging.Handler):
    """Stands in for `caplog`."""

    def __init__(self) -> None:
        super().__init__()
        self.records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)

    def set_level(self, level: int) -> None:
        """Every level is captured already."""

    @property
    def messages(self) -> list[str]:
        return [record.getMessage() for record in self.records]


class _NoInput(io.TextIOBase):
    def __init__(self, stop: Callable[[str], None]) -> None:
        self._stop = stop

    def read(self, size: int | None = -1) -> Any:
        self._stop("it reads standard input")

    readline = read


class Stage:
    """There is one in a process, whose clock, sleep, signals and logging it takes over."""

    def __init__(self, scratch: str, refusals: Callable[[], int]) -> None:
        self.problem = ""
        """Why the last program has no result, if it has none."""
        self.waited = 0.0
        self._scratch = scratch
        self._refusals = refusals
        self._running = False
        self._slept = 0.0
        self._shift = 0
        self._importing = 0
        self._log = _Log()
        logging.root.handlers[:] = [self._log]
        logging.root.setLevel(logging.DEBUG)
        logging.getLogger("asyncio").setLevel(logging.WARNING)
        sys.stdin = _NoInput(self._stop)
        sys.unraisablehook = lambda unraisable: None
        signal.signal(signal.SIGVTALRM, self._on_timer)
        signal.signal(signal.SIGALRM, self._on_timer)
        now, now_ns = time.time, time.time_ns
        self._clock = {
            "time": functools.wraps(now)(lambda: now() + self._tick()),
            "time_ns": functools.wraps(now_ns)(lambda: now_ns() + self._tick() * 10**9),
            "sleep": functools.wraps(time.sleep)(lambda seconds: self._sleep(seconds)),
        }

    def _tick(self) -> int:
        """A clock that was put forward also passes a second at each reading, as a real one sometimes does."""
        self._shift += bool(self._shift)
        return self._shift

    def _stop(self, problem: str) -> None:
        if self._running:
            self.problem = self.problem or problem
            signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
            raise Stop

    def _sleep(self, seconds: Any) -> None:
        self._slept += seconds
        if self._slept > SLEEP_SECONDS:
            self._stop("it sleeps")

    def _on_timer(self, number: int, frame: types.FrameType | None) -> None:
        inside = False
        while frame and not inside:
            if frame.f_code.co_filename == "<frozen importlib._bootstrap>" and self._importing < 500:
                # An import that was cut short would stay broken for every later program.
                self._importing += 1
                return
            inside = frame.f_code.co_filename == FILENAME or frame.f_code.co_name == "_read"
            frame = frame.f_back
        if inside:
            self._stop("it runs too long" if number == signal.SIGVTALRM else _BLOCKED)

    @contextmanager
    def running(self, seconds: float, names: frozenset[str], later: bool = False) -> Iterator[dict[str, Any]]:
        """Gives a program's globals. `later` changes the clock and `sys.argv`, to show what reads them."""
        output = _Output()
        self._log.records = []
        self.problem, self._slept, self._importing = "", 0.0, 0
        self._shift = CLOCK_SHIFT if later else 0
        # Each time, since a program that freezes the clock puts the real one back afterwards.
        vars(time).update(self._clock)
        sys.argv = ["other", "--quiet", "tests"] if later else ["pytest"]
        refusals = self._refusals()
        with ExitStack() as stack:
            namespace: dict[str, Any] = {"__name__": MODULE, "__file__": FILENAME}
            namespace |= {"capsys": output, "caplog": self._log}
            namespace["recwarn"] = stack.enter_context(warnings.catch_warnings(record=True))
            warnings.simplefilter("default")
            warnings.simplefilter("ignore", ResourceWarning)
            stack.enter_context(redirect_stdout(output.streams[0]))
            stack.enter_context(redirect_stderr(output.streams[1]))
            if "tmp_path" in names:
                namespace["tmp_path"] = Path(
                    stack.enter_context(tempfile.TemporaryDirectory(dir=self._scratch))
                )
            if "monkeypatch" in names:
                namespace["monkeypatch"] = stack.enter_context(pytest.MonkeyPatch.context())
            self._running = True
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.004)
            signal.setitimer(signal.ITIMER_REAL, seconds + BLOCKED_SECONDS, 0.01)
            try:
                yield namespace
            except Stop:
                pass
            finally:
                self._running = False
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                signal.setitimer(signal.ITIMER_REAL, 0)
                self._shift = 0
        self.waited += BLOCKED_SECONDS * (self.problem == _BLOCKED)
        if self._refusals() != refusals:
            self.problem = "it writes a file, starts a program or opens a connection"

    def is_local(self, text: str) -> bool:
        """Whether the text names this run's folders or process."""
        return any(mark in text for mark in (self._scratch, os.getcwd(), MODULE, sys.prefix, sys.base_prefix))
