"""The measured suite, and the means to run any part of it on any route."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from threading import Lock

from oracle_audit.engine.baseline import Findings
from oracle_audit.engine.feeders import Feeders
from oracle_audit.engine.hazards import Hazards
from oracle_audit.engine.ordering import Ordering
from oracle_audit.engine.profile import Mode, Profile, Record, Tests, names_in
from oracle_audit.engine.trial import STARTUP, Trial
from oracle_audit.engine.turns import Turns
from oracle_audit.engine.watchdog import Allowance, Limits
from oracle_audit.engine.worker import BARE, COLLECTED, Worker
from oracle_audit.worker.messages import Briefing, Order, Stage, Swap

MIN_MEMORY_CAP = 1 << 30
MEMORY_CAP_FACTOR = 3
MAX_RESTORED_BYTES = 16 << 20
MAX_STRETCHES, MIN_STRETCH_SECONDS = 64, 0.02


@dataclass(frozen=True)
class Patience:
    """A test may take `factor` times what it took in the baseline, plus a floor."""

    factor: float
    cpu_floor: float
    blocked_floor: float


QUICK = Patience(factor=4, cpu_floor=0.1, blocked_floor=0.3)
"""Enough to suspect a hang, and to try other tests first."""
PATIENT = Patience(factor=10, cpu_floor=3, blocked_floor=10)


@dataclass(frozen=True)
class Route:
    kind: str
    """warm, import, bare or fresh: from the fastest to the most faithful."""
    paths: tuple[str, ...] = ()

    @property
    def stage(self) -> Stage:
        if self.kind == "import":
            return Stage(kind="paused", paths=list(self.paths), trace=False)
        return COLLECTED if self.kind == "warm" else BARE

    @property
    def name(self) -> str:
        return "import" if self.kind == "bare" else self.kind


WARM, FROM_START, FRESH = Route(Mode.WARM.value), Route(Mode.BARE.value), Route(Mode.FRESH.value)


class Reroute(Exception):
    """This mutant needs another route."""

    def __init__(self, route: Route) -> None:
        self.route = route


@dataclass(frozen=True)
class Run:
    """Tests, and how to run them."""

    route: Route
    tests: tuple[str, ...]
    only_their_files: bool = False
    with_new_tests: bool = False
    keep_going: bool = False
    is_last_word: bool = False
    """Its passes are kept, so it reports its calls in stretches, and the state that tests leave."""
    watched: Tests = 0
    is_traced: bool = False
    is_retrial: bool = False
    """The mutant has passed a whole collection before, so other files are only imported."""


@dataclass(frozen=True)
class Change:
    """A mutant, ready to install."""

    files: Mapping[str, bytes]
    swaps: Sequence[Swap] = ()


NO_CHANGE = Change({})


class Suite:
    def __init__(self, profile: Profile, hazards: Hazards, findings: Findings, turns: Turns) -> None:
        self.profile, self.hazards, self.findings, self._turns = profile, hazards, findings, turns
        self.ordering, self.feeders = Ordering(profile, hazards.chancy), Feeders(profile)
        self.flaky: dict[str, str] = dict(findings.flaky)
        self.notes: list[str] = []
        self.kills: Counter[str] = Counter()
        self.controls: dict[Run, Trial] = {}
        self.lock = Lock()
        records = (profile.collection, *profile.records)
        outside = frozenset(
            path for record in records for path in record.noted("write") if path.startswith("/")
        )
        self.briefing = Briefing(
            known=frozenset(profile.position),
            locales={record.id: pair for record in profile.records for pair in record.noted("locales")},
            shrinking=frozenset(profile.ids(profile.with_kind("shrinks") & profile.deciding)),
            writable=outside,
            writable_by_children=outside & findings.child_writes,
            confine_children=True,
            judges_at_exit=findings.judges_at_exit,
            late_imports=findings.late_imports,
            early_imports=findings.early_imports,
            patterns=findings.patterns,
        )
        self._outside_contents = {path: _content(path) for path in outside}
        self._slowest = max(profile.records, key=lambda record: record.seconds)
        self.memory_cap = max(MIN_MEMORY_CAP, MEMORY_CAP_FACTOR * findings.peak_memory)

    @property
    def trusted(self) -> Tests:
        return self.profile.deciding & ~self.profile.named(list(self.flaky))

    def loosen_children(self) -> bool:
        """Whether there was anything to loosen."""
        was_confined = self.briefing["confine_children"]
        if was_confined:
            self.briefing = {**self.briefing, "confine_children": False}
        return was_confined

    def run(self, worker: Worker, run: Run, change: Change, patience: Patience, alone: bool = False) -> Trial:
        order = Order(
            tests=list(run.tests),
            with_new_tests=run.with_new_tests,
            keep_going=run.keep_going,
            trace=run.is_traced,
            swaps=list(change.swaps) if run.route == WARM else [],
        )
        if run.is_last_word:
            order["cuts"], order["watched"] = self._cuts(run), frozenset(self.profile.ids(run.watched))
        if run.only_their_files:
            order["files"] = sorted(self._files_of(run.tests) | self.hazards.meddling_files)
            order["names"] = {name for test in run.tests for name in names_in(test)}
        elif run.is_retrial:  # A test that is set aside can still fail to be collected.
            set_aside = self.profile.ids(self.profile.all & ~self.trusted)
            order["files"], order["imports_all"] = sorted(self._files_of([*run.tests, *set_aside])), True
        return self.execute(worker, run.route, order, change, self.limits(patience), alone)

    def _files_of(self, tests: Iterable[str]) -> set[str]:
        return {self.profile.records[self.profile.position[test]].file for test in tests}

    def _cuts(self, run: Run) -> frozenset[str]:
        """The last test of each stretch. Where closing hooks can run, any test may bear on them."""
        records, indexes = self.profile.records, [self.profile.position[test] for test in run.tests]
        length = max(MIN_STRETCH_SECONDS, sum(records[index].seconds for index in indexes) / MAX_STRETCHES)
        spent = 0.0
        cuts = set(run.tests[-1:])
        for index, following in pairwise(indexes if run.route.stage != BARE else ()):
            spent += records[index].seconds
            # The tests that were moved forward end a stretch.
            is_boundary = following < index and self.ordering.in_place >> following & 1
            if spent + records[following].seconds > length or is_boundary:
                cuts.add(records[index].id)
                spent = 0.0
        return frozenset(cuts)

    def limits(self, patience: Patience) -> Limits:
        return Limits(partial(self._allowance, patience), self.memory_cap)

    def execute(
        self, worker: Worker, route: Route, order: Order, change: Change, limits: Limits, alone: bool = False
    ) -> Trial:
        order["fresh"], order["mutated"] = route == FRESH, list(change.files)
        unshareable = self.hazards.unshareable
        if unshareable and "tests" in order and unshareable != self.profile.all:
            unshareable &= self.profile.named(order["tests"])
        worker.always_restores = self.findings.writes_unseen
        with ExitStack() as stack:
            if unshareable:
                stack.enter_context(self._turns.with_common_resources())
            stack.enter_context(self._turns.alone() if alone else self._turns.beside_others())
            worker.serve(route.stage)
            if worker.hazard:
                worker.end_server()
                raise Reroute(FROM_START)
            trial = worker.run(order, self.briefing, limits, change.files)
            self._restore_outside(trial)
        return trial

    def _allowance(self, patience: Patience, trial: Trial) -> Allowance:
        record = self._record(trial)
        seconds = record.seconds + record.shared_seconds
        cpu = (
            seconds
            if trial.current == STARTUP or trial.started_processes
            else record.cpu_seconds + record.shared_seconds
        )
        # The baseline's garbage collector skips what collection made, and on other routes it does not.
        floor = patience.cpu_floor + self.profile.collection.seconds / 4
        return Allowance(floor + patience.factor * cpu, patience.blocked_floor + patience.factor * seconds)

    def _record(self, trial: Trial) -> Record:
        if trial.current == STARTUP:
            return self.profile.collection
        position = self.profile.position.get(trial.current)
        return self._slowest if position is None else self.profile.records[position]

    def _restore_outside(self, trial: Trial) -> None:
        """What a mutant left in a file that the tests share must not reach the next one."""
        if not self._outside_contents:
            return
        for kind, path in trial.all_notes:
            if kind == "write" and (content := self._outside_contents.get(path, False)) is not False:
                with suppress(OSError):
                    if content is None:
                        os.unlink(path)
                    elif isinstance(content, bytes) and content != _content(path):
                        Path(path).write_bytes(content)


def _content(path: str) -> bytes | bool | None:
    """None if it does not exist; False if it is not a small file."""
    if not os.path.lexists(path):
        return None
    is_small_file = os.path.isfile(path) and os.path.getsize(path) <= MAX_RESTORED_BYTES
    return Path(path).read_bytes() if is_small_file else False
