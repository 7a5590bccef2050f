"""Keeps hold of processes, even those that leave their session or lose their parent."""

import ctypes
import fcntl
import signal
import sys
import termios
from collections.abc import Collection
from contextlib import suppress

from oracle_audit.worker.unpatched import os

SET_CHILD_SUBREAPER = 36
MARKER = "AUDIT_WORKSPACE"
"""Inherited by a worker's processes. It finds them where orphans cannot be adopted."""


def adopts_orphans(without: Collection[str]) -> bool:
    return sys.platform == "linux" and "proc" not in without


def adopt_orphans(without: Collection[str]) -> None:
    if adopts_orphans(without):
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def leave_terminal() -> None:
    """A test that prompts must fail as it does in CI, not take the user's keys or be suspended."""
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        fcntl.ioctl(terminal, termios.TIOCNOTTY)


def has_children() -> bool:
    """Whether a child is running or has yet to be waited for."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def reap() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def kill_descendants(ancestor: int, folder: str, spared: Collection[int], without: Collection[str]) -> None:
    import psutil

    def find() -> list[psutil.Process]:
        found = psutil.Process(ancestor).children(recursive=True)
        if not adopts_orphans(without):
            everyone = psutil.process_iter(["environ"])
            found += [each for each in everyone if (each.info["environ"] or {}).get(MARKER) == folder]
        return [each for each in found if each.pid != ancestor and each.pid not in spared]

    # A process may fork while we look, so go round until nothing is left.
    running = True
    while running:
        running = False
        with suppress(psutil.NoSuchProcess):
            for process in find():
                with suppress(psutil.Error):
                    running |= process.status() != psutil.STATUS_ZOMBIE and _kill(process.pid)


def _kill(process: int) -> bool:
    try:
        os.kill(process, signal.SIGKILL)
    except OSError:
        return False
    return True
