"""One run of tests in one process, as its event log tells it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from oracle_audit.engine.verdict import Fact, Outcome, TestResult
from oracle_audit.worker.messages import PROCESS_KINDS, READ_KINDS, Event, Note
from oracle_audit.worker.reach import Calls, Lines, merge
from oracle_audit.worker.state import Leaks

STARTUP = ""
"""Stands for the test while none has started."""


@dataclass
class Trial:
    process: int = 0
    collection: dict[str, Any] | None = None
    ran: list[str] = field(default_factory=list)
    cpu_at_last_start: float = 0.0
    closing: bool = False
    failures: dict[str, TestResult] = field(default_factory=dict)
    facts: dict[str, tuple[Fact, ...]] = field(default_factory=dict)
    records: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: defaultdict[str, set[Note]] = field(default_factory=lambda: defaultdict(set))
    child_writes: set[str] = field(default_factory=set)
    extra_lines: defaultdict[str, Lines] = field(default_factory=lambda: defaultdict(dict))
    """Run for a test by child processes and by the teardown of shared fixtures."""
    lines_at_exit: Lines = field(default_factory=dict)
    created: list[str] = field(default_factory=list)
    refused: bool = False
    stopped: bool = False
    """The session was ended early, perhaps by a time limit that has been running since the server started."""
    reports: list[Any] = field(default_factory=list)
    summary: tuple[Any, ...] | None = None
    leaks: list[tuple[list[str], Leaks]] = field(default_factory=list)
    calls: list[tuple[int, Calls]] = field(default_factory=list)
    """For each stretch, how many tests had begun by its end, and the functions that it called."""
    child_calls: Calls = field(default_factory=set)
    """Since the last stretch."""
    has_ended: bool = False
    """Whether the process lived to tell of its last stretch."""
    cannot_swap: bool = False
    tripped: set[int] = field(default_factory=set)
    fault: str = ""
    exit_status: int | None = None
    hung: bool = False
    output: str = ""

    @property
    def current(self) -> str:
        return self.ran[-1] if self.ran else STARTUP

    @property
    def failure(self) -> TestResult | None:
        return next((self.result(test) for test in self.failures), None)

    @property
    def called(self) -> Calls | None:
        return self.child_calls.union(*(called for _, called in self.calls)) if self.has_ended else None

    def stretches(self) -> Iterator[tuple[list[str], Calls | None, set[Note]]]:
        """The tests of each, and what they called and touched. Start-up is one, with no tests."""
        start = 0
        for end, called in self.calls:
            tests, start = self.ran[start:end], end
            yield tests, called, set().union(*(self.notes.get(test, ()) for test in tests))
        yield self.ran[start:], self.child_calls if self.has_ended else None, self.notes[STARTUP]

    @property
    def all_notes(self) -> set[Note]:
        return set().union(*self.notes.values())

    @property
    def started_processes(self) -> bool:
        return any(("uses", kind) in notes for notes in self.notes.values() for kind in PROCESS_KINDS)

    def lines(self, test: str) -> Lines:
        """All that a traced test ran, and all that ran for it."""
        lines: Lines = {}
        for more in (self.records.get(test, {}).get("lines", {}), self.extra_lines[test]):
            merge(lines, more)
        return lines

    def result(self, test: str) -> TestResult:
        result = self.failures.get(test) or TestResult(test, Outcome.SURVIVED)
        return replace(result, facts=self.facts.get(test, ()))

    def fail(self, outcome: Outcome, message: str) -> None:
        self.failures.setdefault(self.current, TestResult(self.current, outcome, message))

    def read(self, event: Event) -> None:
        match event:
            case ("test", name, cpu):
                self.cpu_at_last_start = cpu
                self.ran.append(name)
            case ("note", kind, value, by_child):
                self.notes[self.current].add((kind, value))
                if by_child and kind == "write":
                    self.child_writes.add(value)
            case ("stretch", called, notes):
                self.calls.append((len(self.ran), called | self.child_calls))
                self.child_calls = set()
                self.notes[self.current] |= notes
            case ("child-calls", called):
                self.child_calls |= called
            case ("end", leaks):
                self.leaks, self.has_ended = leaks, True
            case ("failed", test, outcome, *details):
                self.failures.setdefault(test, TestResult(test, Outcome(outcome), *details))
            case ("closing", cpu):
                self.closing, self.cpu_at_last_start = True, cpu
            case ("process", process):
                self.process = process
            case ("facts", facts):
                self.facts[self.current] = tuple(facts)
            case ("recorded", record):
                self.notes[self.current] |= record.pop("notes")
                self.records[self.current] = record
            case ("child-line", path, line):
                merge(self.extra_lines[self.current], {path: 1 << line})
            case ("teardown", users, lines, notes):
                for user in users:
                    self.notes[user] |= {note for note in notes if note[0] in READ_KINDS}
                    merge(self.extra_lines[user], lines)
            case ("exit-lines", lines):
                self.lines_at_exit = lines
            case ("collected", collection):
                self.collection = collection
            case ("refused", action):
                self.refused = True
                self.fail(Outcome.CRASHED, f"stopped by the guard: {action}")
            case ("stopped",):
                self.stopped = True
            case ("created", path):
                self.created.append(path)
            case ("report", value):
                self.reports.append(value)
            case ("summary", *summary):
                self.summary = tuple(summary)
            case ("cannot-swap",):
                self.cannot_swap = True
            case ("tripped", number):
                self.tripped.add(number)
            case ("fault", text):
                self.fault = text
            case ("exit", status):
                self.exit_status = status
