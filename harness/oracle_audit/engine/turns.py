"""Keeps trials apart where they could disturb each other."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Condition, Event, Lock

from oracle_audit.engine.worker import Stopped

RETRY_SECONDS = 0.02


class Turns:
    def __init__(self, lock_file: Path, stop: Event) -> None:
        self._lock_file, self._stop = lock_file, stop
        self._entry, self._common, self._changed = Lock(), Lock(), Condition()
        self._running = 0

    @contextmanager
    def beside_others(self) -> Iterator[None]:
        with self._entry, self._changed:
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._entry:
            with self._changed:
                self._changed.wait_for(lambda: not self._running)
            yield

    @contextmanager
    def with_common_resources(self) -> Iterator[None]:
        """By a file lock, so that it holds against another run in this project too."""
        with self._common, self._lock_file.open("a") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if self._stop.wait(RETRY_SECONDS):
                        raise Stopped from None
            yield
