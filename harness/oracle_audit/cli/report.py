"""`audit report`: audit records for a commit, or the valid verdicts in another format."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from oracle_audit.cli.options import OutputFile
from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import Results
from oracle_audit.evidence.store import Store
from oracle_audit.files import write_atomically
from oracle_audit.project import Project
from oracle_audit.render.formats import FORMATS, render
from oracle_audit.render.terminal import show, wrapped
from oracle_audit.render.text import count
from oracle_audit.rootdir import find_root
lazy from oracle_audit.evidence import git, interchange
lazy from oracle_audit.evidence.fingerprints import Checkout
lazy from oracle_audit.records.compose import Composer, NoEvidenceError
lazy from oracle_audit.records.publish import publish
lazy from oracle_audit.records.record import INDEX, json_path, markdown_path
lazy from oracle_audit.render.campaign import tally


@click.command("report")
@click.option("--commit", metavar="REV", help="Write the records of this commit. The default is HEAD.")
@click.option(
    "--campaign", "campaigns", multiple=True, metavar="NAME", help="Only this campaign. Repeatable."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="In place of records, give every verdict that is still valid in this format.",
)
@click.option(
    "--output", "-o", type=OutputFile(), metavar="FILE", help="For --format. The default is standard output."
)
@click.option(
    "--from",
    "run",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="For --format: report only the run that wrote FILE with --json.",
)
def command(
    commit: str | None, campaigns: tuple[str, ...], form: str | None, output: Path | None, run: Path | None
) -> None:
    """Write audits/NAME.md and reports/NAME.json for each campaign with evidence for a commit.

    `audit mutate --campaign NAME` makes the evidence. With --format, report the verdicts of hunts and
    campaigns instead.
    """
    if form and commit:
        raise UsageError("--format reports on the checkout, and --commit writes records. Give one of them.")
    if (output or run) and not form:
        option = "--output" if output else "--from"
        raise UsageError(f"{option} needs --format: one of {', '.join(FORMATS)}. Records have fixed paths.")
    if output and run and output.resolve() == run.resolve():
        raise UsageError(f"--output would replace {run}, which --from reads. Give it another name.")
    root = find_root(Path.cwd())
    if form:
        _verdicts(root, _of_run(root, run) if run else Store(root).some_results(), form, campaigns, output)
    else:
        _records(Project(root, root), "HEAD" if commit is None else commit, campaigns)


def _of_run(root: Path, path: Path) -> Results:
    """A run with no mutant is reported as such: a pull request may change no code."""
    results = interchange.read(path)
    edited = sorted({edit.path for entry in results.entries for edit in entry.mutant.edits})
    if changed := Checkout(root).changed({name: results.basis.inputs.get(name, "") for name in edited}):
        raise UsageError(
            f"{changed[0]} is not in {root} as the run in {path} had it. "
            "Check out the code that it ran on, or run `audit mutate` again."
        )
    return results


def _verdicts(root: Path, results: Results, form: str, campaigns: Sequence[str], output: Path | None) -> None:
    for name in campaigns:
        if not any(entry.campaign == name for entry in results.entries):
            raise UsageError(f'Campaign "{name}" has no valid verdict. Run `audit mutate --campaign {name}`.')
    if campaigns:
        results = replace(results, entries=tuple(one for one in results.entries if one.campaign in campaigns))
    content = render(form, results, root)
    if output:
        write_atomically(output, content)
    else:
        # As bytes: the formats are UTF-8 whatever the locale is.
        sys.stdout.buffer.write(content)
    if results.out_of_date:
        left_out = count(results.out_of_date, "verdict")
        print(f"Left out as out of date: {left_out}. `audit mutate` renews them.", file=sys.stderr)


def _records(project: Project, revision: str, campaigns: Sequence[str]) -> None:
    commit = git.resolve(project.home, revision)
    composer = Composer(project, commit)
    records, missing = [], []
    for name in composer.campaigns(campaigns):
        try:
            records.append(composer.compose(name))
        except NoEvidenceError as error:
            missing.append(str(error))
    if missing and (campaigns or not records):
        raise UsageError("\n".join(missing))
    indexed = publish(project.home, records)
    for record in records:
        name = record["campaign"]
        lines = [f"{markdown_path(name)}, {json_path(name)}: verdict {record['verdict']}"]
        lines.append(f"  {tally(record['evidence']['mutants'])}")
        for verdict in ("fail", "unresolved"):
            if rules := [row["rule"] for row in record["orc"] if row["verdict"] == verdict]:
                lines.append(f"  {verdict}: {', '.join(rules)}")
        if record["executable_commit"] != commit:
            lines.append(f"  evidence carried forward from {record['executable_commit'][:12]}")
        show(map(wrapped, [*lines, *(f"  weakened: {change}" for change in record["weakened"])]))
    for note in missing + ([] if indexed else [f"No index was written: {INDEX} is a file of your own."]):
        print(wrapped(note), file=sys.stderr)
