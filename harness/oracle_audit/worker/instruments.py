"""All that watches a process which runs the project's code, be it pytest's or a child interpreter."""

import marshal
import signal
import sys
import warnings
from typing import Any, cast

from oracle_audit.worker import tripwire
from oracle_audit.worker.events import EventLog
from oracle_audit.worker.footprint import Footprint
from oracle_audit.worker.guard import Guard
from oracle_audit.worker.messages import LAST_CALL, Briefing, Order, Site
from oracle_audit.worker.programs import Programs
from oracle_audit.worker.reach import Tracer
from oracle_audit.worker.redirect import Redirect
from oracle_audit.worker.subinterpreters import watch_subinterpreters
from oracle_audit.worker.unpatched import os

ONLY_OURS = frozenset({"ctypes", "struct", "typing"})


class Instruments:
    def __init__(self, site: Site, redirect: Redirect) -> None:
        self.site, self.redirect = site, redirect
        self.log = EventLog(site["events"])
        self.guard = Guard(site, self.log)
        self.footprint = Footprint(site, self.log, self.guard)
        self.tracer = Tracer(self.footprint.relative, self.log)
        self.briefing: Briefing | None = None
        self.order: Order = {}
        self._forking_unseen = False
        self._handed_over = False

    def install(self) -> None:
        self.footprint.on_code = self.tracer.register
        Programs(self.site, self.footprint, self.guard, self.hand_over, lambda: self.tracer.tracing).install()
        self.footprint.install()
        watch_subinterpreters(self.site, self.footprint)
        os.register_at_fork(after_in_child=self._forked)

    def obey(self, order: Order) -> None:
        self.order, self._handed_over = order, False
        self.guard.briefing = None if order.get("unguarded") else self.briefing
        self.trace(order.get("trace", False))
        if order.get("tripwire"):
            tripwire.install(self.log)

    def trace(self, on: bool) -> None:
        self.tracer.trace(on)
        self.footprint.watch_introspection(on)

    def end_stretch(self, is_last: bool = False) -> None:
        called = set() if self.tracer.tracing else self.tracer.take_calls(is_last)
        self.log.emit("stretch", called, self.footprint.take())

    def answer_last_call(self) -> None:
        signal.signal(LAST_CALL, self._give_up)

    def _give_up(self, *_: object) -> None:
        self.end_stretch(is_last=True)
        self.log.emit("end", [])
        signal.signal(LAST_CALL, signal.SIG_DFL)
        signal.raise_signal(LAST_CALL)

    def fork_unseen(self) -> int:
        """For an order, so it is not a child process of the tests."""
        handlers = self.footprint.handlers
        handler, self._forking_unseen = handlers.pop("os.fork", None), True
        with warnings.catch_warnings(action="ignore"):  # Native threads, such as numpy's, draw a warning.
            child = os.fork()
        self._forking_unseen = False
        if handler:
            handlers["os.fork"] = handler
        return child

    def _forked(self) -> None:
        if not self._forking_unseen:
            if signal.getsignal(LAST_CALL) == self._give_up:
                signal.signal(LAST_CALL, signal.SIG_DFL)
            self.become_child()

    def become_child(self) -> None:
        self.footprint.is_child = self.tracer.is_child = self._handed_over = True

    def hand_over(self) -> None:
        """Leaves what a new interpreter needs to carry on."""
        if not self._handed_over:
            self._handed_over = True
            order = {**self.order, "trace": self.tracer.tracing}
            descriptor = os.open(self.site["handover"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.write(descriptor, marshal.dumps(cast(Any, (self.briefing, order))))
            os.close(descriptor)

    def take_over(self) -> Order:
        with open(self.site["handover"], "rb") as file:
            self.briefing, order = marshal.load(file)
        return cast(Order, order)


def watch_child_interpreter(site: Site, loaded_before: set[str]) -> None:
    """Called at the start-up of each Python that a test starts."""
    redirect = Redirect(site["redirects"])
    redirect.install()
    instruments = Instruments(site, redirect)
    order = instruments.take_over()
    instruments.install()
    instruments.obey(order)
    instruments.become_child()
    instruments.footprint.note("watched", True)
    redirect.hide_own_modules()
    # Tests start interpreters to check that an import is light.
    for name in sys.modules.keys() - loaded_before:
        if name.partition(".")[0] in ONLY_OURS:
            del sys.modules[name]
