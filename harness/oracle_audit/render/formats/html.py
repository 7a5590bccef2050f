"""One offline page: the gaps, the annotated source in Stryker's viewer, and what each test kills."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

import jinja2

from oracle_audit.evidence.results import Entry
from oracle_audit.render.formats import stryker
from oracle_audit.render.formats.report import Problem, Report, facts_of

_PAGE = Path(__file__).parent / "page"
_VIEWER = Path(__file__).parent / "vendor"


def render(report: Report) -> str:
    scripts = [_read(_VIEWER / "mutation-test-elements.js"), _read(_PAGE / "report.js")]
    template: jinja2.Template = jinja2.Template(
        _read(_PAGE / "report.html.j2"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return template.render(
        name=report.root.name,
        report=report,
        data={
            "stryker": _embedded(stryker.document(report)),
            "problems": _embedded([_problem(report, *one) for one in report.problems]),
        },
        style=_read(_PAGE / "report.css"),
        scripts=scripts,
        allowed_scripts=" ".join(map(_allowance, scripts)),
        licences=[_read(_VIEWER / name) for name in ("NOTICE", "LICENSE")],
    )


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _problem(report: Report, problem: Problem, entry: Entry) -> dict[str, Any]:
    mutant = entry.mutant
    return {
        "id": mutant.id,
        "path": mutant.path,
        "line": mutant.line,
        "kind": entry.finding["finding"] if entry.finding and problem.is_gap else problem,
        "change": report.change(entry),
        "facts": list(facts_of(entry)),
    }


def _embedded(value: object) -> str:
    """JSON in which nothing can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _allowance(script: str) -> str:
    """The page's policy lets only these scripts run, and lets nothing be fetched."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
