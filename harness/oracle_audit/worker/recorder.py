"""Records what each test of the baseline reaches and touches."""

import inspect
import random
import resource
import sys
from collections.abc import Generator
from typing import Any

import pytest

from oracle_audit.worker import processes, pytest_internals
from oracle_audit.worker.instruments import Instruments
from oracle_audit.worker.locales import current_locale
from oracle_audit.worker.messages import PROCESS_KINDS, Note
from oracle_audit.worker.reach import Lines, merge
from oracle_audit.worker.state import StateWatch
from oracle_audit.worker.unpatched import wall_clock
from oracle_audit.worker.values import is_immutable

OUTLIVES_SETUP = ("uses", "write")


class SharedFixture:
    """A fixture that outlives its test. All its users feel what it runs."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: Lines = {}
        self.notes: set[Note] = set()
        self.seconds = 0.0
        self.mutable = False
        self.users: list[str] = []
        self.may_have_asked_for: list[SharedFixture] = []


class Recorder:
    """A pytest plugin."""

    def __init__(self, instruments: Instruments, watch: StateWatch) -> None:
        self._instruments, self._watch = instruments, watch
        self._fixtures: dict[object, SharedFixture] = {}
        self._used: list[SharedFixture] = []
        self._being_set_up: list[SharedFixture] = []
        self._with_request: list[SharedFixture] = []
        """Set up for this test, and able to ask for any other fixture."""
        self._lines: Lines = {}
        self._notes: set[Note] = set()
        self._test = ""
        self._setup_seconds = 0.0
        self._has_started_programs = False
        self._first_locale = current_locale()
        self._take()
        instruments.tracer.take_lines_of_loads()

    def begin(self, test: str) -> None:
        self._test, self._lines, self._notes, self._used, self._setup_seconds = test, {}, set(), [], 0.0
        self._random_state, self._waits, self._locale = _random_state(), _waits(), current_locale()

    def _take(self) -> tuple[Lines, set[Note]]:
        lines, notes = self._instruments.tracer.take_lines(), self._instruments.footprint.take()
        merge(self._lines, lines)
        self._notes |= notes
        for fixture in self._being_set_up:
            merge(fixture.lines, lines)
            fixture.notes |= notes
        return lines, notes

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, object, object]:
        if fixturedef.scope == "function":
            return (yield)
        self._take()
        fixture = self._fixtures[fixturedef] = SharedFixture(fixturedef.argname)
        self._being_set_up.append(fixture)
        is_own = self._instruments.footprint.relative(_file_of(fixturedef.func)) is not None
        if is_own and "request" in fixturedef.argnames:
            self._with_request.append(fixture)
        started, value = wall_clock(), None
        try:
            value = yield
            return value
        finally:
            fixture.seconds = wall_clock() - started
            self._setup_seconds += fixture.seconds
            self._take()
            self._being_set_up.pop()
            if is_own:
                lasting = any(kind in OUTLIVES_SETUP for kind, _ in fixture.notes)
                fixture.mutable = lasting or not is_immutable(value)
                self._watch.add(f"fixture:{fixture.name}", value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        names = set(pytest_internals.fixture_names(item))
        named = [fixture for fixture in self._fixtures.values() if fixture.name in names]
        self._used = list(dict.fromkeys(named + [each for one in named for each in one.may_have_asked_for]))
        while self._with_request:
            self._with_request.pop().may_have_asked_for = self._used
        for fixture in self._used:
            fixture.users.append(self._test)
        self._take()

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        if fixturedef.scope == "function":
            self._take()
        elif (fixture := self._fixtures.pop(fixturedef, None)) is not None:
            self._instruments.log.emit("teardown", fixture.users, *self._take())

    def finish(self) -> dict[str, Any]:
        self._take()
        for fixture in self._used:
            merge(self._lines, fixture.lines)
            self._notes |= fixture.notes
        shares = [f"fixture:{fixture.name}" for fixture in self._used if fixture.mutable]
        self._has_started_programs |= any(("uses", kind) in self._notes for kind in PROCESS_KINDS)
        if self._has_started_programs and processes.has_children():
            shares.append("child processes")
        if _random_state() != self._random_state and "pytest_randomly" not in sys.modules:
            self._notes.add(("uses", "chance"))
            shares.append("random")
        if (locales := (self._locale, current_locale())) != (self._first_locale, self._first_locale):
            self._notes.add(("locales", locales))
        return {
            "waited": _waits() > self._waits,
            "lines": self._lines,
            "lines_of_loads": self._instruments.tracer.take_lines_of_loads(),
            "notes": self._notes,
            "shares": shares,
            "shared_seconds": sum(fixture.seconds for fixture in self._used),
            "setup_seconds": self._setup_seconds,
        }


_random_state = random.getstate


def _waits() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def _file_of(function: Any) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code.co_filename if code else "<unknown>"
