"""Names each test by what it is, so that the cache knows it again after an edit."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from oracle_audit.engine.dependencies import Dependencies
from oracle_audit.engine.outline import bits, digest
from oracle_audit.engine.profile import Flow, Profile, Tests


class Names:
    """A key for each test, which also changes with those of the tests that feed it."""

    def __init__(self, own_keys: Sequence[object], flows: Sequence[Flow]) -> None:
        written: list[list[int]] = [[] for _ in own_keys]
        read: list[list[int]] = [[] for _ in own_keys]
        for number, (writers, readers) in enumerate(flows):
            for members, tests in ((written, writers), (read, readers)):
                for index in bits(tests):
                    members[index].append(number)
        self._keys: list[str] = []
        fed = [""] * len(flows)
        for index, own in enumerate(own_keys):
            self._keys.append(digest(own, " ".join(sorted({fed[number] for number in read[index]} - {""}))))
            for number in written[index]:
                fed[number] = digest(fed[number], self._keys[-1])
        self._position = {key: index for index, key in enumerate(self._keys)}

    def of(self, tests: Tests) -> list[str]:
        return [self._keys[index] for index in bits(tests)]

    def find(self, keys: Iterable[str]) -> Tests:
        """Those that are still there."""
        return sum(1 << position for position in self.positions(keys))

    def positions(self, keys: Iterable[str]) -> list[int]:
        return [self._position[key] for key in keys if key in self._position]


class Identities:
    def __init__(self, profile: Profile, dependencies: Dependencies) -> None:
        self._profile, self._dependencies = profile, dependencies
        self._own = [(each.id, each.own, dependencies.on("frame", each.file)) for each in profile.records]
        self.by_text = Names(self._own, profile.flows)
        """They change with the test and with its file."""

    @cached_property
    def by_baseline(self) -> Names:
        """They also change with all that the test ran and read in the baseline."""
        rests_on = (sorted(self._dependencies.of_record(record)) for record in self._profile.records)
        return Names(list(map(digest, self._own, rests_on, strict=True)), self._profile.influences)
