"""`audit explain`: why survivors survived, and tests that kill them."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click

from oracle_audit import selection
from oracle_audit.cli import options
from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import Entry, in_reading_order
from oracle_audit.evidence.store import Store
from oracle_audit.explain.finding import Kind, details, rank
from oracle_audit.explain.run import Explanation
from oracle_audit.explain.survivors import survivors
from oracle_audit.explain.writing import WrittenTest
from oracle_audit.files import write_atomically
from oracle_audit.render.terminal import diff_lines, location, show, wrapped
from oracle_audit.render.text import count, paint, printable
from oracle_audit.rootdir import find_root
from oracle_audit.session import uninterrupted

JSON_FORMAT = 1
LISTED = 30


@click.command("explain")
@click.argument("ids", nargs=-1, metavar="[ID]...", shell_complete=options.complete_ids)
@click.option(
    "--write-tests",
    "test_file",
    type=options.OutputFile(),
    metavar="FILE",
    help="Write the tests that kill survivors to FILE, which must not exist.",
)
@options.json_option
@click.option(
    "--campaign", "campaigns", multiple=True, metavar="NAME", help="Take this campaign's survivors."
)
@options.sample_option
@click.option(
    "--seconds",
    type=options.Number(min=0, max=3600, min_open=True),
    default=1.0,
    show_default=True,
    metavar="SECONDS",
    help="The CPU time to search for each mutant.",
)
@options.jobs_option
def command(
    ids: tuple[str, ...],
    test_file: Path | None,
    json_path: Path | None,
    campaigns: tuple[str, ...],
    sample: int | None,
    seconds: float,
    jobs: int | None,
) -> None:
    """Find why survivors survived, and tests that kill them.

    Runs the original and each mutant side by side, on the calls that the tests make and on inputs near
    them. With no ID, takes every survived or unreached mutant that is not accepted.
    """
    if ids and campaigns:
        raise UsageError("--campaign takes all of a campaign's survivors. Give either it or ids.")
    if test_file and test_file == json_path:
        raise UsageError(f"--json and --write-tests both name {test_file}. Give each its own file.")
    if test_file and os.path.lexists(test_file):
        raise _exists(test_file)
    root = find_root(Path.cwd())
    with options.output_beside(json_path):
        chosen = survivors(root, ids, campaigns, jobs)
        if sample:
            drawn = {
                mutant.id for mutant in selection.sample([item.entry.mutant for item in chosen], sample, None)
            }
            chosen = [item for item in chosen if item.entry.mutant.id in drawn]
        explanation = Explanation(root, jobs, seconds)
        try:
            explanation.run(chosen, test_file)
        finally:
            with uninterrupted():
                findings = explanation.findings
                done = in_reading_order(item.entry for item in chosen if item.entry.mutant.id in findings)
                entries = [replace(entry, finding=findings[entry.mutant.id]) for entry in done]
                entries.sort(key=lambda entry: rank(entry.finding))
                Store(root).save_findings(findings)
                if json_path:
                    write_atomically(json_path, _json(entries, complete=len(entries) == len(chosen)))
        if test_file and explanation.tests:
            _write_new(test_file, explanation.test_file_text())
        show(_listing(root, entries, whole=bool(ids)))
        show(map(wrapped, explanation.notes))
        show(_summary(entries, explanation.tests, test_file))


def _exists(path: Path) -> UsageError:
    return UsageError(f"{path} exists, and --write-tests never overwrites a file. Give a new name.")


def _write_new(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Claimed first, in case the file has appeared during the search.
        path.touch(exist_ok=False)
    except FileExistsError:
        raise _exists(path) from None
    write_atomically(path, text)


def _json(entries: Sequence[Entry], complete: bool) -> str:
    rows = [
        {"id": entry.mutant.id, "path": entry.mutant.path, "line": entry.mutant.line, **(entry.finding or {})}
        for entry in entries
    ]
    return json.dumps({"format": JSON_FORMAT, "complete": complete, "mutants": rows}, indent=1) + "\n"


def _listing(root: Path, entries: Sequence[Entry], whole: bool) -> Iterator[str]:
    for entry in entries if whole else entries[:LISTED]:
        finding, mutant = entry.finding or {}, entry.mutant
        name = paint(finding["finding"], "red" if "call" in finding else "yellow")
        yield f"{location(root, mutant.path, mutant.line)}  {name}  {paint(printable(mutant.id), 'dim')}"
        yield from (f"  {line}" for line in diff_lines(entry.diff))
        yield wrapped(finding["summary"], "  ")
        for detail in details(finding if whole else {**finding, "test": "", "killing_test": ""}):
            lines = printable(detail.text).strip("\n").split("\n")
            yield f"  {paint(f'{detail.label}:', 'bold')}" + (f" {lines[0]}" if len(lines) == 1 else "")
            yield from (f"    {line}".rstrip() for line in lines if len(lines) > 1)
        yield ""
    if not whole and len(entries) > LISTED:
        yield wrapped(f"... and {len(entries) - LISTED:,} more: `audit show` lists them all.")
        yield ""


def _summary(entries: Sequence[Entry], tests: Sequence[WrittenTest], test_file: Path | None) -> Iterator[str]:
    if not entries:
        yield "No survivor to explain."
        return
    counts = Counter(entry.finding["finding"] for entry in entries if entry.finding)
    kinds = ", ".join(f"{counts[kind]:,} {kind}" for kind in Kind if counts[kind])
    yield wrapped(f"{count(len(entries), 'survivor')}: {kinds}.")
    killed = sum(len(test.mutants) for test in tests)
    kills = f"{count(len(tests), 'test')} that {'kills' if len(tests) == 1 else 'kill'} {killed:,} of them"
    if tests and test_file:
        yield wrapped(f"Wrote {kills} to {os.path.relpath(test_file)}. Check that they pin what you intend.")
    elif tests:
        yield wrapped(f"Found {kills}. --write-tests FILE writes them.")
    elif test_file:
        yield wrapped(f"No test was found, so {os.path.relpath(test_file)} was not written.")
