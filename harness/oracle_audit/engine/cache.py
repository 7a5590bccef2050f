"""Keeps verdicts, and gives one back only while all that it rested on is unchanged."""

from dataclasses import astuple, dataclass, replace
from functools import cache
from typing import Any

from oracle_audit.engine.dependencies import Dependencies, Dependency
from oracle_audit.engine.outline import bits, digest
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.profile import Profile, Tests
from oracle_audit.engine.store import LASTING, Store
from oracle_audit.engine.verdict import Outcome, TestResult, Verdict


@dataclass(frozen=True)
class Remembered:
    verdict: Verdict
    passed: Tests
    """The killer; or for a survivor, the tests that are known to pass. Others may have been added since."""
    rests_on: frozenset[Dependency]


class VerdictCache:
    def __init__(self, store: Store, generation: str, dependencies: Dependencies, profile: Profile) -> None:
        self._store, self._generation, self._dependencies, self._profile = (
            store,
            generation,
            dependencies,
            profile,
        )
        self._identities = profile.identities(lambda file: dependencies.on("frame", file))
        self._position = {identity: index for index, identity in enumerate(self._identities)}
        self._saved_sets: set[str] = set()
        self._valid_dependencies = cache(self._load_dependencies)
        self._unchanged_tests = cache(self._load_tests)

    def get(self, plan: Plan) -> Remembered | None:
        saved = self._store.get(self._generation, plan.key)
        if not saved or (rests_on := self._valid_dependencies(saved["rests_on"])) is None:
            return None
        tests, all_unchanged = self._unchanged_tests(saved["tests"])
        outcome, killed_by, reason, results, tests_run, route = saved["verdict"]
        results = tuple(TestResult(test, Outcome(kind), *rest) for test, kind, *rest in results)
        verdict = Verdict(
            plan.mutant.id, Outcome(outcome), killed_by, reason, results, tests_run, route, cached=True
        )
        if plan.job.must_run or plan.job.exhaustive:
            is_valid = all_unchanged and not plan.tests & ~tests
        else:
            is_valid = not verdict.outcome.detected or (all_unchanged and not tests & ~self._profile.deciding)
        if not verdict.outcome.detected:
            verdict = replace(verdict, outcome=plan.outcome_if_passed)
        return Remembered(verdict, tests, rests_on) if is_valid else None

    def put(self, plan: Plan, found: Remembered) -> None:
        verdict, tests = found.verdict, found.passed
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
        entries[plan.key] = {
            "verdict": summary,
            "rests_on": self._share(sorted(found.rests_on), entries),
            "tests": self._share([self._identities[index] for index in bits(tests)], entries),
        }
        self._store.put(self._generation, entries)

    def forget(self, plan: Plan) -> None:
        self._store.put(self._generation, {plan.key: None})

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

    def _load_tests(self, key: str) -> tuple[Tests, bool]:
        members = self._store.get(self._generation, key)
        positions = [self._position.get(member) for member in members or ()]
        found = sum(1 << position for position in positions if position is not None)
        return found, members is not None and None not in positions


class KillerHistory:
    """Which test last killed each mutant, whatever has changed since."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.killers: dict[str, str] = store.get(LASTING, "killers") or {}
        self._loaded = dict(self.killers)

    def save(self) -> None:
        if self.killers != self._loaded:
            self._store.put(LASTING, {"killers": self.killers})
