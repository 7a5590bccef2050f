"""Works out what a verdict rests on, so that an edit voids no more than it must.

A kill rests on what its failing runs ran and touched. A survivor's passes are kept in stretches of tests,
each of which rests on what those tests did in the baseline. Whatever they did beyond that, all rest on.
"""

import re
from dataclasses import dataclass, field
from functools import cache, partial, reduce
from itertools import filterfalse
from operator import or_

from oracle_audit.engine.dependencies import Dependencies, Dependency
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.profile import Profile, Tests, union
from oracle_audit.engine.trial import Trial
from oracle_audit.engine.verdict import Verdict
from oracle_audit.worker.state import EVERYTHING

OWN_FOLDER = re.compile(r"file:~/[^/]+/pytest-of-")
"""What pytest makes for one test, or for a fixture's users, no other test reads."""


@dataclass(frozen=True)
class Grounds:
    common: frozenset[Dependency] = frozenset()
    stretches: tuple[Tests, ...] = ()
    """The killer, or the tests that passed. Others may have been added since."""
    unusual_state: frozenset[str] = frozenset()
    """What those tests left otherwise than with no mutant. Any new reader of it could feel the mutant."""

    def __or__(self, other: Grounds) -> Grounds:
        stretches = list(self.stretches)
        for new in other.stretches:  # A test that ran twice has passed only while both runs hold.
            joined = new | union(each for each in stretches if each & new)
            stretches = [*(each for each in stretches if not each & new), joined]
        return Grounds(self.common | other.common, tuple(stretches), self.unusual_state | other.unusual_state)


@dataclass
class Showing:
    """The runs that a verdict stands on."""

    results: list[Trial] = field(default_factory=list)
    """Those that gave the results which the job asked for."""
    failures: list[Trial] = field(default_factory=list)
    needs_earlier_tests: bool = False
    """The killer failed only in the whole suite."""
    passes: list[Trial] = field(default_factory=list)
    passed: Tests = 0
    unusual_state: set[str] = field(default_factory=set)


class Examiner:
    def __init__(self, profile: Profile, dependencies: Dependencies) -> None:
        self._profile, self._dependencies = profile, dependencies
        self._usual_for = cache(partial(_usual_for, profile))

    def grounds(self, plan: Plan, verdict: Verdict, showing: Showing) -> Grounds:
        profile, state = self._profile, frozenset(filterfalse(OWN_FOLDER.match, showing.unusual_state))
        if plan.job.wants_results:
            trials = [*showing.results, *showing.failures, *showing.passes]
            tests = plan.tests | profile.named(plan.job.must_run)
        elif verdict.outcome.detected:
            trials, tests = showing.failures, profile.named([verdict.killed_by or ""])
            state = frozenset([EVERYTHING] if tests and showing.needs_earlier_tests else [])
        else:
            grounds = reduce(or_, map(self._in_stretches, showing.passes), Grounds(unusual_state=state))
            # Under the mutant, a test may not exist.
            return grounds | Grounds(stretches=(showing.passed & ~union(grounds.stretches),))
        on, common = self._dependencies, set[Dependency]()
        for trial in trials:
            common |= on.of_calls(trial.called) | on.of_notes(trial.all_notes)
        if verdict.outcome.detected and not tests:  # Collection failed, or a test that only the mutant has.
            # No test's decorator has a part in it if the mutated file could not even be imported.
            cannot_load = any(("failed-load", plan.mutant.path) in trial.all_notes for trial in trials)
            files = {record.file for record in profile.records}
            common.update(on.on("frame" if cannot_load else "rest", file) for file in files)
        return Grounds(frozenset(common), (tests,), state)

    def _in_stretches(self, trial: Trial) -> Grounds:
        profile, on = self._profile, self._dependencies
        common: set[Dependency] = set()
        stretches = []
        for names, called, notes in trial.stretches():
            tests = profile.named(names)
            # A test that only the mutant has cannot be retried by itself.
            known = tests if tests.bit_count() == len(names) else 0
            common.update(each for each in on.of_calls(called) if not self._usual_for(each) & known)
            common |= on.of_notes(note for note in notes if not profile.with_note(*note) & known)
            stretches.append(tests)
        return Grounds(frozenset(common), tuple(stretches))


def _usual_for(profile: Profile, dependency: Dependency) -> Tests:
    """The tests whose baseline rests on this, which came of a call."""
    kind, path, fingerprint = dependency
    if kind == "unit":
        return profile.reaching({fingerprint: -1})
    return profile.in_file(path) if kind == "frame" else profile.with_note(kind, path)
