"""Runs an order's tests through pytest, and reports on them."""

import sys
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from oracle_audit.worker import failures, pytest_internals, pytest_protocol
from oracle_audit.worker.hypothesis_internals import HypothesisAdapter, forget_failing_examples
from oracle_audit.worker.instruments import Instruments
from oracle_audit.worker.locales import Locales, current_locale
from oracle_audit.worker.recorder import Recorder
from oracle_audit.worker.state import EVERYTHING, Leaks, StateWatch
from oracle_audit.worker.unpatched import cpu_clock, wall_clock

KIT_JOURNAL = "oracle_audit.kit.journal"
REFERENCES_PER_CHECK = 50_000
"""A project with more state than this is checked for leaks less often than after every test."""

Test = tuple[str, pytest.Item]


class Runner:
    """A pytest plugin."""

    def __init__(self, instruments: Instruments, hypothesis: HypothesisAdapter) -> None:
        self._instruments, self._hypothesis = instruments, hypothesis
        self.lean = True
        self.leaks: list[tuple[list[str], Leaks]] = []
        """What changed between two checks, with the tests that ran between them."""
        self._test = ""
        self._failed = self._skipped = False
        self._error: BaseException | None = None

    def run(
        self, tests: Sequence[Test], keep_going: bool, watch: StateWatch | None, recorder: Recorder | None
    ) -> bool:
        """Whether they all passed."""
        instruments, passed = self._instruments, True
        emit, briefing, order = instruments.log.emit, instruments.briefing, instruments.order
        cuts, watched = order.get("cuts", ()), order.get("watched", ())
        unchecked: list[str] = []
        locales = Locales(briefing["locales"] if briefing and self.lean else {})
        if cuts or (order.get("mutated") and not order.get("swaps")):  # What collection called stays apart.
            instruments.end_stretch()
        for position, (name, item) in enumerate(tests, start=1):
            next_name, following = tests[position] if position < len(tests) else ("", None)
            started, cpu_started = wall_clock(), cpu_clock()
            emit("test", name, cpu_started)
            if recorder:
                recorder.begin(name)
            locales.before(name)
            passed &= self.run_one(name, item, following)
            if locales.after(name) and not recorder:
                self.leaks.append(([name], {EVERYTHING: hash(current_locale())}))
            if facts := _drain_journal():
                emit("facts", facts)
            if recorder:
                times = {"seconds": wall_clock() - started, "cpu_seconds": cpu_clock() - cpu_started}
                leaks = watch.check() if watch else {}
                emit("recorded", {**recorder.finish(), **times, "skipped": self._skipped, "leaks": leaks})
            elif watch and passed:
                unchecked.append(name)
                is_watched = name in watched
                is_due = is_watched and len(unchecked) > watch.size // REFERENCES_PER_CHECK
                if is_due or not following or name in cuts or is_watched != (next_name in watched):
                    if leaks := watch.check(with_digests=is_watched):
                        self.leaks.append((unchecked, leaks))
                    unchecked = []
                if following and name in cuts:
                    instruments.end_stretch()
            if not (passed or keep_going):
                break
        return passed

    def run_one(self, name: str, item: pytest.Item, following: pytest.Item | None) -> bool:
        self._test, self._failed, self._skipped = name, False, False
        self._hypothesis.adapt_if_loaded()
        briefing, is_replay = self._instruments.briefing, "arguments" in self._instruments.order
        self._hypothesis.shrink = is_replay or briefing is None or name in briefing["shrinking"]
        was_stopped = item.session.shouldfail or item.session.shouldstop
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            self._stop(error)
        if not was_stopped and (reason := item.session.shouldfail or item.session.shouldstop):
            self._stop(None, f"the session was stopped: {reason}")
        return not self._failed

    def _stop(self, error: BaseException | None, text: str = "") -> None:
        if not self._failed:
            self._instruments.log.emit("stopped")
        self.fail("call", error, text)

    def fail(self, phase: str, error: BaseException | None, text: str = "") -> None:
        if self._failed:
            return
        self._failed = True
        details = (failures.printable(text[-failures.MAX_MESSAGE :]), "", "")
        if error is not None:
            details = (
                failures.message_of(error),
                failures.location_of(error, self._instruments.footprint.relative),
                failures.printable(self._hypothesis.failing_input(error)),
            )
        self._instruments.log.emit("failed", self._test, failures.outcome_of(phase, error), *details)

    def pytest_plugin_registered(self) -> None:
        """A fixture may register one in the middle of a test."""
        pytest_protocol.forget_plugins()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if not self.lean:
            return None
        pytest_internals.skip_assertion_diffs()
        return pytest_protocol.run_briefly(item, nextitem) or None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        # unittest's failures reach `call` only inside this hook.
        self._error = call.excinfo.value if call.excinfo else None
        if self._error is not None:
            forget_failing_examples(item)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        error, self._error = self._error, None
        if report.failed:
            self.fail(report.when, error, "" if error else str(report.longrepr))
        self._skipped |= report.skipped


def _drain_journal() -> list[Any]:
    journal = sys.modules.get(KIT_JOURNAL)
    return list(journal.drain()) if journal else []
