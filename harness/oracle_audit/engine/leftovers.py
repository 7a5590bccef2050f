"""Finds the tests that could feel a mutant through the state that other tests left behind."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from oracle_audit.engine.outline import bits
from oracle_audit.engine.profile import Profile, Tests, after_first, files_written, union
from oracle_audit.engine.trial import Trial
from oracle_audit.worker.messages import Note
from oracle_audit.worker.state import KEPT_ALIVE, Leaks

UNTOUCHED = 0


class Leftovers:
    """What some of a trial's tests left, by label."""

    def __init__(self, profile: Profile, tests: Tests, trial: Trial | None) -> None:
        """With no trial, in the baseline."""
        self.content: Leaks = {}
        self.writers: defaultdict[str, Tests] = defaultdict(int)
        if trial is None:
            for index in bits(tests & profile.leaking):
                self._add(1 << index, profile.records[index].leaks)
            return
        for names, leaks in trial.leaks:
            self._add(profile.named(names) & tests, leaks)
        for test, notes in trial.notes.items():
            self._add(profile.named([test]) & tests if test else tests, _written(notes))

    def _add(self, writers: Tests, leaks: Leaks) -> None:
        if writers:
            for label, content in leaks.items():
                before = self.content.get(label, UNTOUCHED)
                is_known = before is not None and content is not None
                self.content[label] = hash((before, writers, content)) if is_known else None
                self.writers[label] |= writers

    def differs(self, label: str, usual: Leftovers) -> bool:
        content = self.content.get(label, UNTOUCHED)
        return content is None or content != usual.content.get(label, UNTOUCHED)


def felt_later(
    profile: Profile,
    trial: Trial,
    tainted: Tests,
    kept_order: Tests,
    trusted: Tests,
    control: Callable[[], Trial],
) -> tuple[Tests, set[str]]:
    """The tests that can see state which the mutant changed, with those that leave it, and that state.

    There are no such tests if they have all run. `tainted` tests ran the mutant. So, in effect, did those
    that then saw what these left. What any other test leaves is as it would be with no mutant.
    """
    ran, control = profile.named(trial.ran), cache(control)
    while True:
        left, in_baseline = Leftovers(profile, tainted, trial), Leftovers(profile, tainted, None)
        # A write that the mutant leaves out is felt too.
        labels = {label for label in left.writers | in_baseline.writers if left.differs(label, in_baseline)}
        writers = {label: left.writers[label] | in_baseline.writers[label] for label in labels}
        readers = {label: profile.readers(label) & trusted & after_first(writers[label]) for label in labels}
        exposed = {
            label
            for label in labels
            if readers[label]
            & ~(ran if label.startswith("=") else 0 if writers[label] & ~kept_order else kept_order)
        }
        spreading = {label for label in labels if readers[label] & ran & ~tainted}
        costly = exposed | spreading | labels & {KEPT_ALIVE}
        if any(left.content.get(label, UNTOUCHED) is not None for label in costly):
            usual = Leftovers(profile, tainted, control())
            labels = {label for label in labels if left.differs(label, usual)}
            exposed, spreading = exposed & labels, spreading & labels
            profile.restless |= {label for label in exposed if usual.differs(label, in_baseline)}
        if exposed:
            return union([*(readers[label] for label in exposed), *writers.values()]), labels
        if not spreading:
            return 0, labels
        tainted |= union(readers[label] for label in spreading) & ran


def with_unusual_writers(profile: Profile, trial: Trial) -> set[str]:
    """The state that tests changed which, in the baseline, left it alone."""
    files = (([test], _written(notes)) for test, notes in trial.notes.items() if test)
    return {
        label
        for names, leaks in (*trial.leaks, *files)
        for label in leaks
        if not (label.startswith("=") or profile.writers(label) & profile.named(names))
    }


def _written(notes: set[Note]) -> Leaks:
    return dict.fromkeys(files_written(notes))
