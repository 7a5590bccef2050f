"""Chooses the tests that run before a killer, so that it finds the state that it would in the suite."""

from oracle_audit.engine.profile import Profile, Tests, union

MOST = 30
LATEST_WRITERS = 2


class Feeders:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.few_will_do: dict[str, bool] = {}
        """Whether a test, after its main feeders alone, ran the lines that it does in the suite."""

    def before(self, test: str, trusted: Tests) -> list[str]:
        """Ends with the test. It has all its feeders, unless there are too many."""
        profile = self._profile
        bit = profile.named([test])
        feeders = profile.with_feeders(bit) & trusted & ~bit
        if feeders.bit_count() > MOST:
            nearest = 0 if self.few_will_do.get(test, True) else _last(feeders, MOST)
            feeders = _last(self._main(bit) & trusted, MOST) | nearest
        return [*profile.ids(feeders), test]

    def is_in_doubt(self, test: str, trusted: Tests) -> bool:
        feeders = self._profile.with_feeders(self._profile.named([test])) & trusted
        return feeders.bit_count() > MOST + 1 and test not in self.few_will_do

    def _main(self, test: Tests) -> Tests:
        """For each piece of state that it can see, the test that first changed it, and the latest."""
        earlier = (writers & (test - 1) for writers, readers in self._profile.flows if readers & test)
        return union(writers & -writers | _last(writers, LATEST_WRITERS) for writers in earlier)


def _last(tests: Tests, count: int) -> Tests:
    rest = tests
    for _ in range(min(count, tests.bit_count())):
        rest ^= 1 << rest.bit_length() - 1
    return tests ^ rest
