"""`audit accept`: record reviewed survivors."""

from collections.abc import Sequence
from pathlib import Path

import click

from oracle_audit.cli.options import complete_ids
from oracle_audit.errors import UsageError
from oracle_audit.evidence import accepted
from oracle_audit.evidence.accepted import DISPOSITIONS, FILE_NAME, Review
from oracle_audit.evidence.results import UNDETECTED, Acceptance, Entry
from oracle_audit.evidence.store import Store
from oracle_audit.lookup import Current
from oracle_audit.render.terminal import show, wrapped
from oracle_audit.render.text import count
from oracle_audit.rootdir import find_root
from oracle_audit.selection import unknown_ids

_UNREVIEWED = Acceptance("unresolved", "Not reviewed: accepted so that only new survivors fail the gate.")
_MEANINGS = "\n".join(f"  {name:22}{meaning}" for name, meaning in DISPOSITIONS.items())


class Disposition(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return accepted.disposition_named(str(choice)) or str(choice)


@click.command("accept", epilog=f"\b\nDispositions:\n{_MEANINGS}")
@click.argument("ids", nargs=-1, metavar="[ID]...", shell_complete=complete_ids)
@click.option(
    "--as",
    "disposition",
    type=Disposition(DISPOSITIONS),
    metavar="DISPOSITION",
    help="What the review found.",
)
@click.option("--reason", metavar="TEXT", help="Why these mutants may survive.")
@click.option("--all", "everything", is_flag=True, help="Take today's survivors, so that only new ones fail.")
@click.option("--prune", is_flag=True, help="Remove the entries whose mutant is gone, or is now detected.")
def command(
    ids: tuple[str, ...], disposition: str | None, reason: str | None, everything: bool, prune: bool
) -> None:
    """Record reviewed survivors in audit-accepted.toml, so that they pass the gate. Commit that file."""
    if bool(ids) + everything + prune != 1:
        raise UsageError("Give the ids of survivors, or --all, or --prune: one of the three.")
    root = find_root(Path.cwd())
    if prune:
        return _prune(root)
    if everything:
        disposition = disposition or _UNREVIEWED.disposition
        if reason is None and disposition == _UNREVIEWED.disposition:
            reason = _UNREVIEWED.reason
    if not disposition:
        raise UsageError(f"Say what the review found with --as: {', '.join(DISPOSITIONS)}.")
    if not (reason and reason.strip()):
        raise UsageError("Say why with --reason TEXT. It is kept for the next reader.")
    entries = _todays(root) if everything else _named(root, ids)
    acceptance = Acceptance(disposition, reason.strip())
    with accepted.editing(root) as reviews:
        reviews.update({entry.mutant.id: Review.of(entry, acceptance) for entry in entries})
    done = f"Accepted {count(len(entries), 'mutant')} as {disposition}. Commit {FILE_NAME}."
    return show([wrapped(done if entries else "No survivor is left to accept.")])


def _todays(root: Path) -> list[Entry]:
    results = Store(root).some_results()
    if results.out_of_date or results.pending:
        left = count(results.out_of_date + len(results.pending), "mutant")
        show([wrapped(f"Left out, for want of a current verdict: {left}. `audit mutate` runs them.")])
    return [entry for entry in results.entries if entry.is_gap and not entry.campaign]


def _named(root: Path, ids: Sequence[str]) -> list[Entry]:
    """A review is about the mutant, so it may rest on an older verdict while the mutant itself remains."""
    stored = {item.entry.mutant.id: item for item in Store(root).stored()}
    current = Current(root)
    existing = current.ids_in({stored[n].entry.mutant.path for n in ids if n in stored and stored[n].changed})
    for name in ids:
        if "/" in name:
            raise UsageError(
                f"{name} is a campaign's mutant, which must die as declared. "
                'Repair the oracle, or give the mutant `equivalent = "the argument"` in its campaign.'
            )
        if name not in stored:
            if name not in (known := current.like(name)):
                raise unknown_ids([name], known)
            raise UsageError(f"{name} has not been run. Run `audit mutate --only {name}` first.")
        entry = stored[name].entry
        if name not in existing.get(entry.mutant.path, {name}):
            raise unknown_ids([name], ())
        if entry.verdict.outcome not in UNDETECTED:
            raise UsageError(
                f"{name} is not a survivor: its last outcome was {entry.outcome}. "
                f"If the tests have changed, run `audit mutate --only {name}` first."
            )
    return [stored[name].entry for name in dict.fromkeys(ids)]


def _prune(root: Path) -> None:
    entries = Store(root).results().entries
    with accepted.editing(root) as reviews:
        existing = Current(root).ids_in({review.path for review in reviews.values()})
        stale = accepted.stale(root, reviews, entries, existing)
        for name in stale:
            del reviews[name]
    removed = [wrapped(f"Removed {name}: {why}.") for name, why in stale.items()]
    show(removed or [f"No entry of {FILE_NAME} is stale."])
