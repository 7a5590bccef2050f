"""Keeps the baseline by test, so that after an edit only the tests that it reaches are measured again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from oracle_audit.engine.dependencies import Dependencies, Dependency
from oracle_audit.engine.profile import Profile, Record, Tests, union
from oracle_audit.engine.store import Store


@dataclass(frozen=True)
class Recalled:
    findings: dict[str, Any]
    records: list[Record]
    """An empty one for each new test."""
    changed: Tests
    has_lost_tests: bool


class SavedBaseline:
    def __init__(self, store: Store, key: str, dependencies: Dependencies) -> None:
        self._store, self._key, self._dependencies = store, key, dependencies

    def recall(self, tests: Mapping[str, str]) -> Recalled | None:
        """`tests` gives the key of each one's own text. None if the whole suite has to run."""
        saved = self._store.get(self._key, "profile")
        if saved is None or not self._dependencies.hold(saved["lazy"]):
            return None
        holding = [self._dependencies.hold([dependency]) for dependency in saved["dependencies"]]
        known = {fields["id"]: (Record(**fields), rests_on) for fields, rests_on in saved["records"]}
        if [test for test in known if test in tests] != [test for test in tests if test in known]:
            return None
        gone = [known[test][0] for test in known.keys() - tests.keys()]
        if any(record.leaks or record.failure or _leaves_state(record) for record in gone):
            return None
        records, changed = [], 0
        for position, (test, own) in enumerate(tests.items()):
            record, rests_on = known.get(test, (Record(test), None))
            if rests_on is None or record.own != own or not all(holding[index] for index in rests_on):
                changed |= 1 << position
            records.append(record)
        return Recalled(saved["findings"], records, changed, bool(gone))

    def save(self, records: list[Record], findings: dict[str, Any], lazy: set[Dependency]) -> None:
        numbers: dict[Dependency, int] = {}
        saved = []
        for record in records:
            rests_on = self._dependencies.of_record(record) | {self._dependencies.on("frame", record.file)}
            saved.append((vars(record), [numbers.setdefault(each, len(numbers)) for each in rests_on]))
        profile = {"records": saved, "dependencies": list(numbers), "lazy": lazy, "findings": findings}
        self._store.put(self._key, {"profile": profile})

    def lazy_dependencies(self, records: list[Record]) -> set[Dependency]:
        """A module that one test imports is there for all the later ones."""
        found, own = set(), self._dependencies.test_files
        for record in records:
            if record.noted("load") or record.noted("load-foreign"):
                found |= {each for each in self._dependencies.of_record(record) if each[1] not in own}
        return {each for each in found if each[0] != "tree" and each[:2] != ("env", "*")}


def renewed(
    profile: Profile,
    stale: Tests,
    profile_of: Callable[[list[Record]], Profile],
    measure: Callable[[list[str]], dict[str, Record] | None],
) -> Profile | None:
    """Measures the stale tests, and all that pass state to or from them. None if that will not do."""
    # What a changed test reads is not known yet, so every earlier test that leaves state runs too.
    earlier = enumerate(profile.records[: stale.bit_length()])
    stale |= union(1 << index for index, record in earlier if _leaves_state(record))
    done = 0
    while stale & ~done:
        records = profile.records
        if (fresh := measure(profile.ids(stale))) is None:
            return None
        if any(_locale_set_by(each) != _locale_set_by(fresh.get(each.id, each)) for each in records):
            return None
        done, stale = stale, profile.with_followers(stale)
        profile = profile_of([fresh.get(record.id, record) for record in records])
        stale = profile.with_feeders(profile.with_followers(stale))
    return profile


def _leaves_state(record: Record) -> bool:
    has_leaks = any(not label.startswith("=") for label in record.leaks)
    leaves_files = any(not path.startswith("~") for path in record.noted("write"))
    return has_leaks or leaves_files or bool(_locale_set_by(record) or record.noted("load"))


def _locale_set_by(record: Record) -> str:
    return next((after for before, after in record.noted("locales") if before != after), "")
