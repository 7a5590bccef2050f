"""Runs the tests with no mutant, to learn what each reaches and how the project can be run."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from oracle_audit.engine import machine
from oracle_audit.engine.dependencies import Dependencies
from oracle_audit.engine.hazards import uses_common_resource
from oracle_audit.engine.job import Options
from oracle_audit.engine.outline import Outlines, digest
from oracle_audit.engine.profile import Mode, Profile, Record
from oracle_audit.engine.saved_baseline import Recalled, SavedBaseline, renewed
from oracle_audit.engine.store import Store
from oracle_audit.engine.trial import STARTUP, Trial
from oracle_audit.engine.verdict import Outcome
from oracle_audit.engine.watchdog import Allowance, Limits
from oracle_audit.engine.worker import BARE, COLLECTED, Worker
from oracle_audit.errors import RedBaselineError, UsageError
from oracle_audit.layout import is_conftest
from oracle_audit.worker.messages import Note, Order, Stage
from oracle_audit.worker.reach import Lines, merge

TOLERATED_RED_SHARE = 1 / 20
LISTED_FAILURES = 10
PYTEST_USAGE_ERROR = 4
FORK_BLOCKED_SECONDS = 15.0
"""A forked test that waits this long may be waiting for a thread that the fork lost."""


@dataclass
class Findings:
    """What holds for the suite as a whole."""

    mode: str = Mode.WARM.value
    why: str = ""
    """Why the mode is not the fastest."""
    flaky: dict[str, str] = field(default_factory=dict)
    late_imports: list[str] = field(default_factory=list)
    early_imports: list[str] = field(default_factory=list)
    patterns: list[tuple[Any, int]] = field(default_factory=list)
    libraries: dict[str, str] = field(default_factory=dict)
    peak_memory: int = 0
    child_writes: set[str] = field(default_factory=set)
    writes_unseen: bool = False
    """Whether tests change their workspace without an audit event."""
    judges_at_exit: bool = False


class Survey:
    def __init__(
        self, worker: Worker, options: Options, outlines: Outlines, dependencies: Dependencies, store: Store
    ) -> None:
        self._worker, self._options, self._outlines = worker, options, outlines
        self._dependencies, self._store = dependencies, store
        self.findings = Findings()
        self.generation = ""
        """Names all that every verdict rests on."""
        self._collection = Record(STARTUP)
        self._places: dict[str, tuple[str, str | None, int | None]] = {}
        self._examples: dict[str, str] = {}
        """A key for each doctest's text."""
        self._fork_allowance = FORK_BLOCKED_SECONDS
        self._runs_code_at_exit = False

    def run(self, quiet_others: Callable[[], None]) -> Profile:
        """`quiet_others` ends the other workers' servers, which may hold a port or a lock."""
        self._collect(quiet_others)
        options = self._options
        test_files = {file for file, *_ in self._places.values()}
        units = set(filter(None, map(self._unit_of, self._places)))
        key = self._dependencies.of_collection(self._collection, test_files, units, self.findings.libraries)
        key = digest(key, options.pytest_args, options.seed)
        self._store.use(key)
        from_collection, saved = self.findings, SavedBaseline(self._store, key, self._dependencies)
        recalled = (
            saved.recall({test: self._own(test) for test in self._places}) if options.use_cache else None
        )
        if not (profile := recalled and self._update(recalled)):
            self.findings = from_collection
            profile = self._profile(self._measure(quiet_others))
        records = profile.records
        self._check_red(records)
        lazy = saved.lazy_dependencies(records)
        if not recalled or recalled.has_lost_tests or records is not recalled.records:
            saved.save(records, vars(self.findings), lazy)
        self.generation = digest(key, sorted(lazy)) if lazy else key
        self._store.use(self.generation)
        return profile

    def _profile(self, records: list[Record]) -> Profile:
        return Profile(self._collection, records, self.findings.libraries, self._outlines)

    def _collect(self, quiet_others: Callable[[], None]) -> None:
        worker, started = self._worker, time.monotonic()
        traced = Stage(kind="collected", paths=[], trace=True)
        worker.serve(traced)
        if worker.startup.collection is None:
            quiet_others()
            worker.end_server()
            worker.serve(traced)
        described = worker.startup.collection
        if described is None:
            _report_failed_start(worker.startup)
        if not described["places"]:
            raise UsageError(
                f"pytest collected no tests{_deselected(described)}. "
                "Check the selection, and that `pytest` finds tests here."
            )
        self._places = described["places"]
        self._examples = {test: digest(text) for test, text in described["examples"].items()}
        merge(described["lines"], worker.startup.extra_lines[STARTUP])
        self._collection = self._record(
            STARTUP, described["lines"], described["notes"] | worker.startup.all_notes
        )
        self._collection.seconds = time.monotonic() - started
        # A file that is opened now is written later without an event.
        written = (worker.locate(name) for name in self._collection.noted("write"))
        self.findings.writes_unseen = any(path.is_file() for path in written)
        self.findings.libraries = described["libraries"]
        self.findings.early_imports = described["early_imports"]
        self.findings.judges_at_exit = described["judges_at_exit"]
        self._runs_code_at_exit = (
            described["has_closing_hooks"] or ("at-exit", True) in self._collection.notes
        )
        if "fork" in machine.switched_off():
            self._slow_down(Mode.FRESH, "AUDIT_WITHOUT switches forking off", quiet_others)
        elif worker.hazard:
            self._slow_down(Mode.BARE, f"{worker.hazard} after collection", quiet_others)
        elif uses_common_resource(self._collection):
            self._slow_down(Mode.BARE, "collection uses a port, a service or an outside file", quiet_others)
        elif described["judges_at_exit"]:
            self._slow_down(Mode.BARE, "a hook can fail the run after its last test", quiet_others)

    def _slow_down(self, mode: Mode, why: str, quiet_others: Callable[[], None]) -> None:
        self.findings.mode, self.findings.why = mode.value, why
        quiet_others()

    def _record(self, test: str, lines: Lines, notes: set[Note]) -> Record:
        record = Record(test, notes={note for note in notes if note[0] != "inspect"})
        if ("launcher", True) in notes and ("watched", True) not in notes:
            record.notes.add(("blind", "a program that may have started Python out of sight"))
        record.reach = self._outlines.reach_of(lines)
        record.notes.update(("read", path) for path in lines.keys() - record.reach.keys())
        for path, line, is_code in (value for kind, value in notes if kind == "inspect"):
            if (outline := self._outlines.get(path)) and (unit := outline.unit_at(line)):
                record.notes.add(("inspect-code" if is_code else "inspect", (path, unit.key)))
        if test in self._places:
            record.file, record.own = self._places[test][0], self._own(test)
            if self._places[test][2] is None:  # A doctest, say, whose code no trace can place.
                record.notes.add(("written-in", record.file))
        return record

    def _own(self, test: str) -> str:
        file, path, _ = self._places[test]
        return (
            self._unit_of(test) or self._examples.get(test) or self._dependencies.on("read", path or file)[2]
        )

    def _unit_of(self, test: str) -> str | None:
        _, path, line = self._places[test]
        outline = self._outlines.get(path) if path and line else None
        unit = outline.unit_at(line) if outline and line else None
        return unit.key if unit else None

    def _try(self, mode: str, tests: list[str] | None, trace: bool) -> list[Trial]:
        """Runs them all. A test that takes its process with it costs another trial."""
        worker, trials = self._worker, []
        if trace and mode == Mode.WARM and self._runs_code_at_exit:  # Only a whole session gets that far.
            mode = Mode.BARE.value
        worker.serve(COLLECTED if mode == Mode.WARM else BARE)
        allowance = Allowance(float("inf"), self._fork_allowance)
        limits = Limits() if mode == Mode.FRESH else Limits(lambda trial: allowance)
        while True:
            order = Order(keep_going=True, unguarded=True, trace=trace, fresh=mode == Mode.FRESH)
            if tests is not None:
                order["tests"] = tests
            trial = worker.run(order, None, limits, {})
            trials.append(trial)
            if trial.fault or (not trial.ran and trial.failures):
                _report_failed_start(trial)
            self.findings.writes_unseen |= worker.workspace.restore(worker.workspace.mirror)
            worker.workspace.restore(worker.workspace.temp)
            ran = set(trial.ran)
            tests = [test for test in tests or self._places if test not in ran]
            if trial.closing or not tests or (trial.hung and mode != Mode.FRESH):
                return trials

    def _records(self, trials: list[Trial]) -> dict[str, Record]:
        records = {}
        for trial in trials:
            self.findings.child_writes |= trial.child_writes
            if trial.summary is not None:
                late_imports, patterns, libraries, peak_memory = trial.summary
                self.findings.patterns = max(self.findings.patterns, patterns, key=len)
                self.findings.late_imports = list(dict.fromkeys(self.findings.late_imports + late_imports))
                self.findings.libraries = self.findings.libraries | libraries
                self.findings.peak_memory = max(self.findings.peak_memory, peak_memory)
            for test in trial.ran:
                records[test] = self._test_record(trial, test)
        return records

    def _test_record(self, trial: Trial, test: str) -> Record:
        seen: dict[str, Any] = trial.records.get(test, {})
        lines = trial.lines(test)
        at_exit = trial.lines_at_exit if test == trial.current else {}
        merge(lines, at_exit)
        record = self._record(test, lines, trial.notes[test])
        for reach in self._outlines.reach_of(seen.get("lines_of_loads", {})).values():
            record.reach_of_loads |= reach
        if not all(map(is_conftest, at_exit)):
            record.notes.add(("closes", True))
        for name in ("leaks", "shares", "cpu_seconds", "shared_seconds", "waited", "skipped"):
            if name in seen:
                setattr(record, name, seen[name])
        record.seconds = max(seen.get("seconds", 0.0) - seen.get("setup_seconds", 0.0), 0.0)
        record.facts = trial.facts.get(test, ())
        if failure := trial.failures.get(test):
            record.failure = failure.message or failure.outcome
        return record

    def _measure(self, quiet_others: Callable[[], None]) -> list[Record]:
        records = self._records(first := self._try(self.findings.mode, None, trace=True))
        if failing := _failing(records):
            started = time.monotonic()
            red = _failing(self._records(self._try(Mode.FRESH, None, trace=False)))
            self._fork_allowance += 3 * (time.monotonic() - started)
            if failing - red:
                records = self._find_cause(failing - red, red, first, quiet_others)
            for test in red & records.keys() - _failing(records):
                self._flips(records[test])
        return list(records.values())

    def _find_cause(
        self, suspects: set[str], red: set[str], first: list[Trial], quiet_others: Callable[[], None]
    ) -> dict[str, Record]:
        """These tests pass under plain pytest and failed for us: through forking, tracing or chance."""
        findings = self.findings
        in_forks = suspects if findings.mode != Mode.FRESH else set()
        for _ in range(1 if any(trial.hung for trial in first) else 3):
            in_forks = in_forks and in_forks & _failing(
                self._records(self._try(findings.mode, None, trace=False))
            )
        if in_forks:
            self._slow_down(Mode.FRESH, f"{min(in_forks)} fails in a forked process", quiet_others)
        records = self._records(self._try(findings.mode, None, trace=True))
        for test in (suspects | _failing(records) - red) & records.keys():
            record = records[test]
            if record.failure and self._passes_untraced(test):
                record.failure = ""
                record.notes.add(("blind", "a test that fails while it is traced"))
            elif record.failure or not (in_forks or _timed_out(first, test)):
                self._flips(record)
        return records

    def _passes_untraced(self, test: str) -> bool:
        before = list(self._places)[: list(self._places).index(test) + 1]
        mode = self.findings.mode
        return all(
            test not in _failing(self._records(self._try(mode, before, trace=False))) for _ in range(3)
        )

    def _flips(self, record: Record) -> None:
        record.failure = self.findings.flaky[record.id] = "it both passes and fails with no mutant"

    def _update(self, recalled: Recalled) -> Profile | None:
        """None if the whole suite has to run."""
        self.findings = Findings(**recalled.findings)
        profile = self._profile(recalled.records)
        for test in profile.ids(recalled.changed):
            self.findings.flaky.pop(test, None)
        red = profile.where(lambda record: record.failure)
        if self._runs_code_at_exit and (recalled.changed or red or recalled.has_lost_tests):
            return None

        def measure(tests: list[str]) -> dict[str, Record] | None:
            fresh = self._records(self._try(self.findings.mode, tests, trace=True))
            if fresh.keys() != set(tests) or profile.named(_failing(fresh)) & ~red:
                return None
            for test in fresh.keys() & self.findings.flaky.keys():
                self._flips(fresh[test])
            return fresh

        return renewed(profile, recalled.changed | red, self._profile, measure)

    def _check_red(self, records: list[Record]) -> None:
        red = [record for record in records if record.failure and not record.is_seedless]
        red = [record for record in red if record.id not in self.findings.flaky]
        tolerated = len(records) * TOLERATED_RED_SHARE if self._options.tolerate_red else 0
        if len(red) > tolerated and not self._options.tolerate_any_red:
            listed = "".join(
                f"\n  {record.id}: {record.failure.splitlines()[0]}" for record in red[:LISTED_FAILURES]
            )
            more = f"\n  and {len(red) - LISTED_FAILURES} more" if len(red) > LISTED_FAILURES else ""
            raise RedBaselineError(
                f"{len(red)} of {len(records)} tests fail with no mutant, so a failure would prove nothing:"
                f"{listed}{more}\nRun `python -m pytest`, then fix these tests or deselect them."
            )


def _deselected(collection: dict[str, Any]) -> str:
    return f" ({collection['deselected']} deselected)" if collection["deselected"] else ""


def _failing(records: dict[str, Record]) -> set[str]:
    return {test for test, record in records.items() if record.failure and not record.is_seedless}


def _timed_out(trials: list[Trial], test: str) -> bool:
    return any(test in trial.failures and trial.failures[test].outcome is Outcome.TIMEOUT for trial in trials)


def _report_failed_start(trial: Trial) -> NoReturn:
    said = (trial.fault or trial.output).strip()
    is_in_conftest = "while loading conftest" in said
    if (
        trial.exit_status == PYTEST_USAGE_ERROR
        and not is_in_conftest
        and not trial.failures.keys() - {STARTUP}
    ):
        raise UsageError(f"pytest refused its arguments or configuration:\n{said}\nFix that, and run again.")
    failures = "\n".join(
        f"  {failure.test}: {failure.message} {failure.location}"
        for failure in trial.failures.values()
        if failure.test
    )
    raise RedBaselineError(
        f"The tests cannot be collected, even with no mutant:\n{failures or said}\n"
        "Run `python -m pytest` in this environment, and fix what it reports."
    )
