"""Runs programs on the original and on one mutant at a time, and vouches for the differences."""

import locale
import os
import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from oracle_audit.explain.boundaries import watched
from oracle_audit.explain.codebase import Codebase
from oracle_audit.explain.difference import Difference, differences, disagreements, example_of
from oracle_audit.explain.example import Example, body
from oracle_audit.explain.literals import Literals
from oracle_audit.explain.observation import Observation, Observer
from oracle_audit.explain.program import FILENAME, Program, size, without
from oracle_audit.explain.site import Site
from oracle_audit.explain.stage import Stage, Stop
from oracle_audit.explain.worlds import World

RECORDED_SECONDS = 0.15
GENERATED_SECONDS = 0.02
REMEMBERED = 6_000
REPEATS = 3
RANDOM_REPEATS = 25


@dataclass(frozen=True)
class Witness:
    example: Example
    difference: Difference

    @property
    def private(self) -> bool:
        return self.difference.private

    @property
    def weakness(self) -> int:
        return self.difference.weakness

    @property
    def cost(self) -> tuple[bool, int]:
        return self.private, size(self.example.program) + 30 * self.weakness


class Bench:
    def __init__(self, codebase: Codebase, stage: Stage, path: str, original: Callable[[], World]) -> None:
        self.codebase = codebase
        self.on_import = False
        """Whether the mutant may matter to a program that never runs its line."""
        self.problem = ""
        """Why the last comparison says nothing, if it does not."""
        self._stage = stage
        self._observer = Observer(codebase, stage, path)
        self._new_original = self._new_mutant = original
        self._original = self._mutant = original()
        self._seen: dict[Program, Observation] = {}
        self._again: dict[Program, Observation] = {}
        self._paths: dict[frozenset[int], Program] = {}

    def install(self, mutant: Callable[[], World], on_import: bool) -> None:
        self._new_mutant, self._mutant, self.on_import = mutant, mutant(), on_import
        if len(self._seen) > REMEMBERED:
            self._seen.clear()
            self._again.clear()

    def clock(self) -> float:
        """CPU time, so that a busy machine finds as much, plus the time lost to programs that block."""
        return time.process_time() + self._stage.waited

    def known(self) -> list[Program]:
        """A short program for each path through the file that has been seen, with any mutant."""
        return list(self._paths.values())

    def original(self, program: Program, patient: bool = False) -> Observation:
        if (seen := self._seen.get(program)) is None:
            seconds = RECORDED_SECONDS if patient else GENERATED_SECONDS
            seen = self._seen[program] = self._observer.observe(program, self._original, seconds, trace=True)
            known = self._paths.get(seen.lines)
            if not seen.problem and not seen.accidents and (known is None or size(program) < size(known)):
                self._paths[seen.lines] = program
        return seen

    def sensible(self, program: Program) -> Program:
        """Without the statements that make no sense away from their test's mocks and fixtures."""
        accidents = self.original(program, patient=True).accidents
        return without(program, accidents) if accidents else program

    def variables(self, program: Program) -> dict[str, Any]:
        self._observer.observe(program, self._original, RECORDED_SECONDS)
        return self._observer.namespace

    def boundaries(self, program: Program, site: Site) -> list[Any]:
        with watched(site, self.codebase) as found:
            self._observer.observe(program, self._original, RECORDED_SECONDS)
        return found

    def inspecting[T](self, look: Callable[[Literals], T]) -> T | None:
        """Looks at the original's live objects, which may run their code and fail in any way."""
        with self._original.active(), self._stage.running(RECORDED_SECONDS, frozenset()):
            try:
                return look(self._original.literals)
            except Exception, SystemExit:
                pass
        return None

    def _differences(self, program: Program) -> list[Difference]:
        self.problem = ""
        original = self.original(program)
        if original.problem or original.accidents:
            return []
        mutant = self._observer.observe(program, self._mutant, 2 * GENERATED_SECONDS)
        if mutant.problem:
            self.problem = f"with the mutant, {mutant.problem}"
        if mutant.problem or not disagreements(original, mutant):
            return []
        if program not in self._again:
            self._again[program] = self._observer.observe(
                program, self._original, RECORDED_SECONDS, later=True
            )
        again = self._again[program]
        found = differences(program, original, again, mutant, self._stage.is_local)
        if not found and _only_noise(original, again):
            self.problem = "its results change from one run to the next"
        return found

    def still_shows(self, program: Program, witness: Witness) -> bool:
        found = self._differences(program)
        return bool(found) and found[0][:2] <= (witness.private, witness.weakness + 1)

    def witness(self, program: Program, public_only: bool = False) -> Witness | None:
        """A difference whose test has just passed on the original and failed on the mutant."""
        found = [found for found in self._differences(program) if not (public_only and found.private)]
        for difference in found[:4]:
            example = example_of(program, self.original(program), difference)
            if self._holds(example):
                return Witness(example, difference)
        return None

    def _holds(self, example: Example) -> bool:
        test = body(example)
        try:
            code = compile("\n".join([*test.imports, test.function("test")]), FILENAME, "exec")
        except SyntaxError:
            return False
        fixtures = frozenset(test.fixtures)

        def passes(world: World, later: bool = False) -> bool | None:
            outcome: bool | None = None
            with world.active(), self._stage.running(RECORDED_SECONDS, fixtures, later) as namespace:
                try:
                    exec(code, namespace)
                    state = _shared_state(self.codebase)
                    namespace["test"](*(namespace[name] for name in test.fixtures))
                    outcome = state == _shared_state(self.codebase) or None
                except Stop:
                    raise
                except BaseException:
                    outcome = False
            return None if self._stage.problem else outcome

        chance = random.getstate()
        if passes(self._original) is not True or passes(self._mutant) is not False:
            return False
        # Earlier programs may have left their mark on either world.
        repeats = REPEATS if random.getstate() == chance else RANDOM_REPEATS
        original, mutant = self._new_original(), self._new_mutant()
        if all(passes(original, later=bool(n)) is True and passes(mutant) is False for n in range(repeats)):
            return True
        self._original, self._mutant = self._new_original(), self._new_mutant()
        self._seen.clear()
        self._again.clear()
        return False


def _only_noise(original: Observation, again: Observation) -> bool:
    """Whether a statement's own result changed between two runs, as opposed to some timestamp deep inside."""
    return any(len(expression) <= 1 for _, expression in disagreements(original, again))


def _shared_state(codebase: Codebase) -> object:
    """What a test must leave as it found it, lest it break the tests that follow."""
    tables = [
        (name, id(value), len(value) if type(value) in (list, dict, set) else 0)
        for module in codebase.loaded().values()
        for name, value in vars(module).items()
        if not name.startswith("_") and type(value) is not type(sys)
    ]
    return tables, os.getcwd(), len(os.environ), locale.setlocale(locale.LC_ALL)
