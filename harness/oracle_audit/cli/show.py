"""`audit show`: what is known about mutants, without running anything."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from oracle_audit.cli.options import complete_ids
from oracle_audit.errors import UsageError
from oracle_audit.evidence.store import Store
from oracle_audit.render import details, summary
from oracle_audit.render.terminal import grouped, show, wrapped
from oracle_audit.render.text import count
from oracle_audit.rootdir import find_root
from oracle_audit.selection import unknown_ids
lazy from oracle_audit.lookup import Current
lazy from oracle_audit.mutation.diff import readable_diff


@click.command("show")
@click.argument("ids", nargs=-1, metavar="[ID]...", shell_complete=complete_ids)
@click.option("--matrix", is_flag=True, help="List what each test killed in `audit mutate --matrix`.")
def command(ids: tuple[str, ...], matrix: bool) -> None:
    """Show a mutant's diff, outcome, killing test and input.

    With no ID, list every survived or unreached mutant that is not accepted.
    """
    if ids and matrix:
        raise UsageError("--matrix takes no id. `audit show ID` names all of the tests that killed that one.")
    root = find_root(Path.cwd())
    show(_mutants(root, ids) if ids else _overview(root, matrix))


def _mutants(root: Path, ids: Sequence[str]) -> Iterator[str]:
    store = Store(root)
    for number, name in enumerate(ids):
        if number:
            yield ""
        if stored := store.lookup(name):
            yield from details.of_stored(root, stored)
            continue
        current = Current(root)
        mutants = current.like(name)
        if name not in mutants:
            raise unknown_ids([name], mutants)
        yield from details.of_untested(root, mutants[name], readable_diff(mutants[name], current.sources))


def _overview(root: Path, matrix: bool) -> Iterator[str]:
    results = Store(root).some_results()
    if matrix and not results.matrix:
        raise UsageError("Some of these verdicts stopped at the first failure. Run `audit mutate --matrix`.")
    if matrix:
        yield from summary.matrix(results, whole=True)
    else:
        yield from grouped(root, (entry for entry in results.entries if entry.is_gap))
    yield from summary.counts(results)
    if results.out_of_date:
        left_out = count(results.out_of_date, "verdict")
        yield wrapped(f"Left out as out of date: {left_out}. `audit mutate` renews them.")
    if not results.complete:
        yield from summary.incompleteness(results)
