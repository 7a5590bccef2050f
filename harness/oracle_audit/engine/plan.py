"""Works out which tests can feel a mutant, and by which route it can be installed."""

import re
from dataclasses import dataclass
from functools import cache

from oracle_audit.engine.job import Job
from oracle_audit.engine.outline import Outline, Outlines, digest, overlap
from oracle_audit.engine.patch import compiled, swaps_for
from oracle_audit.engine.profile import Profile, Tests, after_first
from oracle_audit.engine.verdict import Outcome
from oracle_audit.mutation.mutant import Edit, Mutant
from oracle_audit.worker.reach import ANNOTATE, nested

# They run a function from its bytecode or source, so no line of it is ever seen to run.
COMPILERS = frozenset({"numba", "taichi", "triton"})
# Whether a function is a generator, and what its names mean, is settled even by lines that never run.
DECIDED_AT_COMPILE_TIME = re.compile(r"\b(?:yield|global|nonlocal|import|def|class|del|as|for)\b|:=")


@dataclass(frozen=True, slots=True)
class Plan:
    job: Job
    key: str
    """Names the edit and the stop policy, wherever in its file the code moves."""
    tests: Tests
    likely: Tests
    """Those that run the edit, or the code that uses what it defines."""
    at_import: bool
    is_reached: bool
    unit: str
    tests_apart_from_import: Tests | None = None
    """For an edit in a function that runs at import: enough, if it makes no difference there."""

    @property
    def mutant(self) -> Mutant:
        return self.job.mutant

    @property
    def paths(self) -> list[str]:
        return sorted({edit.path for edit in self.mutant.edits})

    @property
    def outcome_if_passed(self) -> Outcome:
        return Outcome.SURVIVED if self.is_reached else Outcome.UNREACHED


@dataclass(frozen=True, slots=True)
class _Exposure:
    running: Tests
    looking: Tests
    """Tests that read the source or the function object."""
    likely: Tests
    runs_at_import: bool
    seen_at_import: bool
    loading: Tests
    """Tests that run it on the way to loading a module, which stays for the rest of the session."""


