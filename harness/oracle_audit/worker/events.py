"""The log through which the tests' processes report. It survives their sudden death."""

import fcntl
from typing import Any

from oracle_audit.worker.messages import frame
from oracle_audit.worker.unpatched import os

# Tests close and reuse low descriptors.
HIGH_DESCRIPTOR = 200


def move_high(descriptor: int) -> int:
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    os.close(descriptor)
    return moved


class EventLog:
    def __init__(self, location: str) -> None:
        self._location = location
        self._open()

    def _open(self) -> None:
        self._descriptor = move_high(os.open(self._location, os.O_WRONLY | os.O_APPEND))

    def emit(self, *event: Any) -> None:
        data = frame(event)
        try:
            os.write(self._descriptor, data)
        except OSError:  # A daemonising test closed every descriptor.
            self._open()
            os.write(self._descriptor, data)
