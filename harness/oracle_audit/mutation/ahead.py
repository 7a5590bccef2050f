"""Generates mutants in other processes while the engine starts.

In this one the work would hold the interpreter's lock against the threads that start the workers, and leave
LibCST in memory. The helpers only fill the store that `generate` reads, so whatever they leave undone,
`generate` does or reports.
"""

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from oracle_audit.mutation.generate import generate, is_kept
from oracle_audit.mutation.source import SourceError, Sources
from oracle_audit.settings import Settings

CHARACTERS_PER_HELPER = 150_000
"""About a second of work, beside which a helper's own start is small."""


@contextmanager
def generating(
    files: Sequence[str], sources: Sources, settings: Settings, state_dir: Path, most: int
) -> Iterator[Callable[[], None]]:
    """Starts at most `most` helpers, and gives the function that waits for them."""
    sizes = {}
    for path in files:
        with suppress(SourceError):
            if not is_kept(sources[path], settings, state_dir):
                sizes[path] = len(sources[path].text)
    largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
    wanted = min(most, len(sizes), 1 + sum(sizes.values()) // CHARACTERS_PER_HELPER)
    parent = os.getpid()
    helpers: list[int] = []

    def wait() -> None:
        while helpers:
            with suppress(ChildProcessError):
                os.waitpid(helpers[-1], 0)
            helpers.pop()

    try:
        # A fork could inherit a lock that another thread holds.
        for number in range(wanted if threading.active_count() == 1 else 0):
            if not (helper := os.fork()):
                _help(largest_first[number::wanted], sources, settings, state_dir, parent)
            helpers.append(helper)
        yield wait
    finally:
        for helper in helpers:
            with suppress(ProcessLookupError):
                os.kill(helper, signal.SIGKILL)
        wait()


def _help(
    files: Sequence[str], sources: Sources, settings: Settings, state_dir: Path, parent: int
) -> NoReturn:
    try:
        gc.disable()
        for path in files:
            if os.getppid() == parent:
                generate([path], sources, settings, state_dir)
                gc.collect(0)
    finally:
        os._exit(0)