class Planner:
    def __init__(self, profile: Profile, outlines: Outlines, needs_whole_suite: bool) -> None:
        self._profile, self._outlines, self._needs_whole_suite = profile, outlines, needs_whole_suite
        self._exposure = cache(self._find_exposure)
        self._with_sharers = cache(profile.with_sharers)
        self._code_lines = cache(_code_lines)

    def plan(self, job: Job) -> Plan:
        profile, edits = self._profile, job.mutant.edits
        running = looking = likely = loading = 0
        runs_at_import = seen_at_import = False
        for edit in edits:
            unit = self._outlines[edit.path].unit_at(edit.line)
            is_default = (
                unit is not None and edit.line < unit.body and swaps_for(edits, self._outlines) is not None
            )
            is_structural = self._is_structural(job.mutant, edit)
            exposure = self._exposure(edit.path, edit.line, edit.end_line, is_structural, is_default)
            running, looking, likely = (
                running | exposure.running,
                looking | exposure.looking,
                likely | exposure.likely,
            )
            loading |= exposure.loading
            runs_at_import |= exposure.runs_at_import
            seen_at_import |= exposure.seen_at_import
        blind = profile.with_kind("blind")
        at_import = runs_at_import or seen_at_import or bool(profile.collection.noted("blind"))
        is_whole = at_import or (self._needs_whole_suite and running)
        feeling = self._with_sharers(running | profile.all & after_first(loading))
        own_tests = (feeling | looking | blind) & profile.deciding
        tests = profile.deciding if is_whole else own_tests
        # A file that was never seen to run may have run out of sight, or as a copy.
        is_unseen = profile.files.isdisjoint(edit.path for edit in edits)
        unseen = blind | looking & profile.with_kind("load-foreign") if is_unseen else 0
        is_reached = runs_at_import or bool((running | unseen) & profile.deciding)
        unit = self._outlines[edits[0].path].unit_at(edits[0].line)
        key = digest([self._anchor(edit) for edit in edits], job.must_run, job.exhaustive)
        in_body = len(edits) == 1 and unit is not None and edits[0].line >= unit.body
        only_runs = runs_at_import and not (seen_at_import or self._needs_whole_suite)
        apart = own_tests if in_body and only_runs and profile.can_pause_before(edits[0].path) else None
        return Plan(job, key, tests, likely, at_import, is_reached, unit.name if unit else "", apart)

    def _anchor(self, edit: Edit) -> tuple[object, ...]:
        outline = self._outlines[edit.path]
        unit = outline.unit_at(edit.line)
        place = (unit.key, edit.line - unit.first) if unit else (outline.rest_key, outline.reach([edit.line]))
        column = edit.start - outline.starts[edit.line - 1]
        return *place, column, outline.text[edit.start : edit.end], edit.replacement

    def _is_structural(self, mutant: Mutant, edit: Edit) -> bool:
        before = self._outlines[edit.path].text[edit.start : edit.end]
        words = DECIDED_AT_COMPILE_TIME.findall
        if mutant.operator == "named":  # It may also bind a new name.
            return words(before) != words(edit.replacement) or before.count("=") != edit.replacement.count(
                "="
            )
        return any(before.count(word) != edit.replacement.count(word) for word in ("yield", ":="))

    def _find_exposure(
        self, path: str, first: int, last: int, is_structural: bool, is_default: bool
    ) -> _Exposure:
        profile, outline = self._profile, self._outlines[path]
        collection = profile.collection
        lines = outline.statement_lines(first, last)
        unit = outline.unit_at(first)
        reach = outline.reach(lines)
        looking = profile.with_note("read", path)
        seen_at_import = ("read", path) in collection.notes
        if unit is None:
            reach = reach if lines & self._code_lines(outline) else {outline.rest_key: -1}
            runs_at_import = overlap(reach, collection.reach.get(path, {}))
            running = profile.reaching(reach)
            likely = running | self._users(outline, min(lines))
            return _Exposure(running, looking, likely, runs_at_import, seen_at_import, profile.loading(reach))
        whole, is_header = {unit.key: -1}, first < unit.body
        inspections = [("inspect-code", (path, unit.key)), ("inspect", (path, unit.key))][: 1 + is_header]
        for note in inspections:
            looking |= profile.with_note(*note)
        inspected_at_import = not collection.notes.isdisjoint(inspections)
        running = profile.reaching(reach)
        at_import = collection.reach.get(path, {})
        runs_at_import = overlap(reach, at_import)
        if is_default:
            # Swapping it in later is the same, unless the function was called or inspected at import.
            seen_at_import |= inspected_at_import or overlap(whole, at_import)
            running |= profile.reaching(whole)
            loading = profile.loading(reach | whole)
            return _Exposure(
                running, looking, running, runs_at_import and seen_at_import, seen_at_import, loading
            )
        loading = profile.loading(reach)
        if is_structural or not lines & self._code_lines(outline):
            looking |= profile.reaching(whole)
            loading |= profile.loading(whole)
            seen_at_import |= inspected_at_import or overlap(whole, at_import)
        if (looking or inspected_at_import) and not COMPILERS.isdisjoint(profile.libraries):
            seen_at_import |= not profile.reaching(whole)
        likely = running or profile.reaching(whole) or self._users(outline, unit.first)
        return _Exposure(running, looking, likely, runs_at_import, seen_at_import, loading)

    def _users(self, outline: Outline, line: int) -> Tests:
        """A guess, for ordering only: the tests that mention what this statement defines."""
        names = re.findall(r"^\s*(?:def |class )?(\w+)", outline.lines[line - 1])
        if not names or names[0].startswith("__"):
            names = outline.classes_around(line)
        return next(filter(None, map(self._profile.mentioning, names)), 0)


def _code_lines(outline: Outline) -> set[int | None]:
    """Annotations run once, for whoever asks first, so their lines do not show who can feel them."""
    codes = (code for code in nested(compiled(outline)[0]) if code.co_name != ANNOTATE)
    return {line for code in codes for *_, line in code.co_lines()}
