"""One run of `audit explain`: search, then have pytest confirm each test."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from oracle_audit.discovery import source_files
from oracle_audit.engine.engine import Engine
from oracle_audit.engine.job import Job, Options
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.errors import AuditError, UsageError
from oracle_audit.evidence.results import Entry
from oracle_audit.evidence.store import Stored
from oracle_audit.explain import histories
from oracle_audit.explain.example import Example
from oracle_audit.explain.explainer import explain
from oracle_audit.explain.writing import WrittenTest, file_text, self_contained, tests_for
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project
from oracle_audit.render.progress import progress
from oracle_audit.settings import load_settings

_CONFIGURING = ("-c", "-o", "-p", "-W", "--config-file", "--override-ini", "--import-mode", "--rootdir")
OTHER_HASH_SEED = "4721"
"""Confirming with other string hashes than the search had shows up tests that depend on a set's order."""


class Explanation:
    """Holds what has been found so far, so that an interrupted run loses nothing."""

    def __init__(self, root: Path, jobs: int | None, seconds: float) -> None:
        self.findings: dict[str, dict[str, Any]] = {}
        self.tests: list[WrittenTest] = []
        """Each has passed on the original and failed on its mutants."""
        self.notes: list[str] = []
        self._project = Project(root, root)
        self._sources = Sources(root)
        self._jobs = jobs
        self._seconds = seconds
        self._examples: dict[str, Example] = {}
        self._test_folders: Counter[PurePosixPath] = Counter()
        self._packages: set[str] = set()

    def run(self, survivors: Sequence[Stored], test_file: Path | None) -> None:
        by_selection: dict[tuple[tuple[str, ...], int | None], list[Entry]] = defaultdict(list)
        for item in survivors:
            by_selection[item.pytest_args, item.seed].append(item.entry)
        with progress("Explaining", len(survivors), len(survivors) * self._seconds / 3) as advance:
            for (arguments, seed), entries in by_selection.items():
                self._search(Options(arguments, self._jobs, seed, tolerate_red=True), entries, advance)
        if self._examples:
            self._confirm(survivors, self._place(test_file))

    def _search(self, options: Options, entries: list[Entry], advance: Callable[[Verdict], None]) -> None:
        def note(name: str, finding: dict[str, Any]) -> None:
            self.findings[name] = finding
            advance(Verdict(name, Outcome.KILLED if "call" in finding else Outcome.SURVIVED, route="search"))

        def start(tests: Sequence[str], environment: Mapping[str, str]) -> Engine:
            return self._engine(options, tests, environment=environment)

        with Engine(self._project, options, self._sources) as engine:
            files = self._own_files(entries)
            self._packages.update(part for file in files for part in file.removesuffix(".py").split("/")[:2])
            baseline = engine.baseline()
            self._test_folders.update(
                PurePosixPath(path).parent
                for test in baseline.tests
                if (path := test.id.partition("::")[0]).endswith(".py") and path not in files
            )
            drawn: Counter[str] = Counter()
            lanes = histories.lanes_of(baseline, self._seconds)
            for name, tried, finding in histories.search(lanes, [entry.mutant for entry in entries], start):
                drawn[name] += tried
                if finding:
                    note(name, finding)
            rest = [entry for entry in entries if entry.mutant.id not in self.findings]
            for explained in explain(engine, rest, self._sources, files, self._seconds, drawn):
                note(explained.entry.mutant.id, explained.finding)
                if explained.example:
                    self._examples[explained.entry.mutant.id] = explained.example

    def _own_files(self, entries: Sequence[Entry]) -> list[str]:
        files = {edit.path for entry in entries for edit in entry.mutant.edits}
        with suppress(UsageError):
            found = source_files(self._project.root, load_settings(self._project.root))
            files.update(found.files, found.excluded)
        return sorted(files)

    def _engine(self, options: Options, tests: Sequence[str], **changes: Any) -> Engine:
        """For other tests, configured as the survivors' were. Any that fail unmutated are set aside."""
        arguments = (*_configuration(options.pytest_args), *tests)
        options = replace(options, pytest_args=arguments, use_cache=False, tolerate_any_red=True, **changes)
        return Engine(self._project, options, self._sources)

    def _place(self, test_file: Path | None) -> str:
        """Tests are confirmed where they will live, since the folder's conftest.py applies to them."""
        root = self._project.root.resolve()
        if test_file and test_file.suffix == ".py" and test_file.resolve().is_relative_to(root):
            return test_file.resolve().relative_to(root).as_posix()
        folder = self._test_folders.most_common(1)[0][0] if self._test_folders else PurePosixPath()
        return str(folder / "test_audit_explain_draft.py")

    def _confirm(self, survivors: Sequence[Stored], path: str) -> None:
        chosen = [item for item in survivors if item.entry.mutant.id in self._examples]
        chosen.sort(
            key=lambda item: (item.entry.mutant.path, item.entry.mutant.edits[0].start, item.entry.mutant.id)
        )
        mutants = {item.entry.mutant.id: item.entry.mutant for item in chosen}
        drafts = tests_for({name: self._examples[name] for name in mutants})
        options = Options(chosen[0].pytest_args, self._jobs)
        try:
            try:
                self.tests = self._killers(drafts, mutants, options, path)
            except AuditError:
                # One import that only worked inside some test would cost the whole file.
                with self._drafted(list(map(self_contained, drafts)), options, path) as engine:
                    drafts = list(_passing(engine, drafts, path).values())
                self.tests = self._killers(drafts, mutants, options, path) if drafts else []
        except AuditError as error:
            self.notes.append(f"No test could be confirmed in {path}. {error}")
        for test in self.tests:
            for name in test.mutants:
                self.findings[name]["test_name"] = test.name
                self.findings[name]["killing_test"] = file_text([test], self._packages, header="")

    def test_file_text(self) -> str:
        return file_text(self.tests, self._packages)

    def _drafted(self, drafts: Sequence[WrittenTest], options: Options, path: str) -> Engine:
        overlay = {path: file_text(drafts, self._packages)}
        return self._engine(options, [path], overlay=overlay, environment={"PYTHONHASHSEED": OTHER_HASH_SEED})

    def _killers(
        self, drafts: Sequence[WrittenTest], mutants: Mapping[str, Mutant], options: Options, path: str
    ) -> list[WrittenTest]:
        """The drafts that pass under pytest, each with those of its mutants on which it fails."""
        with self._drafted(drafts, options, path) as engine:
            green = _passing(engine, drafts, path)
            jobs = [
                Job(mutants[name], must_run=(node,)) for node, test in green.items() for name in test.mutants
            ]
            verdicts = {verdict.mutant: verdict for verdict in engine.run(jobs)}
            return [
                replace(test, mutants=killed)
                for node, test in green.items()
                if node not in engine.flaky
                and (killed := tuple(name for name in test.mutants if _fails(verdicts.get(name), node)))
            ]


def _passing(engine: Engine, drafts: Sequence[WrittenTest], path: str) -> dict[str, WrittenTest]:
    """By node id."""
    passed = {test.id for test in engine.baseline().tests if not test.skipped}
    return {node: test for test in drafts if (node := f"{path}::{test.name}") in passed}


def _fails(verdict: Verdict | None, test: str) -> bool:
    if verdict is None or not verdict.outcome.detected:
        return False
    # A mutant that breaks an import fails every test of the file.
    failed = (result.test for result in verdict.results if result.outcome.detected)
    return verdict.outcome is Outcome.SETUP_FAILED or test in failed


def _configuration(arguments: Sequence[str]) -> Iterator[str]:
    """pytest's arguments, without those that select tests."""
    for previous, argument in zip(("", *arguments), arguments, strict=False):
        if previous in _CONFIGURING or argument.partition("=")[0] in _CONFIGURING:
            yield argument
