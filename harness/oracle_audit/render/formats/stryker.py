"""The report schema of mutation-testing-elements, which Stryker's viewer and dashboard read."""

import json
from itertools import pairwise
from typing import Any

from oracle_audit import __version__
from oracle_audit.engine.verdict import Outcome
from oracle_audit.evidence.results import Entry
from oracle_audit.mutation.source import LINE_END, Source
from oracle_audit.render.formats.report import MEANINGS, TOOL, Problem, Report, facts_of, position

_STATUSES = {
    Outcome.KILLED: "Killed",
    Outcome.CRASHED: "Killed",
    Outcome.SETUP_FAILED: "Killed",
    Outcome.TIMEOUT: "Timeout",
    Outcome.UNREACHED: "NoCoverage",
    Outcome.SURVIVED: "Survived",
    Outcome.EQUIVALENT: "Ignored",
    Outcome.ERROR: "RuntimeError",
}
# Stryker's own defaults. They only colour the scores.
_THRESHOLDS = {"high": 80, "low": 60}

Json = dict[str, Any]


def render(report: Report) -> str:
    return json.dumps(document(report), separators=(",", ":")) + "\n"


def document(report: Report) -> Json:
    results = report.results
    # Without the matrix, a test that was never the first to fail would look as if it killed nothing.
    tests = [test for test, kills in results.kills.items() if kills or results.matrix]
    numbers = {test: str(number) for number, test in enumerate(tests)}
    test_files: Json = {}
    for test, number in numbers.items():
        path, _, name = test.partition("::")
        test_files.setdefault(path, {"tests": []})["tests"].append({"id": number, "name": name or path})
    files: Json = {}
    for entry in results.entries:
        source = report.sources[entry.mutant.path]
        if source.path not in files:
            files[source.path] = {"language": "python", "source": _same_lines(source.text), "mutants": []}
        killed_by = [numbers[test] for test in entry.killers]
        files[source.path]["mutants"].append(_mutant(report, source, entry) | {"killedBy": killed_by})
    return {
        "schemaVersion": "2",
        "thresholds": _THRESHOLDS,
        "framework": {"name": TOOL, "version": __version__},
        "files": files,
        "testFiles": test_files,
    }


def _mutant(report: Report, source: Source, entry: Entry) -> Json:
    mutant = entry.mutant
    # The schema has one span for a mutant, so it runs from the first edit in this file to the last.
    here = sorted((edit for edit in mutant.edits if edit.path == source.path), key=lambda edit: edit.start)
    start, end = here[0].start, here[-1].end
    kept = [source.text[one.end : other.start] for one, other in pairwise(here)]
    replacement = "".join(edit.replacement + between for edit, between in zip(here, [*kept, ""], strict=True))
    reasons = [MEANINGS[Problem.NOT_AS_DECLARED]] if entry.holds is False else []
    reasons += [f"{label}: {text}" for label, text in facts_of(entry)]
    description = f"{mutant.id}: {entry.outcome}"
    if len(here) < len(mutant.edits):
        description += f"\nIt edits several files:\n{report.change(entry)}"
    return {
        "id": mutant.id,
        "mutatorName": mutant.id if entry.campaign else mutant.operator,
        "location": {"start": _position(source, start), "end": _position(source, end)},
        "replacement": _same_lines(replacement),
        "status": "Ignored" if entry.accepted else _STATUSES[entry.outcome],
        "statusReason": "\n".join(reasons),
        "description": description,
        "testsCompleted": entry.verdict.tests_run,
    }


def _position(source: Source, offset: int) -> Json:
    line, column = position(source, offset)
    return {"line": line, "column": column}


def _same_lines(text: str) -> str:
    """The viewer also ends a line at Unicode's two separators, where Python does not."""
    return LINE_END.sub("\n", text).replace("\u2028", "\u2424").replace("\u2029", "\u2424")
