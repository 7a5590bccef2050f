"""Finds the tests that could feel a mutant through the state that other tests left behind."""

from collections import defaultdict
from collections.abc import Callable

from oracle_audit.engine.outline import bits
from oracle_audit.engine.profile import Profile, Tests, after_first, union
from oracle_audit.engine.trial import Trial
from oracle_audit.worker.state import Leaks, combine

UNTOUCHED = 0


class Leftovers:
    """What a passing trial left, by label."""

    def __init__(self, profile: Profile, trial: Trial) -> None:
        self._profile = profile
        self._ran = profile.named(trial.ran)
        self._content: Leaks = {}
        self._writers: defaultdict[str, Tests] = defaultdict(int)
        for tests, leaks in trial.leaks:
            self._add(profile.named(tests), leaks, self._content)
        for test, notes in trial.notes.items():
            files: Leaks = {f"file:{path}": None for kind, path in notes if kind == "write"}
            self._add(profile.named([test]) or self._ran, files, self._content)
        # A write that the mutant leaves out is felt too.
        self._in_baseline: Leaks = {}
        for index in bits(self._ran & profile.leaking):
            self._add(1 << index, profile.records[index].leaks, self._in_baseline)

    def _add(self, writers: Tests, leaks: Leaks, into: Leaks) -> None:
        combine(into, leaks)
        for label in leaks:
            self._writers[label] |= writers

    def felt_by(self, trusted: Tests, kept_order: Tests, control: Callable[[], Trial]) -> Tests:
        """The readers of state that differs from an unmutated run's, with the tests that leave state.

        Empty if they have all run already, among the tests that `kept_order`.
        """
        exposed = {}
        for label, writers in self._writers.items():
            if self._differs(label, self._in_baseline):
                readers = self._profile.readers(label) & trusted & after_first(writers)
                settled = self._ran if label.startswith("=") else 0 if writers & ~kept_order else kept_order
                if readers & ~settled:
                    exposed[label] = readers
        if exposed and all(self._content.get(label, UNTOUCHED) is not None for label in exposed):
            usual = Leftovers(self._profile, control())._content
            exposed = {label: readers for label, readers in exposed.items() if self._differs(label, usual)}
        return union([*exposed.values(), *self._writers.values()]) if exposed else 0

    def _differs(self, label: str, usual: Leaks) -> bool:
        content = self._content.get(label, UNTOUCHED)
        return content is None or content != usual.get(label, UNTOUCHED)
