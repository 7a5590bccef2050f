"""The file of `audit mutate --json`."""

from oracle_audit.evidence.interchange import dumps
from oracle_audit.render.formats.report import Report


def render(report: Report) -> str:
    return dumps(report.results)
