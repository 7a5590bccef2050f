"""`audit mutate`: a gap hunt, or campaigns."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from oracle_audit.cli import options
from oracle_audit.errors import Exit, UsageError
from oracle_audit.evidence.results import Results, Shard
from oracle_audit.hunt.arguments import from_root, relative
from oracle_audit.render.terminal import show, wrapped
from oracle_audit.request import Request
from oracle_audit.rootdir import find_root
from oracle_audit.session import Session, open_session, uninterrupted
lazy from oracle_audit.campaigns.run import run_campaigns
lazy from oracle_audit.evidence.accepted import stale
lazy from oracle_audit.evidence.gate import gate
lazy from oracle_audit.evidence.interchange import dumps
lazy from oracle_audit.files import write_atomically
lazy from oracle_audit.hunt.run import hunt
lazy from oracle_audit.render.summary import caveats, incompleteness, matrix, summary


class WithPytestArguments(click.Command):
    """Keeps what follows `--` apart from the paths, which click would not."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["pytest_args"] = tuple(args[end + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGS]"]


def _shard(ctx: click.Context, param: click.Parameter, value: str | None) -> Shard | None:
    if value is None:
        return None
    with suppress(ValueError):
        number, total = map(int, value.split("/"))
        if 1 <= number <= total:
            return Shard(number, total)
    raise click.BadParameter(f"{value!r} is not I/N with I from 1 to N. The first of four shards is 1/4.")


@click.command("mutate", cls=WithPytestArguments)
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(path_type=Path))
@click.option(
    "--campaign", "campaigns", multiple=True, metavar="NAME", help="Run mutants/NAME.toml. Repeatable."
)
@click.option("--all-campaigns", is_flag=True, help="Run every campaign.")
@click.option(
    "--only",
    multiple=True,
    metavar="ID",
    shell_complete=options.complete_ids,
    help="Run this mutant, even if its verdict is cached. Repeatable.",
)
@click.option("--since", metavar="REV", help="Take the mutants that the changes since REV bear on.")
@options.sample_option
@click.option("--shard", metavar="I/N", callback=_shard, help="Run part I of N, counting from 1.")
@click.option("--commit", metavar="REV", help="Run that commit, and leave the checkout alone.")
@click.option(
    "--max-time",
    type=options.Number(min=0, min_open=True),
    metavar="SECONDS",
    help="Stop as incomplete after this long. The next run goes on from there.",
)
@options.fail_under_option
@options.json_option
@options.jobs_option
@options.seed_option
@click.option("--no-cache", "use_cache", flag_value=False, default=True, help="Reuse no verdict.")
@click.option(
    "--confirm", is_flag=True, help="Check each verdict in a fresh interpreter, on the whole suite."
)
@click.option("--matrix", is_flag=True, help="Find every test that kills each mutant.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the mutants on this Dask cluster.")
def command(
    paths: tuple[Path, ...],
    campaigns: tuple[str, ...],
    all_campaigns: bool,
    json_path: Path | None,
    fail_under: float | None,
    pytest_args: tuple[str, ...],
    **asked: Any,
) -> Exit:
    """Run mutants against the tests.

    Mutants are generated for each PATH, or for the project's own source. With --campaign, they are the
    named mutants of that campaign. What follows -- goes to pytest.

    \b
    Exit codes: 0 the gate holds, 1 it fails, 2 bad usage or input,
    3 the tests fail with no mutant, 4 incomplete, 130 interrupted.
    """
    cwd = Path.cwd()
    home = find_root(cwd, pytest_args)
    request = Request(from_root(home, cwd, pytest_args), **asked)
    if not (campaigns or all_campaigns):
        campaigns = _campaigns_of(request.only)
    if (campaigns or all_campaigns) and (paths or fail_under is not None):
        extra = f"the path {paths[0]}" if paths else "--fail-under"
        raise UsageError(f"A campaign has its own mutants and gate, so {extra} does not apply. Leave it out.")
    with options.output_beside(json_path), open_session(home, request) as session:
        for note in session.settings.notes:
            print(wrapped(note), file=sys.stderr)
        try:
            if campaigns or all_campaigns:
                return _campaigns(session, None if all_campaigns else campaigns, json_path)
            folder = relative(home, cwd) if cwd.is_relative_to(home) else Path()
            return _hunt(session, [relative(home, path) for path in paths], folder, json_path, fail_under)
        except KeyboardInterrupt, ConnectionError:
            results = replace(session.results(), complete=False)
            _write(results, json_path)
            if results.entries:
                kept = f"{len(results.entries):,} of {len(results.entries) + len(results.pending):,}"
                print(wrapped(f"{kept} verdicts are kept."), file=sys.stderr)
            raise


def _campaigns_of(ids: Sequence[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.partition("/")[0] for name in ids if "/" in name))
    if names and (generated := [name for name in ids if "/" not in name]):
        raise UsageError(f"--only mixes {generated[0]} with a campaign's mutants. Run the two kinds apart.")
    return names


def _hunt(
    session: Session, paths: Sequence[Path], folder: Path, json_path: Path | None, fail_under: float | None
) -> Exit:
    hunt(session, paths, folder)
    results = session.results()
    _write(results, json_path)

    request = session.request
    if results.complete and not results.entries:
        empty = f"no mutant falls to shard {request.shard.number}/{request.shard.of}" if request.shard else ""
        cause = empty or f"the changes since {request.since} bear on no mutant"
        show([wrapped(f"Nothing to mutate: {cause}. The gate holds.")])
    else:
        unused = stale(session.project.root, session.reviews, results.entries, session.existing)
        show(["", *summary(session.project.home, results, fail_under, unused)])
    return gate(results, fail_under)


def _campaigns(session: Session, names: Sequence[str] | None, json_path: Path | None) -> Exit:
    code = run_campaigns(session, names and list(dict.fromkeys(names)))
    results = session.results()
    _write(results, json_path)
    if results.matrix:
        show(matrix(results, whole=False))
    show(caveats(results))
    if results.complete:
        return code
    show(incompleteness(results))
    return Exit.INCOMPLETE


def _write(results: Results, json_path: Path | None) -> None:
    if json_path:
        with uninterrupted():
            write_atomically(json_path, dumps(results))
