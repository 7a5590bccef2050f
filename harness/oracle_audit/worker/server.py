"""A server takes pytest as far as its stage says, and then forks once for each order."""

import atexit
import gc
import random
import resource
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from oracle_audit.worker import processes, warmup
from oracle_audit.worker.instruments import Instruments
from oracle_audit.worker.messages import Briefing, Order, Stage, receive, send
from oracle_audit.worker.unpatched import os

MAX_FILE_BYTES = 512 << 20
"""Caps captured output too, since pytest keeps that in a file."""


class Server:
    def __init__(self, instruments: Instruments, stage: Stage | None = None, channel: int = -1) -> None:
        self.instruments = instruments
        self.stage = stage or Stage(kind="bare", paths=[], trace=False)
        self._channel = channel
        self.order: Order | None = None
        """Set in a fork."""
        self.owns_session = self.stage["kind"] == "bare"
        """Whether pytest starts and ends in the fork, which then shares nothing with others."""
        self.warm_up_plugins: Callable[[], None] = lambda: None
        self._inherited = _open_descriptors()
        self._unused_random = random.getstate()

    def run(self) -> NoReturn:
        instruments, site = self.instruments, self.instruments.site
        processes.adopt_orphans(site["without"])
        instruments.answer_last_call()
        send(self._channel, os.getpid())
        if self.stage["kind"] == "bare":
            if self.serve().get("fresh"):
                instruments.hand_over()
                command = [*sys.orig_argv[:-2], "fresh", sys.orig_argv[-1]]
                os.execve(sys.executable, command, {**os.environ, **instruments.order.get("environment", {})})
        elif self.stage["kind"] == "paused":
            instruments.footprint.on_read = self._pause_before_loading
        instruments.trace(self.stage["trace"] or instruments.tracer.tracing)
        self._run_pytest()

    def run_fresh(self) -> NoReturn:
        self.order = self.instruments.take_over()
        self.instruments.obey(self.order)
        self._run_pytest()

    def _run_pytest(self) -> NoReturn:
        self.instruments.install()
        from oracle_audit.worker.session import Session

        self.instruments.redirect.hide_own_modules()
        status = Session(self).run()
        self.instruments.log.emit("exit", status)
        sys.exit(status)

    def _pause_before_loading(self, location: str) -> None:
        footprint = self.instruments.footprint
        if location.endswith(".py") and footprint.relative(location) in self.stage["paths"]:
            self.serve(self._warm_up_for_collection)

    def _warm_up_for_collection(self, briefing: Briefing) -> None:
        # The project is part-way through an import, so nothing here may load more of it.
        self.instruments.redirect.allows_project = False
        warmup.import_early(briefing["early_imports"] + briefing["late_imports"])
        self.warm_up_plugins()
        self.instruments.redirect.allows_project = True
        warmup.compile_early(briefing["patterns"])

    def serve(self, on_briefing: Callable[[Briefing], None] = lambda briefing: None) -> Order:
        """Returns in each fork. The server itself never returns."""
        instruments = self.instruments
        instruments.footprint.on_read = None
        send(self._channel, self._find_hazard())
        # A fork seeds `random` anew, which would undo a seed that the project has set.
        seeded = None if (state := random.getstate()) == self._unused_random else state
        offsets = self._file_offsets()
        instruments.tracer.take_calls(is_last=False)  # Every verdict rests on what collection runs.
        gc.freeze()
        while True:
            try:
                kind, message = receive(self._channel)
            except EOFError:
                os._exit(0)
            if kind == "briefing":
                instruments.briefing = message
                on_briefing(message)
                gc.freeze()
                send(self._channel, None)
                continue
            for descriptor, (offset, size) in offsets.items():
                if size is not None:
                    os.ftruncate(descriptor, size)
                os.lseek(descriptor, offset, os.SEEK_SET)
            child = instruments.fork_unseen()
            if child == 0:
                if seeded:
                    random.setstate(seeded)
                return self._become_fork(message)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            processes.reap()
            send(self._channel, (status, processes.has_children()))

    def _become_fork(self, order: Order) -> Order:
        os.close(self._channel)
        os.setpgid(0, 0)
        self.instruments.log.emit("process", os.getpid())
        # The server's exit hooks clean up things that later forks still need.
        atexit._clear()
        if not order.get("unguarded"):
            _lower_limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
        _lower_limit(resource.RLIMIT_CORE, 0)
        if order.get("mutated"):
            sys.dont_write_bytecode = True
        self.order = order
        self.instruments.footprint.take()
        self.instruments.obey(order)
        return order

    def _find_hazard(self) -> str:
        """Why forks of this process would not behave as a new one does."""
        if threading.active_count() > 1:
            return "a thread is running"
        if processes.has_children():
            return "a child process is running"
        for descriptor in _open_descriptors() - self._inherited:
            mode = os.fstat(descriptor).st_mode
            if stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode):
                return "a socket or pipe is open"
        if _shares_memory():
            return "memory is shared between processes"
        return ""

    def _file_offsets(self) -> dict[int, tuple[int, int | None]]:
        """Forks share each open file's position, and the content of unnamed ones, like pytest's captures."""
        offsets = {}
        for descriptor in _open_descriptors() - self._inherited:
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode):
                size = None
                with suppress(OSError):
                    if not status.st_nlink:
                        os.ftruncate(descriptor, status.st_size)
                        size = status.st_size
                offsets[descriptor] = (os.lseek(descriptor, 0, os.SEEK_CUR), size)
        return offsets


def _lower_limit(limit: int, value: int) -> None:
    soft, hard = resource.getrlimit(limit)
    if soft == resource.RLIM_INFINITY or value < soft:
        resource.setrlimit(limit, (value, hard))


def _shares_memory() -> bool:
    """As a `multiprocessing` lock or value does. Only Linux tells."""
    with suppress(OSError), open("/proc/self/maps", "rb") as mappings:
        return b" rw-s " in mappings.read()
    return False


def _open_descriptors() -> set[int]:
    found = set()
    for name in os.listdir("/dev/fd"):
        with suppress(OSError):  # The listing's own descriptor is closed by now.
            os.fstat(int(name))
            found.add(int(name))
    return found
