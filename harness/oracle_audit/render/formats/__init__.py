"""Results for other tools and for people who are not at the terminal. Each format is `<name>.py:render`."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

lazy from oracle_audit.render.formats.report import Report

if TYPE_CHECKING:
    from oracle_audit.evidence.results import Results

FORMATS = ("markdown", "html", "json", "junit", "sarif", "github", "stryker")


def render(form: str, results: Results, root: Path) -> bytes:
    """`root` holds the source that the results were reached on."""
    text: str = importlib.import_module(f"{__name__}.{form}").render(Report(results, root))
    return text.encode(errors="backslashreplace")
