"""Looks for a program that tells a mutant from the original."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from oracle_audit.explain import exploration, shrinking, synthesis
from oracle_audit.explain.bench import Bench, Witness
from oracle_audit.explain.program import Code, Program, size, uses_private, without
from oracle_audit.explain.site import Site
from oracle_audit.explain.splice import Slot, Splice, spliced, unaliased
from oracle_audit.explain.suggestions import Suggestions
from oracle_audit.explain.variations import Variations, with_result_named

STARTS = 8
SYSTEMATIC_SHARE = 0.7
PATIENCE = 0.25
"""The share of the budget spent looking for a public difference once a private one is known."""
SHRINK_SECONDS = 0.4


class Seed(NamedTuple):
    program: Program
    test: str
    """The test that makes exactly these calls and runs the mutant, if one does."""


@dataclass
class Result:
    witness: Witness | None = None
    """The best for a test."""
    unasserted: tuple[str, Witness] | None = None
    recorded: int = 0
    generated: int = 0
    compared: int = 0
    """How many programs ran the edit, and gave the same result twice."""
    problems: list[str] = field(default_factory=list)
    """Why the others that ran it could not be compared."""


class _Opened(NamedTuple):
    program: Program
    splices: Sequence[Splice]
    slots: Sequence[Slot]


class Search:
    def __init__(self, bench: Bench, site: Site, seen: Mapping[str, Sequence[Code]], seconds: float) -> None:
        self._bench = bench
        self._site = site
        self._suggestions = Suggestions(site, seen)
        self._seconds = seconds
        self._start = bench.clock()
        self._deadline = self._start + seconds
        self._tried: set[Program] = set()
        self._recorded: set[Program] = set()
        self._promising: dict[tuple[int, frozenset[int]], Program] = {}
        self._opened: list[_Opened] = []
        self._result = Result()

    def run(self, seeds: Sequence[Seed], earlier: Sequence[Program]) -> Result:
        """`earlier` told neighbouring mutants apart: if one does so again, they share a test."""
        result = self._result
        for seed in seeds:
            if self._is_over() and (result.unasserted or self._bench.clock() > self._deadline):
                break
            program = self._bench.sensible(unaliased(seed.program))
            result.recorded += 1
            self._recorded.add(program)
            witness = self._try(program, recorded=True)
            if witness and seed.test and (not result.unasserted or witness.cost < result.unasserted[1].cost):
                result.unasserted = seed.test, witness
            if result.recorded >= 12 and self._is_over():
                break
        shared = self._share(earlier)
        if not shared:
            self._look_further()
        self._shrink(test_too=not shared)
        return result

    def _share(self, earlier: Sequence[Program]) -> bool:
        best = self._result.witness
        for program in earlier:
            if self._distance(self._bench.original(program).lines) == 0:
                witness = self._bench.witness(program)
                if witness and not witness.private and (not best or witness.weakness <= best.weakness + 1):
                    self._result.witness = witness
                    return True
        return False

    def _look_further(self) -> None:
        for program in self._synthesised():
            if not self._is_over():
                self._try(program)
        for program in self._bench.known():
            self._consider(program)
        if self._site.operands and not self._is_over():
            nearest = [program for _, program in self._starts()[:2]]
            self._suggestions.add(
                [value for one in nearest for value in self._bench.boundaries(one, self._site)]
            )
        self._vary(self._start + self._seconds * SYSTEMATIC_SHARE)
        if not self._is_over() and self._opened:
            self._combine()
        if not self._result.witness and self._site.constant:
            for program in self._made(synthesis.reads_of, self._site.constant):
                self._try(program)

    def _is_over(self) -> bool:
        witness = self._result.witness
        return bool(witness and not witness.private) or self._bench.clock() > self._deadline

    def _distance(self, lines: frozenset[int]) -> int:
        """0 if the edit ran, 1 if its function did, 2 if its file did."""
        site = self._site
        if not lines.isdisjoint(site.lines) or not site.lines:
            return 0
        if self._bench.on_import:
            return 0
        return 1 if -site.span[0] in lines else 2 if lines else 3

    def _consider(self, program: Program) -> bool:
        """Keeps the shortest program for each path through the file, and says whether this path is new."""
        seen = self._bench.original(program)
        if seen.problem or seen.accidents:
            return False
        key = (self._distance(seen.lines), seen.lines)
        known = self._promising.get(key)
        if known is None or self._awkwardness(program) < self._awkwardness(known):
            self._promising[key] = program
        return known is None

    def _try(self, program: Program, recorded: bool = False) -> Witness | None:
        result = self._result
        if not program or (program in self._tried and not recorded):
            return None
        self._tried.add(program)
        result.generated += not recorded
        seen = self._bench.original(program, patient=recorded)
        if seen.problem and not self._distance(seen.lines):
            result.problems.append(seen.problem)
        self._consider(program)
        if seen.problem or seen.accidents or self._distance(seen.lines):
            return None
        best = result.witness
        witness = self._bench.witness(program, public_only=bool(best) and not recorded)
        if self._bench.problem:
            result.problems.append(self._bench.problem)
        else:
            result.compared += 1
        if witness and (best is None or witness.cost < best.cost):
            result.witness = witness
            self._deadline = min(self._deadline, self._bench.clock() + self._seconds * PATIENCE)
        return witness

    def _made(self, make: Callable[..., Iterator[Program]], name: str) -> list[Program]:
        return self._bench.inspecting(lambda literals: list(make(name, literals, self._suggestions))) or []

    def _synthesised(self) -> Iterator[Program]:
        for name in filter(None, (self._site.function, self._site.constant, *self._site.users)):
            if not self._is_over():
                yield from self._made(synthesis.calls_of, name)

    def _open(self, program: Program) -> Iterator[Program]:
        namespace = self._bench.variables(program)
        program = with_result_named(program, namespace)
        codebase = self._bench.codebase
        found = self._bench.inspecting(lambda _: Variations(program, namespace, self._suggestions, codebase))
        yield program
        if found and found.splices:
            self._opened.append(_Opened(program, found.splices, found.slots))
            for splice in found.splices:
                yield spliced(program, [splice])

    def _starts(self) -> list[tuple[int, Program]]:
        """The nearest programs, short ones first, each running some line that those before it do not."""
        first, last = self._site.span
        ranked = sorted(self._promising.items(), key=lambda item: (item[0][0], self._awkwardness(item[1])))
        chosen: list[tuple[int, Program]] = []
        spare: list[tuple[int, Program]] = []
        covered: set[int] = set()
        for (distance, lines), program in ranked:
            if distance <= ranked[0][0][0] + (len(chosen) < 2):
                inside = {line for line in lines if first <= line <= last or not last}
                fresh = inside - covered or (len(chosen) < STARTS // 2 and lines - covered)
                (chosen if fresh else spare).append((distance, program))
                covered |= lines
        return (chosen + spare)[:STARTS]

    def _vary(self, until: float) -> None:
        """Takes turns among programs, one change at a time, and follows those that get nearer."""
        queue = deque((distance, self._open(program)) for distance, program in self._starts())
        first, last = self._site.span
        covered = {line for _, lines in self._promising for line in lines}
        while queue and not self._is_over() and self._bench.clock() < until:
            distance, variants = queue.popleft()
            if (program := next(variants, None)) is None:
                continue
            queue.append((distance, variants))
            self._try(program)
            seen = self._bench.original(program)
            if seen.problem or seen.accidents:
                continue
            nearer = self._distance(seen.lines)
            fresh = seen.lines - covered
            covered |= seen.lines
            if nearer < min(other for other, _ in queue):
                queue = deque([(nearer, self._open(program)), *list(queue)[:2]])
            elif (
                nearer <= distance
                and fresh
                and (len(queue) < 2 * STARTS or any(first <= n <= last for n in fresh))
            ):
                queue.appendleft((nearer, self._open(program)))

    def _combine(self) -> None:
        def distance(opened: _Opened) -> int:
            return self._distance(self._bench.original(opened.program).lines)

        def attempt(program: Program) -> None:
            if self._is_over():
                raise exploration.Enough
            self._try(program)

        nearest = min(map(distance, self._opened))
        options = [opened for opened in self._opened if distance(opened) == nearest][:STARTS]
        exploration.search(options, self._suggestions.texts, self._suggestions.numbers, attempt)

    def _shrink(self, test_too: bool) -> None:
        result = self._result
        same = result.unasserted and result.unasserted[1] is result.witness
        if result.unasserted:
            result.unasserted = (
                result.unasserted[0],
                self._shrunk(result.unasserted[1], shrinking.fewer_statements),
            )
            result.witness = result.unasserted[1] if same else result.witness
        if result.witness and test_too:
            witness = result.witness if same else self._shrunk(result.witness, shrinking.fewer_statements)
            plain = self._shrunk(witness, partial(shrinking.plainer, familiar=self._familiar()))
            result.witness = witness if plain is witness else self._shrunk(plain, shrinking.fewer_statements)

    def _familiar(self) -> str:
        return "\n".join(
            [*(line for program in self._recorded for line in program), repr(self._site.constants)]
        )

    def _shrunk(
        self, witness: Witness, shrink: Callable[[Program, Callable[[Program], bool]], Program]
    ) -> Witness:
        until = time.process_time() + SHRINK_SECONDS

        def shows(program: Program) -> bool:
            return time.process_time() < until and self._bench.still_shows(program, witness)

        start = without(witness.example.program, ())
        smaller = shrink(start, shows)
        return witness if smaller == witness.example.program else self._bench.witness(smaller) or witness

    def _awkwardness(self, program: Program) -> int:
        """The tests' own inputs are realistic, so changes to them read better and go deeper."""
        invented = program not in self._recorded
        return (
            size(program)
            + 300 * any(map(uses_private, program))
            + 150 * invented
            + 60 * bool(self._bench.original(program).raised)
        )
