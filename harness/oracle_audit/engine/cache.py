"""Keeps verdicts, and gives one back only while all that it rested on is unchanged."""

from dataclasses import astuple, dataclass, replace
from functools import cache, lru_cache
from typing import Any

from oracle_audit.engine.dependencies import Dependencies, Dependency
from oracle_audit.engine.grounds import Grounds
from oracle_audit.engine.identities import Identities, Names
from oracle_audit.engine.outline import digest
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.profile import Profile, Tests, after_first, union, up_to_last
from oracle_audit.engine.store import LASTING, Store
from oracle_audit.engine.verdict import Outcome, TestResult, Verdict

RECENT_GROUNDS = 1024


@dataclass(frozen=True)
class Remembered:
    verdict: Verdict
    grounds: Grounds

    @property
    def passed(self) -> Tests:
        return union(self.grounds.stretches)


class VerdictCache:
    def __init__(self, store: Store, generation: str, dependencies: Dependencies, profile: Profile) -> None:
        self._store, self._generation = store, generation
        self._dependencies, self._profile = dependencies, profile
        self._identities = Identities(profile, dependencies)
        self._saved_sets: set[str] = set()
        self._valid_dependencies = cache(self._load_dependencies)
        self._unchanged_stretches = cache(self._load_stretches)
        self._is_in_order = cache(self._check_order)
        self._neighbours = lru_cache(RECENT_GROUNDS)(self._name_neighbours)
        self._writers = lru_cache(RECENT_GROUNDS)(self._find_writers)

    def get(self, plan: Plan) -> Remembered | None:
        """For a survivor, with the passes that still hold."""
        saved = self._store.get(self._generation, plan.key)
        if not saved or (common := self._valid_dependencies(saved["rests_on"])) is None:
            return None
        outcome, killed_by, reason, results, tests_run, route = saved["verdict"]
        results = tuple(TestResult(test, Outcome(kind), *rest) for test, kind, *rest in results)
        verdict = Verdict(
            plan.mutant.id, Outcome(outcome), killed_by, reason, results, tests_run, route, cached=True
        )
        if not verdict.outcome.detected:
            verdict = replace(verdict, outcome=plan.outcome_if_passed)
        stretches, unchanged, are_all = self._unchanged_stretches(saved["tests"], self._names(plan, verdict))
        tests, (state, neighbours, order) = union(stretches), saved["state"]
        if plan.job.wants_results:
            is_valid = are_all and not plan.tests & ~tests
        elif verdict.outcome.detected:
            is_valid = are_all and not tests & ~self._profile.deciding
        else:
            is_valid, stretches = True, self._untouched(stretches, plan.tests & ~tests, unchanged)
        is_valid = is_valid and neighbours == self._neighbours(state, common, self._bearing(plan, verdict))
        is_valid = is_valid and self._is_in_order(order)
        return Remembered(verdict, Grounds(common, stretches, state)) if is_valid else None

    def put(self, plan: Plan, found: Remembered) -> None:
        verdict, grounds, names = found.verdict, found.grounds, self._names(plan, found.verdict)
        entries: dict[str, Any] = {}
        results = [(result.test, result.outcome.value, *astuple(result)[2:]) for result in verdict.results]
        summary = (
            verdict.outcome.value,
            verdict.killed_by,
            verdict.reason,
            results,
            verdict.tests_run,
            verdict.route,
        )
        bearing, writers = self._bearing(plan, verdict), self._writers(grounds.common)
        neighbours = self._neighbours(grounds.unusual_state, grounds.common, bearing)
        order = self._identities.by_text.of(writers | bearing) if writers else []
        entries[plan.key] = {
            "verdict": summary,
            "rests_on": self._share(sorted(grounds.common), entries),
            "tests": self._share([names.of(each) for each in grounds.stretches if each], entries),
            "state": (grounds.unusual_state, neighbours, self._share(order, entries)),
        }
        self._store.put(self._generation, entries)

    def forget(self, plan: Plan) -> None:
        self._store.put(self._generation, {plan.key: None})

    def _untouched(self, stretches: tuple[Tests, ...], due: Tests, unchanged: Tests) -> tuple[Tests, ...]:
        """Those that need not run again with the tests that are due."""
        profile = self._profile
        # Under the mutant, a test may read state, or write some, by lines that its baseline never ran.
        exposed = union(stretches) & after_first(due & ~unchanged & profile.leaking)
        due, before = profile.with_feeders(due) | exposed, 0
        while due != before:
            before = due
            due = profile.with_earlier_sharers(due | union(each for each in stretches if each & due))
        return tuple(each for each in stretches if not each & due)

    def _names(self, plan: Plan, verdict: Verdict) -> Names:
        is_in_stretches = not (verdict.outcome.detected or plan.job.wants_results)
        return self._identities.by_baseline if is_in_stretches else self._identities.by_text

    def _bearing(self, plan: Plan, verdict: Verdict) -> Tests:
        is_kill = verdict.outcome.detected and not plan.job.wants_results
        return self._profile.named([verdict.killed_by or ""]) if is_kill else plan.tests

    def _name_neighbours(self, labels: frozenset[str], common: frozenset[Dependency], tests: Tests) -> str:
        """The tests that can see state which a mutant left, and those that leave state for what it ran."""
        names, readers = self._identities, union(map(self._profile.readers, labels))
        earlier = names.by_text.of(self._writers(common) & up_to_last(tests))
        return digest(names.by_baseline.of(readers) if readers else [], earlier)

    def _find_writers(self, common: frozenset[Dependency]) -> Tests:
        profile = self._profile
        return union(
            profile.writers_for(name, key) if kind == "unit" else profile.writers(f"file:{name}")
            for kind, name, key in (common if profile.writing else ())
        )

    def _check_order(self, key: str) -> bool:
        """Whether no test has moved past another, as a reader may past the one that leaves it state."""
        members = self._store.get(self._generation, key)
        positions = self._identities.by_text.positions(members or ())
        return members is not None and positions == sorted(positions)

    def _share(self, members: list[Any], entries: dict[str, Any]) -> str:
        """Neighbouring mutants rest on the same things, so each set is stored once."""
        key = digest(members)
        if key not in self._saved_sets:
            self._saved_sets.add(key)
            entries[key] = members
        return key

    def _load_dependencies(self, key: str) -> frozenset[Dependency] | None:
        members = self._store.get(self._generation, key)
        return frozenset(members) if members is not None and self._dependencies.hold(members) else None

    def _load_stretches(self, key: str, names: Names) -> tuple[tuple[Tests, ...], Tests, bool]:
        """Those that are unchanged, the unchanged tests of any, and whether that is all of them."""
        members = self._store.get(self._generation, key)
        found = [(names.find(stretch), len(stretch)) for stretch in members or ()]
        whole = tuple(tests for tests, count in found if tests.bit_count() == count)
        return whole, union(tests for tests, _ in found), members is not None and len(whole) == len(found)


class KillerHistory:
    """Which test last killed each mutant, whatever has changed since."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.killers: dict[str, str] = store.get(LASTING, "killers") or {}
        self._loaded = dict(self.killers)

    def save(self) -> None:
        if self.killers != self._loaded:
            self._store.put(LASTING, {"killers": self.killers})
