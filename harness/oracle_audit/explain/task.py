"""The task that searches, inside the engine's guard, for a few mutants of one file."""

import importlib
import time
import types
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oracle_audit.explain import exploration
from oracle_audit.explain.bench import Bench, Witness
from oracle_audit.explain.codebase import Codebase
from oracle_audit.explain.program import Code, Program
from oracle_audit.explain.search import Search, Seed
from oracle_audit.explain.site import Site
from oracle_audit.explain.stage import Stage
from oracle_audit.explain.worlds import Copy, Live, World
from oracle_audit.mutation.mutant import Edit
from oracle_audit.mutation.source import Sources

if TYPE_CHECKING:
    from oracle_audit.worker.lab import Lab

SLOW_IMPORT = 0.06
"""Past this many seconds, swapping a function is preferred to importing the project again."""
IMPORT_SECONDS = 20.0
SHARED = 12


def explain(lab: Lab, payload: dict[str, Any]) -> None:
    """Reports each mutant's id as it starts on it, and then what it found."""
    codebase = Codebase(lab.root, payload["sources"])
    exploration.prepare(lab.scratch)
    lab.seal()
    warnings.simplefilter("ignore")
    stage = Stage(lab.scratch, lambda: lab.refusals)
    maker = _WorldMaker(lab, codebase, stage, payload["path"])
    bench = Bench(codebase, stage, payload["path"], maker.original)
    seen = {
        key: [Code(text, tuple(needs)) for text, needs in codes] for key, codes in payload["values"].items()
    }
    earlier: dict[Program, None] = {}
    for order in payload["mutants"]:
        lab.report({"started": order["id"]})
        site = Site(**order["site"])
        mutant = maker.mutant([Edit(*edit) for edit in order["edits"]], order["on_import"])
        if isinstance(mutant, str):
            lab.report({"id": order["id"], "problems": [mutant]})
            continue
        bench.install(mutant, order["on_import"])
        seeds = [Seed(tuple(program), test) for program, test in order["seeds"]]
        result = Search(bench, site, seen, payload["seconds"]).run(seeds, list(earlier)[::-1][:SHARED])
        if result.witness:
            earlier[result.witness.example.program] = None
        lab.report(
            {
                "id": order["id"],
                "witness": result.witness and _plain(result.witness),
                "unasserted": result.unasserted
                and {"test": result.unasserted[0], **_plain(result.unasserted[1])},
                "inputs": {
                    "recorded": result.recorded,
                    "generated": result.generated,
                    "compared": result.compared,
                },
                "problems": list(dict.fromkeys(result.problems)),
            }
        )


def _plain(witness: Witness) -> dict[str, Any]:
    difference = witness.difference
    return {
        "example": witness.example.plain(),
        "original": difference.original,
        "mutant": difference.mutant,
        "public": not difference.private,
    }


class _WorldMaker:
    def __init__(self, lab: Lab, codebase: Codebase, stage: Stage, path: str) -> None:
        self._lab = lab
        self._codebase = codebase
        self._stage = stage
        self._module = codebase.module_name(path)
        self._sources = Sources(Path(lab.root))
        self._can_copy = self._imports(Copy(codebase, {}))
        self._import_problem = stage.problem or "it raises an exception"
        # The first import also read the code from disk.
        started = time.process_time()
        self._prefers_copies = (
            self._can_copy
            and self._imports(Copy(codebase, {}))
            and time.process_time() - started < SLOW_IMPORT
        )

    def _imports(self, world: World) -> bool:
        with world.active(), self._stage.running(IMPORT_SECONDS, frozenset()):
            try:
                importlib.import_module(self._module)
            except Exception, SystemExit:
                return False
        return not self._stage.problem

    def original(self) -> World:
        if self._prefers_copies or self._module not in self._codebase.loaded():
            return self._copy({})
        return Live(self._codebase)

    def _copy(self, edited: dict[str, types.CodeType]) -> World:
        world = Copy(self._codebase, edited)
        self._imports(world)
        return world

    def mutant(self, edits: list[Edit], on_import: bool) -> Callable[[], World] | str:
        """What makes the mutant's world, or why nothing can."""
        if not self._prefers_copies and not on_import and self._module in self._codebase.loaded():
            swap = self._lab.swap([(edit.path, edit.start, edit.end, edit.replacement) for edit in edits])
            if swap:
                return partial(Live, self._codebase, swap)
        if not self._can_copy and self._module not in self._codebase.loaded():
            return f"{self._module} cannot be imported here, since {self._import_problem}"
        if not self._can_copy:
            return f"{self._module} cannot be imported a second time in one process"
        edited = {
            filename: compile(self._sources[path].edited(edits), filename, "exec", dont_inherit=True)
            for path in {edit.path for edit in edits}
            for filename in [self._codebase.absolute(path)]
        }
        return partial(self._copy, edited)
