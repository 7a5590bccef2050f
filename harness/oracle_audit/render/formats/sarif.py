"""SARIF 2.1.0, within the limits of GitHub's code scanning."""

import json
import os
from typing import Any
from urllib.parse import quote

from oracle_audit import __version__
from oracle_audit.evidence.results import Entry
from oracle_audit.render.formats.report import MEANINGS, TOOL, Problem, Report, position
from oracle_audit.render.text import count, printable

MAX_RESULTS = 25_000
"""GitHub rejects a run that has more."""

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_ADVICE = {
    Problem.ERROR: "Put right what the reason names, and run `audit mutate` again.",
    Problem.NOT_AS_DECLARED: "`audit replay ID` shows what the tests do. Correct them, or the campaign.",
    Problem.SURVIVED: "`audit explain ID` looks for a test that kills it. `audit accept` records a review.",
    Problem.UNREACHED: "Add a test that runs this code, or remove the code.",
}

Json = dict[str, Any]


def render(report: Report) -> str:
    notes = report.overview
    if rest := report.problems[MAX_RESULTS:]:
        notes.append(f"Left out, over the limit of {MAX_RESULTS:,} results: {count(len(rest), 'mutant')}.")
    run = {
        "tool": {"driver": {"name": TOOL, "version": __version__, "rules": list(map(_rule, Problem))}},
        "invocations": [
            {
                "executionSuccessful": report.results.complete,
                "toolExecutionNotifications": [{"level": "note", "message": _message("\n".join(notes))}],
            }
        ],
        "columnKind": "utf16CodeUnits",
        "results": [_result(report, *one) for one in report.problems[:MAX_RESULTS]],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _level(problem: Problem) -> str:
    return "warning" if problem.is_gap else "error"


def _rule(problem: Problem) -> Json:
    return {
        "id": problem.value,
        "shortDescription": {"text": MEANINGS[problem]},
        "fullDescription": {"text": f"{MEANINGS[problem]}. {_ADVICE[problem]}"},
        "help": {"text": _ADVICE[problem]},
        "defaultConfiguration": {"level": _level(problem)},
    }


def _result(report: Report, problem: Problem, entry: Entry) -> Json:
    edit = entry.mutant.edits[0]
    source = report.sources[edit.path]
    corners = (*position(source, edit.start), *position(source, edit.end))
    uri = quote(os.fsencode(report.from_repository(edit.path)))
    place = {
        "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
        "region": dict(zip(("startLine", "startColumn", "endLine", "endColumn"), corners, strict=True)),
    }
    return {
        "ruleId": problem.value,
        "level": _level(problem),
        "message": _message(report.message(problem, entry)),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"mutantId/v1": entry.mutant.id},
    }


def _message(text: str) -> Json:
    """Even in plain text, SARIF reads `{0}` as a placeholder and `[text](target)` as a link."""
    text = printable(text).encode(errors="backslashreplace").decode().replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}
