"""The result of `audit verify`, for a terminal and for a CI job's summary."""

from collections.abc import Iterator, Sequence

from oracle_audit.records.record import markdown_path
from oracle_audit.records.verification import Check
from oracle_audit.render import escape
from oracle_audit.render.terminal import wrapped
from oracle_audit.render.text import paint
from oracle_audit.render.words import some

CHANGES_SHOWN = 10
SUMMARY_LINES = 100
"""For each record. GitHub drops a summary that is over 1 MiB."""


def _details(check: Check) -> list[str]:
    lines = [*check.faults, *(check.differences or ()), *check.notes]
    if check.changed:
        lines.append(f"Changed since: {some([f'`{path}`' for path in check.changed], CHANGES_SHOWN)}.")
    return lines


def _about(check: Check) -> str:
    record = check.record
    return (
        f" (its verdict: {record['verdict']}, for {record['commit'][:12]})"
        if record and not check.faults
        else ""
    )


def for_terminal(check: Check) -> Iterator[str]:
    line = wrapped(f"{markdown_path(check.campaign)}: {check.status}{_about(check)}")
    yield paint(line, "green" if check.holds else "red")
    yield from (wrapped(detail.replace("`", ""), "  ") for detail in _details(check))


def job_summary(checks: Sequence[Check], others: Sequence[str]) -> str:
    lines = ["## Audit records", ""]
    for check in checks:
        path = escape.code(markdown_path(check.campaign))
        lines.append(f"- {path}: **{check.status}** {escape.text(_about(check))}".rstrip())
        details = _details(check)
        lines += (f"  - {escape.prose(detail)}" for detail in details[:SUMMARY_LINES])
        if details[SUMMARY_LINES:]:
            lines.append(f"  - and {len(details) - SUMMARY_LINES:,} more, in the log")
    return "\n".join([*lines, *(f"- {escape.prose(other)}" for other in others), "", ""])
