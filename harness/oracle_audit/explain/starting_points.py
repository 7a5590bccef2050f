"""Chooses the tests to record, and gives each mutant the recorded programs that come nearest to it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from oracle_audit.engine.engine import Engine
from oracle_audit.engine.job import Task
from oracle_audit.explain.program import Program, size, uses_private
from oracle_audit.explain.site import Site
from oracle_audit.mutation.mutant import Mutant

TESTS_PER_PLACE = 10
SECONDS_PER_PLACE = 1.0
TESTS_PER_TASK = 40
SEEDS = 40
VALUES_PER_KEY = 6


@dataclass(frozen=True)
class Target:
    mutant: Mutant
    site: Site
    on_import: bool
    reached_by: frozenset[str]


@dataclass(frozen=True)
class _Recorded:
    program: Program
    test: str
    exact: bool


def _interleaved[T](groups: Iterable[Sequence[T]]) -> list[T]:
    return [item for row in zip_longest(*groups) for item in row if item is not None]


def nearest_reached(target: Target, lines: Mapping[int, tuple[str, ...]]) -> int | None:
    """The last line before the mutant that ran, within its function or else within a caller."""
    site, line = target.site, target.mutant.line
    for first, last in (site.span, *site.user_spans):
        if ran := [other for other in range(first, last + 1) if lines.get(other)]:
            return max((other for other in ran if other <= line), default=ran[0])
    return max((other for other in lines if other <= line), default=None)


class StartingPoints:
    def __init__(self, engine: Engine, sources: Sequence[str]) -> None:
        self._engine = engine
        self._sources = sources
        self._seconds = {test.id: test.seconds for test in engine.baseline().tests if not test.skipped}
        self._by_function: dict[str, list[_Recorded]] = defaultdict(list)
        self._values: dict[str, dict[Any, None]] = defaultdict(dict)
        self._obstacles: dict[str, str] = {}

    def record(self, targets: Iterable[Target]) -> None:
        chosen: set[str] = set()
        for tests in dict.fromkeys(tests for target in targets for tests in self._places(target)):
            chosen.update(self._spread(tests, chosen))
        ordered = [test for test in self._seconds if test in chosen]
        parts = [ordered[n : n + TESTS_PER_TASK] for n in range(0, len(ordered), TESTS_PER_TASK)]
        tasks = [
            Task(
                "oracle_audit.explain.recorder:record",
                {"sources": self._sources, "tests": tests},
                seconds=10 + 20 * sum(map(self._seconds.__getitem__, tests)),
            )
            for tests in parts
        ]
        reports = {
            report["test"]: report for result in self._engine.perform(tasks) for report in result.reports
        }
        for test in ordered:
            if test in reports:
                self._take(reports[test])

    def _places(self, target: Target) -> Iterable[tuple[str, ...]]:
        """The tests at the mutant's line, in its function, and in that function's users."""
        site = target.site
        lines = self._engine.reached_lines(site.path)
        at_line = lines.get(target.mutant.line) or lines.get(nearest_reached(target, lines) or 0, ())
        yield at_line
        spans = [site.span] if site.span[0] and at_line else [*site.user_spans[:3]]
        for first, last in spans:
            yield tuple(dict.fromkeys(test for n in range(first, last + 1) for test in lines.get(n, ())))
        if not at_line:
            yield tuple(dict.fromkeys(test for tests in lines.values() for test in tests[:2])) or tuple(
                self._seconds
            )

    def _spread(self, tests: Sequence[str], chosen: set[str]) -> list[str]:
        """Quick ones, from as many test functions as there are."""
        families: dict[str, list[str]] = defaultdict(list)
        for test in tests:
            if test in self._seconds:
                families[test.partition("[")[0].rpartition("::")[2]].append(test)
        groups = [sorted(family, key=lambda test: test not in chosen) for family in families.values()]
        picked, spent = [], 0.0
        for test in sorted(_interleaved(groups), key=lambda test: self._seconds[test] > 0.2)[
            :TESTS_PER_PLACE
        ]:
            if spent < SECONDS_PER_PLACE:
                picked.append(test)
                spent += self._seconds[test]
        return picked

    def _take(self, report: Mapping[str, Any]) -> None:
        for program, exact, functions in report["seeds"]:
            recorded = _Recorded(tuple(program), report["test"], exact)
            for key in {*functions, *(function.partition(":")[0] for function in functions)}:
                self._by_function[key].append(recorded)
        for key, codes in report["values"].items():
            self._values[key] |= dict.fromkeys((text, tuple(needs)) for text, needs in codes)
        self._obstacles |= report["obstacles"]

    def values(self) -> dict[str, list[Any]]:
        """A few short values for each parameter name and type."""

        def length(code: Any) -> int:
            return size((*code[1], code[0])) // 25 + 100 * any(map(uses_private, code[1]))

        return {key: sorted(codes, key=length)[:VALUES_PER_KEY] for key, codes in self._values.items()}

    def obstacle(self, site: Site) -> str | None:
        """What kept the tests' calls of this function from being written down."""
        return self._obstacles.get(f"{site.path}:{site.function}")

    def seeds(self, target: Target) -> list[tuple[Program, str]]:
        """Each with its test, if that test makes exactly these calls and runs the mutant."""
        site = target.site
        found = self._by_function.get(f"{site.path}:{site.function}", [])
        if not found or target.on_import:
            users = (self._by_function.get(f"{site.path}:{name}", []) for name in site.users)
            found = [*found, *_interleaved(users)] or self._by_function.get(site.path, [])
        if not found:
            found = _interleaved(seeds[:3] for key, seeds in self._by_function.items() if ":" not in key)
        by_test: dict[str, list[_Recorded]] = defaultdict(list)
        for recorded in sorted(found, key=lambda recorded: size(recorded.program)):
            by_test[recorded.test].append(recorded)
        ordered = sorted(
            _interleaved(by_test.values()),
            key=lambda recorded: (
                recorded.test not in target.reached_by,
                any(map(uses_private, recorded.program)),
            ),
        )
        seeds: dict[Program, str] = {}
        for recorded in ordered:
            if len(seeds) < SEEDS and not seeds.get(recorded.program):
                seeds[recorded.program] = (
                    recorded.test if recorded.exact and recorded.test in target.reached_by else ""
                )
        return list(seeds.items())
