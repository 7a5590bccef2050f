"""The survivors to explain: those of the last runs, or of a new hunt if there are none."""

import sys
from collections.abc import Sequence
from pathlib import Path

from oracle_audit import selection
from oracle_audit.engine.verdict import Outcome
from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import UNDETECTED
from oracle_audit.evidence.store import Store, Stored
from oracle_audit.render.terminal import wrapped
from oracle_audit.request import Request
lazy from oracle_audit.hunt.run import hunt
lazy from oracle_audit.lookup import Current
lazy from oracle_audit.session import open_session


def survivors(root: Path, ids: Sequence[str], campaigns: Sequence[str], jobs: int | None) -> list[Stored]:
    store = Store(root)
    if ids:
        return _named(root, store, list(dict.fromkeys(ids)), jobs)
    stored = store.stored()
    if campaigns:
        stored = [item for item in stored if item.entry.campaign in campaigns]
        for name in campaigns:
            if not any(item.entry.campaign == name and not item.changed for item in stored):
                raise _no_verdict(f"the campaign {name!r}", name)
    elif not stored or any(item.changed and item.entry.is_gap and not item.entry.campaign for item in stored):
        stale = [item for item in stored if item.changed and item.entry.is_gap and not item.entry.campaign]
        _hunt(root, stale, (), jobs)
        stored = store.stored()
    elif all(item.changed for item in stored) and (first := stored[0].entry.campaign):
        raise _no_verdict(f"the campaign {first!r}", first)
    return [item for item in stored if item.entry.is_gap and not item.changed]


def _named(root: Path, store: Store, ids: Sequence[str], jobs: int | None) -> list[Stored]:
    known = {item.entry.mutant.id: item for item in store.stored()}
    missing = [name for name in ids if name not in known or known[name].changed]
    for name in missing:
        if "/" in name:
            if name not in (mutants := Current(root).like(name)):
                raise selection.unknown_ids([name], mutants)
            raise _no_verdict(name, name.partition("/")[0])
    if missing:
        _hunt(root, [known[name] for name in missing if name in known], missing, jobs)
        known = {item.entry.mutant.id: item for item in store.stored()}
    for name in ids:
        outcome = known[name].entry.verdict.outcome
        if outcome not in (*UNDETECTED, Outcome.EQUIVALENT):
            raise UsageError(
                f"{name} did not survive: its outcome is {outcome}. `audit show {name}` says why."
            )
    return [known[name] for name in ids]


def _no_verdict(subject: str, campaign: str) -> UsageError:
    return UsageError(
        f"There is no current verdict for {subject}. Run `audit mutate --campaign {campaign}` first."
    )


def _hunt(root: Path, stale: Sequence[Stored], only: Sequence[str], jobs: int | None) -> None:
    """Renews stale verdicts as they were made: on the same files, with the same tests and seed."""
    cause = "Files have changed since the last run" if stale else "There are no verdicts yet"
    print(wrapped(f"{cause}, so `audit mutate` runs first."), file=sys.stderr)
    arguments, seed = (stale[-1].pytest_args, stale[-1].seed) if stale else ((), None)
    paths = sorted(
        {Path(item.entry.mutant.path) for item in stale if (root / item.entry.mutant.path).is_file()}
    )
    with open_session(root, Request(arguments, jobs, seed=seed, only=tuple(only))) as session:
        hunt(session, [] if only else paths, Path())
