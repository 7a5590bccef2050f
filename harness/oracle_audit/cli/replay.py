"""`audit replay`."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import click

from oracle_audit.campaigns.replay import Replayed, narrowed, replay
from oracle_audit.cli.options import complete_ids
from oracle_audit.engine.engine import Engine
from oracle_audit.engine.job import Options
from oracle_audit.engine.verdict import Outcome
from oracle_audit.errors import AuditError, Exit
from oracle_audit.evidence import git
from oracle_audit.evidence.store import Store, Stored
from oracle_audit.lookup import Current
from oracle_audit.mutation.campaign import load_campaign
from oracle_audit.mutation.diff import readable_diff
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.project import Project
from oracle_audit.records import content, record
from oracle_audit.records.evidence import Shelf
from oracle_audit.render.terminal import diff_lines, show, wrapped
from oracle_audit.render.text import paint, printable
from oracle_audit.rootdir import find_root
from oracle_audit.selection import unknown_ids
from oracle_audit.settings import load_settings


class Recorded(NamedTuple):
    """How a mutant ran, and how it ended."""

    pytest_args: tuple[str, ...]
    seed: int | None = None
    outcome: Outcome | None = None
    test: str = ""
    checkpoint: str = ""
    history: str = ""
    token: str = ""
    current: bool = True


@click.command("replay")
@click.argument("name", metavar="ID", shell_complete=complete_ids)
@click.option("--commit", metavar="REV", help="Run it on that commit, and leave the checkout alone.")
def command(name: str, commit: str | None) -> Exit:
    """Run one mutant again in a fresh interpreter, on its recorded input, with pytest's full output.

    It exits with 0 if the recorded result comes again (or there is none), and with 1 if another does.
    """
    home = find_root(Path.cwd())
    checkout = Project(home, home)
    commit = commit and git.resolve(home, commit)
    with git.exported(checkout, commit) if commit else nullcontext(checkout) as project:
        stored = None if commit else Store(home).lookup(name)
        current = Current(project.root)
        mutant = _mutant(name, stored, current)
        known = [*([_from_store(stored)] if stored else []), *_from_evidence(project, name, commit)]
        recorded = min(known, key=lambda one: not one.current, default=None) or _untried(project, name)
        show(
            [
                paint(printable(name), "bold"),
                *diff_lines(readable_diff(mutant, current.sources), context=True),
                "",
            ]
        )
        options = Options(recorded.pytest_args, jobs=1, seed=recorded.seed, tolerate_red="/" not in name)
        with Engine(project, options, current.sources) as engine:
            alone = narrowed(project.root, recorded.pytest_args, recorded.test) if recorded.test else []
            again = replay(engine, mutant, alone, recorded.token)
            if recorded.test and not recorded.token and not again.outcome.detected:
                # The test may fail only on what an earlier one leaves behind.
                again = replay(engine, mutant, [], "")
    show([printable(again.output)])
    return _conclude(recorded, again)


def _mutant(name: str, stored: Stored | None, current: Current) -> Mutant:
    if stored and not stored.entry.campaign and stored.entry.mutant.path not in stored.changed:
        return stored.entry.mutant
    mutants = current.like(name)
    if name not in mutants:
        raise unknown_ids([name], mutants)
    return mutants[name]


def _from_store(stored: Stored) -> Recorded:
    entry, verdict = stored.entry, stored.entry.verdict
    facts = (fact for result in verdict.results if result.test == verdict.killed_by for fact in result.facts)
    failure = next((fact for fact in facts if fact["kind"] == "failure"), {})
    return Recorded(
        stored.pytest_args,
        stored.seed,
        None if verdict.outcome is Outcome.ERROR else verdict.outcome,
        verdict.killed_by or "",
        failure.get("checkpoint") or "",
        entry.input if entry.campaign else "",
        failure.get("token") or "",
        current=not stored.changed,
    )


def _from_evidence(project: Project, name: str, commit: str | None) -> Iterator[Recorded]:
    campaign, named, short = name.partition("/")
    if not named or git.repository_root(project.home) is None:
        return
    records = (record.intact(root, campaign) for root in (project.home, project.root))
    runs = [*Shelf(project).runs(campaign), *(one["evidence"] for one in records if one)]
    files = {path for run in runs for path in run["content"]}
    blobs = content.at_commit(project.home, commit) if commit else content.in_checkout(project.home, files)
    for run in runs:
        for mutant in (one for one in run["mutants"] if one["name"] == short):
            yield Recorded(
                (*run["selection"], *run["extra_args"]),
                run["seed"],
                Outcome(mutant["outcome"]),
                *(mutant["killed_by"], mutant["checkpoint"], mutant["history"], mutant["token"]),
                current=not content.differences(run["content"], blobs),
            )


def _untried(project: Project, name: str) -> Recorded:
    settings = load_settings(project.root)
    campaign, named, _ = name.partition("/")
    return Recorded(load_campaign(project.root, settings, campaign).tests if named else settings.tests)


def _told(result: Recorded | Replayed) -> str:
    if result.outcome is None or not result.outcome.detected:
        return "every test passed"
    return f"{result.outcome}" + (f" at {result.checkpoint}" if result.checkpoint else "")


def _conclude(recorded: Recorded, again: Replayed) -> Exit:
    if again.outcome is Outcome.ERROR:
        raise AuditError(f"The replay gave no verdict: {again.reason}")
    told = _told(again) + (f", on {again.history}" if again.history else "")
    if recorded.outcome is None:
        show([wrapped(f"Result: {told}. There is no earlier result to compare it with.")])
        return Exit.OK
    # Plain Hypothesis tests may reduce their input further here than a mutation run lets them.
    same = _told(recorded) == _told(again) and (not recorded.token or recorded.history in ("", again.history))
    if same:
        show([paint(wrapped(f"Reproduced: {told}."), "green")])
        return Exit.OK
    cause = "" if recorded.current else " Files have changed since that was recorded."
    show([paint(wrapped(f"Not reproduced. Now: {told}. Recorded: {_told(recorded)}.{cause}"), "red")])
    return Exit.GATE_FAILED
