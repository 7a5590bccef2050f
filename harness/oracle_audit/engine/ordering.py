"""Puts the likeliest killer first. It rests on counts and coarse classes, so that runs agree."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache

from oracle_audit.engine.outline import bits
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.profile import Profile, Record, Tests, family_of

SLOW_SECONDS = (0.03, 0.3, 3.0)
COSTLY_SETUP_SECONDS = 0.02
RECENT_SELECTIONS = 256
GUESSES = 8
GUESSED_SHARE = 1 / 6
GUESSED_FAMILIES = 3
TELLING_SURVIVALS = 3
SECOND_TRY_SHARE = 1 / 12
# What the import route takes to get going, and to collect one test.
START_SECONDS, COLLECTION_SECONDS = 0.05, 0.0003


@dataclass(frozen=True)
class Hints:
    """The tests that killed this mutant's neighbours, the most telling first."""

    kills: tuple[tuple[int, str], ...] = ()
    survivals: int = 0
    """How many in a row have survived since."""

    def with_survival(self) -> Hints:
        return Hints(self.kills, self.survivals + 1)

    @property
    def expects_survival(self) -> bool:
        return self.survivals >= TELLING_SURVIVALS

    def with_kill(self, plan: Plan, test: str) -> Hints:
        return Hints((*self.kills, (plan.mutant.line, test)))

    def best_for(self, plan: Plan) -> list[str]:
        newest_first = self.kills[::-1]
        return [test for line, test in sorted(newest_first, key=lambda kill: kill[0] != plan.mutant.line)]


class Ordering:
    def __init__(self, profile: Profile, chancy: Tests) -> None:
        self._profile, self._chancy = profile, chancy
        self._cost = [(_slowness(record), _breadth(record)) for record in profile.records]
        self._families = [family_of(record.id) for record in profile.records]
        self._members: defaultdict[str, Tests] = defaultdict(int)
        for index, family in enumerate(self._families):
            self._members[family] |= 1 << index
        costly = sum(
            1 << index
            for index, record in enumerate(profile.records)
            if record.shared_seconds > COSTLY_SETUP_SECONDS
        )
        self.in_place: Tests = profile.entangled | costly
        """Tests that run in pytest's order."""
        self._suite_seconds = sum(record.cpu_seconds + COLLECTION_SECONDS for record in profile.records)
        self._ranked = lru_cache(RECENT_SELECTIONS)(self._rank)

    def family(self, test: str) -> Tests:
        """The test with all its parameters."""
        return self._members.get(family_of(test), 0)

    def ranked(self, plan: Plan, tests: Tests, hints: list[str]) -> list[int]:
        position = self._profile.position
        hinted = [position[test] for test in hints if test in position and tests >> position[test] & 1]
        if likely := plan.likely & tests:
            hinted = [index for index in hinted if likely >> index & 1] or hinted[:1]
            if hinted and not likely >> hinted[0] & 1:
                hinted.insert(0, self._ranked(plan.unit, likely, tests)[0])
        return list(dict.fromkeys(hinted + self._ranked(plan.unit, plan.likely & tests, tests)))

    def worth_a_guess(self, ranked: list[int]) -> list[str]:
        """The first few, to be tried before all run in pytest's order. For a survivor they are wasted."""
        few = ranked[: min(GUESSES, int(len(ranked) * GUESSED_SHARE))]
        return [self._profile.records[index].id for index in few if not self._cost[index][0]]

    def worth_collecting(self, ranked: list[int], hints: list[str]) -> list[str]:
        """The first few, and then their other parameters, which are collected anyway."""
        records = self._profile.records
        near = [
            index
            for index in ranked
            if records[index].id in hints or records[index].file == records[ranked[0]].file
        ]
        families = list(dict.fromkeys(self._families[index] for index in near))
        chosen = set(families[: GUESSED_FAMILIES if hints else GUESSES])
        return [
            records[index].id
            for index in near
            if self._families[index] in chosen and not self._cost[index][0]
        ]

    def worth_a_second_try(self, tests: Tests) -> Tests:
        """The quickest of these, for a small share of what the whole suite takes."""
        records, chosen = self._profile.records, 0
        budget = SECOND_TRY_SHARE * self._suite_seconds - START_SECONDS
        for index in sorted(bits(tests), key=lambda index: records[index].seconds):
            budget -= records[index].seconds + COLLECTION_SECONDS
            if budget < 0:
                break
            chosen |= 1 << index
        return chosen

    def _rank(self, unit: str, likely: Tests, tests: Tests) -> list[int]:
        words = [word for word in re.split(r"[._]+", unit.lower()) if len(word) > 2]
        seen: Counter[str] = Counter()
        keys = {}
        for index in bits(tests):
            family = self._families[index]
            slowness, breadth = self._cost[index]
            related = sum(word in family.lower() for word in words)
            # One case of each test before a second case of any.
            is_chancy = self._chancy >> index & 1
            keys[index] = (not likely >> index & 1, slowness, is_chancy, seen[family], -related, breadth)
            seen[family] += 1
        return sorted(keys, key=keys.__getitem__)


def _slowness(record: Record) -> int:
    seconds = record.seconds if record.waited else record.cpu_seconds
    return sum(seconds > bound for bound in SLOW_SECONDS)


def _breadth(record: Record) -> int:
    """Negative lines of the test's own body: a longer test checks more."""
    return -record.reach.get(record.file, {}).get(record.own, 0).bit_count()
