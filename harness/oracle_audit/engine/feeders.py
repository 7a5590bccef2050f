"""Chooses the tests that run before a killer, so that it finds the state that it would in the suite."""

from collections import defaultdict

from oracle_audit.engine.outline import Reach
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.profile import Profile, Tests, union, up_to_last
from oracle_audit.engine.trial import Trial

MOST = 30


class Feeders:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.traces: dict[str, dict[str, Reach]] = {}
        """What a test with too many feeders ran after only some of them. Nothing, if it failed."""
        self._learnt: defaultdict[str, Tests] = defaultdict(int)
        """Those whose state a test has come near only under a mutant."""

    def before(self, test: str, trusted: Tests, plan: Plan) -> list[str]:
        """Ends with the test."""
        feeders = self._all(test, trusted)
        if feeders.bit_count() > MOST and not self._needs_all(test, plan):
            bit, flows = self._profile.named([test]), self._profile.flows
            earlier = [self._learnt[test], *(writers for writers, readers in flows if readers & bit)]
            earlier = [writers & feeders for writers in earlier]
            feeders = _last(feeders, MOST) | union(each & -each | _last(each, 1) for each in earlier)
        return [*self._profile.ids(feeders), test]

    def unforeseen(self, trial: Trial, kept_order: Tests = 0) -> Tests:
        """Earlier tests that leave state for a function or a file which these came to only under a mutant.

        Those are left out that ran before them anyway, since both kept their order.
        """
        profile, found = self._profile, 0
        for names, called, notes in trial.stretches() if profile.writing else ():
            tests = profile.named(names)
            writers = union(
                profile.writers(f"file:{name}") for kind, name in notes if kind in ("read", "probe")
            )
            for path, key in profile.units_called(called or ()):
                if feeding := profile.writers_for(path, key):
                    writers |= feeding & up_to_last(tests & ~profile.reaching({key: -1})) >> 1
            found |= writers & up_to_last(tests) >> 1 & ~(0 if tests & ~kept_order else kept_order)
        return found

    def learn_from(self, trial: Trial, test: str, trusted: Tests) -> bool:
        """Whether the test turns out to have more of them."""
        earlier = trusted & up_to_last(self._profile.named([test])) >> 1
        more = self.unforeseen(trial) & earlier & ~self._all(test, trusted)
        self._learnt[test] |= more
        return bool(more)

    def is_untraced(self, test: str, trusted: Tests) -> bool:
        return test not in self.traces and self._all(test, trusted).bit_count() > MOST

    def _all(self, test: str, trusted: Tests) -> Tests:
        bit = self._profile.named([test])
        return self._profile.with_feeders(bit | self._learnt[test]) & trusted & ~bit

    def _needs_all(self, test: str, plan: Plan) -> bool:
        """Whether fewer sent it another way, through its own file or the mutated one."""
        record, trace = self._profile.records[self._profile.position[test]], self.traces.get(test)
        if not trace:
            return trace is not None
        # Alone, it may be the one to load a module or to fill a cache, and so run more of the source.
        source = ((record.reach.get(path, {}), trace.get(path, {})) for path in plan.paths)
        has_missed_lines = any(
            mask & ~ran.get(key, 0) for usual, ran in source for key, mask in usual.items()
        )
        return has_missed_lines or trace.get(record.file) != record.reach.get(record.file)


def _last(tests: Tests, count: int) -> Tests:
    rest = tests
    for _ in range(min(count, tests.bit_count())):
        rest ^= 1 << rest.bit_length() - 1
    return tests ^ rest
