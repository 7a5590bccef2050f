"""Which of the project's lines run (for the baseline), and which of its functions (for a mutant)."""

import ctypes
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from oracle_audit.worker.events import EventLog
from oracle_audit.worker.unpatched import is_installed

Lines = dict[str, int]
"""For each file, a bit for each line that ran."""

Calls = set[tuple[str, str]]
"""The file and name of each function."""

# Ids 0 to 2 and 5 are reserved for debuggers, coverage, profilers and optimisers; Hypothesis takes 3.
TOOL = 4
CHILDREN_TELL_CALLS = sys.version_info >= (3, 12)


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def merge(into: Lines, lines: Lines) -> None:
    for name, mask in lines.items():
        into[name] = into.get(name, 0) | mask


class _Tracer:
    def __init__(self, relative: Callable[[str], str | None], log: EventLog) -> None:
        self._relative, self._log = relative, log
        self._seen: defaultdict[str, set[int]] = defaultdict(set)
        self._so_far: Lines = {}
        self._until_last_load: Lines = {}
        self._loading: list[CodeType] = []
        """The project's modules whose code has begun and not returned."""
        self._codes: list[CodeType] = []
        self.tracing = False
        self.is_child = False

    def register(self, code: CodeType) -> None:
        if self._relative(code.co_filename) is not None:
            for each in nested(code):
                self._codes.append(each)
                self._prepare(each)
            if self.tracing and code.co_name == "<module>":
                self._begin_load(code)

    def _begin_load(self, code: CodeType) -> None:
        self._loading.append(code)

    def _end_load(self, code: CodeType, *_: object) -> None:
        self._loading[:] = [each for each in self._loading if each is not code]
        if not self._loading:
            self._until_last_load = self._lines_seen()
            merge(self._until_last_load, self._so_far)

    def take_lines(self) -> Lines:
        lines = self._lines_seen(forget=True)
        merge(self._so_far, lines)
        return lines

    def take_lines_of_loads(self) -> Lines:
        """Those that had run when the last module was loaded. One that raised counts as loading still."""
        lines = self._so_far if self._loading else self._until_last_load
        self._so_far, self._until_last_load, self._loading[:] = {}, {}, []
        return lines

    def _lines_seen(self, forget: bool = False) -> Lines:
        lines: Lines = {}
        for filename, seen in list(self._seen.items()):
            if seen and (name := self._relative(filename)) is not None:
                numbers = seen.copy()  # A thread may still be adding to it.
                if forget:
                    seen -= numbers
                merge(lines, {name: sum(1 << number for number in numbers if number)})
        return lines

    def _see(self, filename: str, line: int) -> None:
        if self.is_child and line and line not in self._seen[filename]:
            self._log.emit("child-line", self._relative(filename), line)
        self._seen[filename].add(line)

    def _functions(self, codes: list[CodeType]) -> Calls:
        return {(self._relative(code.co_filename) or "", code.co_qualname) for code in codes}

    def _prepare(self, code: CodeType) -> None:
        raise NotImplementedError


if sys.version_info >= (3, 12):
    monitoring = sys.monitoring

    class Tracer(_Tracer):
        """Each event switches itself off, so hot code runs at full speed."""

        def __init__(self, relative: Callable[[str], str | None], log: EventLog) -> None:
            super().__init__(relative, log)
            self._started: list[CodeType] = []
            monitoring.use_tool_id(TOOL, "oracle-audit")
            monitoring.register_callback(TOOL, monitoring.events.LINE, self._line)
            monitoring.register_callback(TOOL, monitoring.events.PY_START, self._start)
            monitoring.register_callback(TOOL, monitoring.events.PY_RETURN, self._end_load)

        def _prepare(self, code: CodeType) -> None:
            events = monitoring.events
            monitoring.set_local_events(TOOL, code, events.LINE if self.tracing else events.PY_START)

        def _begin_load(self, code: CodeType) -> None:
            super()._begin_load(code)
            monitoring.set_local_events(TOOL, code, monitoring.events.LINE | monitoring.events.PY_RETURN)

        def _line(self, code: CodeType, line: int) -> object:
            self._see(code.co_filename, line)
            return monitoring.DISABLE

        def _start(self, code: CodeType, offset: int) -> object:
            self._started.append(code)
            if self.is_child:
                self._log.emit("child-calls", self._functions([code]))
            return monitoring.DISABLE

        def trace(self, on: bool) -> None:
            if on != self.tracing:
                self.tracing = on
                for code in self._codes:
                    self._prepare(code)
                monitoring.restart_events()

        def take_lines(self) -> Lines:
            lines = super().take_lines()
            monitoring.restart_events()
            return lines

        def was_displaced(self) -> bool:
            return False

        def take_calls(self, is_last: bool) -> Calls:
            """The functions that have run while tracing was off."""
            started, self._started = self._started, []
            if started and not is_last:
                monitoring.restart_events()
            return self._functions(started)

else:
    # Python 3.11 counts each code object's calls up from -8, to know when to specialise it. Reading that
    # field costs a mutant nothing, where a profile function would double its time.
    WARMUP_OFFSET = 52
    COLD = -8
    Step = Callable[[FrameType, str, Any], Any]

    class Tracer(_Tracer):
        def __init__(self, relative: Callable[[str], str | None], log: EventLog) -> None:
            super().__init__(relative, log)
            self._warmups: list[tuple[CodeType, ctypes.c_short]] = []
            self._hook = self._make_hook()

        def _prepare(self, code: CodeType) -> None:
            self._warmups.append((code, ctypes.c_short.from_address(id(code) + WARMUP_OFFSET)))

        def _make_hook(self) -> Step:
            """It runs for every call in the process, so it is a closure with little to look up."""
            relative, make_step = self._relative, self._make_step
            libraries: set[str] = set()
            steps: dict[str, Step | None] = {}

            def hook(frame: FrameType, event: str, argument: object) -> Step | None:
                # Not `f_code` first, whose every read raises an audit event.
                home = frame.f_globals.get("__file__")
                if type(home) is str and home in libraries:
                    return None
                filename = frame.f_code.co_filename
                try:
                    return steps[filename]
                except KeyError:
                    if is_installed(filename):
                        libraries.add(filename)
                    steps[filename] = None if relative(filename) is None else make_step(filename)
                    return steps[filename]

            return hook

        def _make_step(self, filename: str) -> Step:
            seen, loading = self._seen[filename], self._loading

            def step(frame: FrameType, event: str, argument: object) -> None:
                if frame.f_lineno not in seen and event == "line":
                    self._see(filename, frame.f_lineno)
                elif loading and event == "return" and frame.f_code is loading[-1]:
                    self._end_load(frame.f_code)

            return step

        def trace(self, on: bool) -> None:
            if on != self.tracing:
                self.tracing = on
                sys.settrace(self._hook if on else None)
                threading.settrace(self._hook if on else None)

        def was_displaced(self) -> bool:
            """A debugger, or a RecursionError inside our function, ends tracing. This resumes it."""
            displaced = self.tracing and sys.gettrace() is not self._hook
            if displaced:
                sys.settrace(self._hook)
            return displaced

        def take_calls(self, is_last: bool) -> Calls:
            """A count that has reached 0 stays there, so such a function is reported ever after."""
            called = [(code, warmup) for code, warmup in self._warmups if warmup.value != COLD]
            for _, warmup in called:
                warmup.value = warmup.value and COLD
            return self._functions([code for code, _ in called])
