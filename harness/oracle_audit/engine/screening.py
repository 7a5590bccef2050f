"""Finds the mutants that collection runs and yet does not feel.

An edited line often runs at import without the edit mattering there: it is in a branch that is not taken,
or it gives the same value. Such a mutant can be swapped in afterwards, and needs only the tests that run it.
One collection of the unmutated code, with a tripwire for each, tells them apart.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from oracle_audit.engine.outline import Outlines, digest
from oracle_audit.engine.patch import compiled_with_warnings
from oracle_audit.engine.plan import Plan
from oracle_audit.engine.store import Store
from oracle_audit.engine.suite import PATIENT, Change, Reroute, Route, Suite
from oracle_audit.engine.tripwire import Tripwire, tripwire_for, wired
from oracle_audit.engine.worker import Worker, WorkerLost
from oracle_audit.mutation.source import Sources
from oracle_audit.worker.messages import Order

CANNOT_REWRITE = (SyntaxError, ValueError, RecursionError, MemoryError)
"""A ValueError for text outside the file's encoding; a MemoryError for too many nested brackets."""


class Screening:
    def __init__(
        self, suite: Suite, sources: Sources, outlines: Outlines, store: Store, generation: str
    ) -> None:
        self._suite, self._sources, self._outlines = suite, sources, outlines
        self._store, self._generation = store, generation
        # A test's decorators run at collection, and a generation outlasts a change to them.
        loaded = filter(None, map(outlines.get, suite.profile.collection.noted("load")))
        self._name = "felt " + digest(sorted(outline.rest_key for outline in loaded))
        self._is_felt: dict[str, bool] = {}

    def load(self) -> None:
        self._is_felt = self._store.get(self._generation, self._name) or {}

    def is_due(self, plan: Plan) -> bool:
        return plan.tests_apart_from_import is not None and plan.key not in self._is_felt

    def narrowed(self, plan: Plan) -> Plan:
        """The plan as far as it has been screened."""
        apart = plan.tests_apart_from_import
        if apart is None or self._is_felt.get(plan.key, True):
            return plan
        key = digest(plan.key, "unfelt")
        return replace(plan, key=key, tests=apart, at_import=False, tests_apart_from_import=None)

    def screen(self, plans: Sequence[Plan], route: Route, worker: Worker) -> None:
        """If the collection goes wrong, the plans stay as they are."""
        files, watched = self._rewrite(plans)
        if not watched:
            return
        order, limits = Order(tests=[], tripwire=True), self._suite.limits(PATIENT)
        with suppress(Reroute, WorkerLost):
            trial = self._suite.execute(worker, route, order, Change(files), limits)
            if trial.has_ended and not (trial.failures or trial.fault):
                quiet, notes = watched - trial.tripped, trial.all_notes
                self._is_felt |= {
                    plan.key: number not in quiet or ("load", plan.mutant.path) not in notes
                    for number, plan in enumerate(plans)
                }
                self._store.put(self._generation, {self._name: self._is_felt})

    def _rewrite(self, plans: Sequence[Plan]) -> tuple[dict[str, bytes], set[int]]:
        """The files with their tripwires, and the positions of the plans that have one."""
        tripwires: defaultdict[str, dict[int, Tripwire]] = defaultdict(dict)
        for number, plan in enumerate(plans):
            (edit,) = plan.mutant.edits
            with suppress(*CANNOT_REWRITE):
                if tripwire := tripwire_for(edit, self._outlines[edit.path]):
                    tripwires[edit.path][number] = tripwire
        files, watched = {}, set[int]()
        for path, own in tripwires.items():
            with suppress(*CANNOT_REWRITE):
                text = wired(self._outlines[path].text, own)
                compiled_with_warnings(text, path)
                files[path] = text.encode(self._sources[path].encoding)
                watched.update(own)
        return files, watched
