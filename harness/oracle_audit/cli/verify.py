"""`audit verify`."""

from collections.abc import Sequence
from pathlib import Path

import click

from oracle_audit.cli.options import OutputFile, jobs_option
from oracle_audit.errors import AuditError, Exit, UsageError
from oracle_audit.records import verification
from oracle_audit.records.record import INDEX, json_path, markdown_path, recorded_campaigns
from oracle_audit.records.verification import Check
from oracle_audit.render.terminal import show, wrapped
from oracle_audit.render.verification import for_terminal, job_summary
from oracle_audit.rootdir import find_root
from oracle_audit.tables import did_you_mean
lazy from oracle_audit.campaigns.run import campaign_runs
lazy from oracle_audit.request import Request
lazy from oracle_audit.session import open_session


@click.command("verify")
@click.argument("records", nargs=-1, metavar="[RECORD]...")
@click.option("--rerun", is_flag=True, help="Also run each campaign on the checkout, uncached, and compare.")
@click.option(
    "--summary",
    type=OutputFile(),
    metavar="FILE",
    help="Append the result to FILE as Markdown, such as $GITHUB_STEP_SUMMARY.",
)
@jobs_option
def command(records: tuple[str, ...], rerun: bool, summary: Path | None, jobs: int | None) -> Exit:
    """Check audit records against their evidence and the content that they name.

    A RECORD is a campaign's name or either of its files; the default is all of them. Without --rerun
    this shows that a record was not edited, but not that its results are true.
    """
    root = find_root(Path.cwd())
    names = _campaigns(root, records)
    checks = [verification.check(root, name) for name in names]
    index_fault = "" if records else verification.index_fault(root, checks)
    codes = []
    for check in checks:
        codes.append(_rerun(root, check, jobs) if rerun and not check.faults else Exit.OK)
        show(for_terminal(check))
    others = [index_fault] if index_fault else []
    if summary:
        summary.parent.mkdir(parents=True, exist_ok=True)
        with summary.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(job_summary(checks, others))
    if not index_fault and all(check.holds for check in checks):
        return Exit.OK
    renew = "To renew the records: audit mutate --all-campaigns, commit, then audit report --commit HEAD"
    show(map(wrapped, [*others, renew]))
    return max(Exit.GATE_FAILED, *codes)


def _campaigns(root: Path, records: Sequence[str]) -> list[str]:
    known = recorded_campaigns(root)
    if not (known or records):
        raise UsageError(
            f"There is no record in {root / 'audits'}. `audit report --commit HEAD` writes them."
        )
    names = []
    for record in records:
        given = Path(record)
        name = given.stem if given.suffix in (".md", ".json") else record
        files = [root / markdown_path(name), root / json_path(name)]
        if given.resolve() == (root / INDEX).resolve():
            names += known
        elif not any(file.exists() for file in files):
            advice = did_you_mean(name, known) or " Give a campaign's name, or a file in audits/ or reports/."
            raise UsageError(f'There is no record "{record}".{advice}')
        elif given.is_file() and given.suffix and given.resolve() not in (file.resolve() for file in files):
            raise UsageError(f"{record} is not in this project's audits/ or reports/. Copy it there first.")
        else:
            names.append(name)
    return list(dict.fromkeys(names)) or known


def _rerun(root: Path, check: Check, jobs: int | None) -> Exit:
    assert check.record
    recorded = check.record["evidence"]
    request = Request(tuple(recorded["extra_args"]), jobs, use_cache=False, seed=recorded["seed"])
    try:
        with open_session(root, request) as session:
            (ran,) = campaign_runs(session, [check.campaign])
    except AuditError as error:
        check.differences = [f"The campaign did not run. {error}"]
        return Exit.GATE_FAILED if error.exit_code is Exit.USAGE else error.exit_code
    if ran.evidence is None:
        check.differences = [ran.note]
        return Exit.INCOMPLETE
    check.differences = list(verification.differences(recorded, ran.evidence))
    return Exit.OK
