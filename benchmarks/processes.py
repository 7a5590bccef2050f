"""Run a command under limits that hold on a busy machine, and leave none of its processes behind."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

POLL_SECONDS = 0.2
GRACE_SECONDS = 10
OUTPUT_TAIL = 1 << 20

cancelled = threading.Event()
"""Set it to end the commands of every thread."""


class CancelledError(Exception):
    pass


@dataclass
class Usage:
    """What a command has used so far."""

    seconds: float = 0.0
    """Wall time."""
    cpu: float = 0.0
    blocked: float = 0.0
    """Wall time in which no thread wanted a core."""
    memory: int = 0
    """Resident bytes of all its processes."""

    @property
    def spent(self) -> float:
        """Time without the waits for a core, so that load does not change it."""
        return self.cpu + self.blocked


@dataclass(frozen=True)
class Ended:
    code: int | None
    """None if it was stopped."""
    output: str
    usage: Usage


Probe = Callable[[psutil.Process, IO[bytes], Usage], None]
"""Looks at a running command, given its first process and the file of its output."""


def run(
    command: Sequence[str | Path],
    cwd: Path,
    environment: Mapping[str, str],
    should_stop: Callable[[Usage], bool] = lambda usage: False,
    stop_signal: signal.Signals = signal.SIGKILL,
    poll_seconds: float = POLL_SECONDS,
    probe: Probe | None = None,
) -> Ended:
    """A `probe` replaces the survey of all processes, which would disturb a timing."""
    usage = Usage()
    seen: set[psutil.Process] = set()
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        # A group, not a session: Linux schedules a new session apart, which would undo `nice`.
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
        first = psutil.Process(process.pid)
        # `wait(timeout)` polls, which would blur short timings.
        waiter = threading.Thread(target=process.wait)
        waiter.start()
        try:
            while True:
                waiter.join(poll_seconds)
                usage.seconds = time.monotonic() - started
                if not waiter.is_alive():
                    break
                if probe:
                    probe(first, output, usage)
                else:
                    seen |= _sample(first, usage, poll_seconds)
                if cancelled.is_set():
                    raise CancelledError
                if should_stop(usage):
                    break
            code = process.returncode
        finally:
            _end(process.pid, waiter, stop_signal, seen | _tree(first))
        output.seek(max(0, output.seek(0, os.SEEK_END) - OUTPUT_TAIL))
        return Ended(code, output.read().decode(errors="replace"), usage)


def _tree(first: psutil.Process) -> set[psutil.Process]:
    with suppress(psutil.Error):
        return {first, *first.children(recursive=True)}
    return {first}


def _sample(first: psutil.Process, usage: Usage, interval: float) -> set[psutil.Process]:
    tree = _tree(first)
    cpu, memory, runnable = 0.0, 0, False
    for process in tree:
        try:
            resident = process.memory_info().rss
            cpu += sum(process.cpu_times()[:4])
            runnable |= _wants_a_core(process)
        except psutil.Error:
            runnable = True  # It has just ended, so it was not blocked.
            continue
        memory += resident
    usage.cpu, usage.memory = max(usage.cpu, cpu), memory
    if not runnable:
        usage.blocked += interval  # Not the time that really passed: this thread may be starved too.
    return tree


def _wants_a_core(process: psutil.Process) -> bool:
    # On Linux a process has the status of its main thread, and each thread can be asked by its id.
    on_linux = sys.platform == "linux"
    threads = [psutil.Process(thread.id) for thread in process.threads()] if on_linux else [process]
    return any(thread.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for thread in threads)


def _end(group: int, waiter: threading.Thread, first: signal.Signals, seen: set[psutil.Process]) -> None:
    for number, patience in ((first, GRACE_SECONDS), (signal.SIGKILL, None)):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
        waiter.join(patience)
    for process in seen:
        with suppress(psutil.Error):
            process.kill()
