"""Which of the project's lines run (for the baseline), and which of its functions (for a mutant)."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from sys import monitoring
from types import CodeType

from oracle_audit.worker.events import EventLog

Lines = dict[str, int]
"""For each file, a bit for each line that ran."""

Calls = set[tuple[str, str]]
"""The file and name of each function."""

# Ids 0 to 2 and 5 are reserved for debuggers, coverage, profilers and optimisers; Hypothesis takes 3.
TOOL = 4
# Without PY_START, CPython reports no line for a body that shares the line of its `def` or `lambda`.
TRACED = monitoring.events.LINE | monitoring.events.PY_START | monitoring.events.PY_RESUME
ANNOTATE = "__annotate__"
"""The function that evaluates an object's annotations, when they are first asked for."""


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def merge(into: Lines, lines: Lines) -> None:
    for name, mask in lines.items():
        into[name] = into.get(name, 0) | mask


class Tracer:
    """Each event switches itself off, so hot code runs at full speed."""

    def __init__(self, relative: Callable[[str], str | None], log: EventLog) -> None:
        self._relative, self._log = relative, log
        self._seen: defaultdict[str, set[int]] = defaultdict(set)
        self._so_far: Lines = {}
        self._until_last_load: Lines = {}
        self._loading: list[CodeType] = []
        """The project's modules whose code has begun and not returned."""
        self._codes: list[CodeType] = []
        self._started: list[CodeType] = []
        self.tracing = False
        self.is_child = False
        monitoring.use_tool_id(TOOL, "oracle-audit")
        monitoring.register_callback(TOOL, monitoring.events.LINE, self._line)
        monitoring.register_callback(TOOL, monitoring.events.PY_START, self._start)
        monitoring.register_callback(TOOL, monitoring.events.PY_RESUME, self._resume)
        monitoring.register_callback(TOOL, monitoring.events.PY_RETURN, self._end_load)

    def register(self, code: CodeType) -> None:
        if self._relative(code.co_filename) is not None:
            for each in nested(code):
                self._codes.append(each)
                self._prepare(each)
            if self.tracing and code.co_name == "<module>":
                self._begin_load(code)

    def trace(self, on: bool) -> None:
        if on != self.tracing:
            self.tracing = on
            for code in self._codes:
                self._prepare(code)
            monitoring.restart_events()

    def take_lines(self) -> Lines:
        lines = self._lines_seen(forget=True)
        merge(self._so_far, lines)
        monitoring.restart_events()
        return lines

    def take_lines_of_loads(self) -> Lines:
        """Those that had run when the last module was loaded. One that raised counts as loading still."""
        lines = self._so_far if self._loading else self._until_last_load
        self._so_far, self._until_last_load, self._loading[:] = {}, {}, []
        return lines

    def take_calls(self, is_last: bool) -> Calls:
        """The functions that have run while tracing was off."""
        started, self._started = self._started, []
        if started and not is_last:
            monitoring.restart_events()
        return self._functions(started)

    def _prepare(self, code: CodeType) -> None:
        monitoring.set_local_events(TOOL, code, TRACED if self.tracing else monitoring.events.PY_START)

    def _begin_load(self, code: CodeType) -> None:
        self._loading.append(code)
        monitoring.set_local_events(TOOL, code, TRACED | monitoring.events.PY_RETURN)

    def _end_load(self, code: CodeType, *_: object) -> None:
        self._loading[:] = [each for each in self._loading if each is not code]
        if not self._loading:
            self._until_last_load = self._lines_seen()
            merge(self._until_last_load, self._so_far)

    def _line(self, code: CodeType, line: int) -> object:
        seen = self._seen[code.co_filename]
        if self.is_child and line and line not in seen:
            self._log.emit("child-line", self._relative(code.co_filename), line)
        seen.add(line)
        return monitoring.DISABLE

    def _resume(self, code: CodeType, offset: int) -> object:
        """A generator goes on in the middle of a line, which an earlier test may have begun."""
        return self._line(code, next((line or 0 for _, end, line in code.co_lines() if end > offset), 0))

    def _start(self, code: CodeType, offset: int) -> object:
        if not self.tracing:
            self._started.append(code)
            if self.is_child:
                self._log.emit("child-calls", self._functions([code]))
        return monitoring.DISABLE

    def _lines_seen(self, forget: bool = False) -> Lines:
        lines: Lines = {}
        for filename, seen in list(self._seen.items()):
            if seen and (name := self._relative(filename)) is not None:
                numbers = seen.copy()  # A thread may still be adding to it.
                if forget:
                    seen -= numbers
                merge(lines, {name: sum(1 << number for number in numbers if number)})
        return lines

    def _functions(self, codes: list[CodeType]) -> Calls:
        return {(self._relative(code.co_filename) or "", code.co_qualname) for code in codes}
