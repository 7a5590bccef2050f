"""`audit list`: mutants, without running them."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import click

from oracle_audit.cli.options import OutputFile
from oracle_audit.discovery import source_files
from oracle_audit.errors import Exit, UsageError
from oracle_audit.files import write_atomically
from oracle_audit.mutation.campaign import all_campaigns, load_campaign
from oracle_audit.mutation.diff import diff, readable_diff
from oracle_audit.mutation.generate import Generated, generate
from oracle_audit.mutation.mutant import Edit, Mutant
from oracle_audit.mutation.skips import describe
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project
from oracle_audit.render.terminal import diff_lines, location, show, wrapped
from oracle_audit.render.text import count, paint, printable
from oracle_audit.rootdir import find_root
from oracle_audit.settings import Settings, load_settings
lazy from oracle_audit.mutation.named import resolve  # Brings LibCST.

_FORMAT = 1
_SHOWN_CHARACTERS = 40


@click.command("list")
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(path_type=Path))
@click.option(
    "--campaign", "campaigns", multiple=True, metavar="NAME", help="Check and list a campaign. Repeatable."
)
@click.option("--all-campaigns", "every", is_flag=True, help="Check and list every campaign.")
@click.option("--diff", "with_diffs", is_flag=True, help="Show each mutant's diff.")
@click.option(
    "--json", "json_path", type=OutputFile(), metavar="FILE", help="Write the list to FILE instead."
)
def command(
    paths: tuple[Path, ...],
    campaigns: tuple[str, ...],
    every: bool,
    with_diffs: bool,
    json_path: Path | None,
) -> Exit:
    """List mutants without running them.

    These are the generated mutants of each PATH, or of the project's own source. One line for each
    goes to standard output, and the totals go to standard error.
    """
    cwd = Path.cwd()
    root = find_root(cwd)
    settings, sources = load_settings(root), Sources(root)
    _tell(settings.notes)
    excluded: Sequence[str] = ()
    if campaigns or every:
        if paths:
            raise UsageError(f"A campaign names its own files, so {paths[0]} does not apply. Leave it out.")
        found = _named(sources, settings, [*campaigns, *(all_campaigns(root, settings) if every else ())])
    else:
        discovered = source_files(root, settings, [cwd / path for path in paths], cwd)
        files, excluded = discovered.files, discovered.excluded
        found = generate(files, sources, settings, _state_dir(root))
    if json_path:
        write_atomically(json_path, _as_json(found, sources, excluded))
    else:
        show(_lines(found.mutants, sources, with_diffs))
    _tell(_totals(found, excluded))
    if found.unreadable:
        return Exit.INCOMPLETE
    if not found.mutants:
        raise UsageError("Nothing to mutate. Name a path that holds logic.")
    return Exit.OK


def _state_dir(root: Path) -> Path | None:
    try:
        return Project(root, root).state_dir()
    except OSError:
        return None  # A read-only project can still be listed.


def _named(sources: Sources, settings: Settings, names: Sequence[str]) -> Generated:
    campaigns = [load_campaign(sources.root, settings, name) for name in dict.fromkeys(names)]
    return Generated(tuple(mutant for campaign in campaigns for mutant in resolve(campaign, sources)), {}, {})


def _lines(mutants: Sequence[Mutant], sources: Sources, with_diffs: bool) -> Iterator[str]:
    for mutant in mutants:
        changes = "; ".join(_change(edit, sources) for edit in mutant.edits)
        place = location(sources.root, mutant.path, mutant.line)
        yield f"{paint(mutant.id, 'bold')}  {place}  {paint(mutant.operator, 'dim')}  {printable(changes)}"
        if with_diffs:
            yield from diff_lines(readable_diff(mutant, sources), context=True)
            yield ""


def _change(edit: Edit, sources: Sources) -> str:
    original = _brief(sources[edit.path].text[edit.start : edit.end])
    return f"{original} -> {_brief(edit.replacement) or '(removed)'}"


def _brief(code: str) -> str:
    code = " ".join(line.strip() for line in code.strip().splitlines())
    return code if len(code) <= _SHOWN_CHARACTERS else f"{code[: _SHOWN_CHARACTERS - 3]}..."


def _totals(found: Generated, excluded: Sequence[str]) -> Iterator[str]:
    files = {edit.path for mutant in found.mutants for edit in mutant.edits}
    yield f"{count(len(found.mutants), 'mutant')} in {count(len(files), 'file')}."
    if excluded:
        yield f"The settings leave out {count(len(excluded), 'file')}."
    yield from (f"Skipped {number:,} {describe(reason)}." for reason, number in found.skipped.items())
    yield from (f"Incomplete: {message}" for message in found.unreadable.values())


def _tell(lines: Iterator[str] | Sequence[str]) -> None:
    for line in lines:
        print(wrapped(line), file=sys.stderr)


def _as_json(found: Generated, sources: Sources, excluded: Sequence[str]) -> str:
    mutants = [
        {
            "id": mutant.id,
            "path": mutant.path,
            "line": mutant.line,
            "scope": mutant.scope,
            "operator": mutant.operator,
            "diff": diff(mutant, sources),
            "edits": [asdict(edit) for edit in mutant.edits],
        }
        for mutant in found.mutants
    ]
    head = {"format": _FORMAT, "skipped": found.skipped, "unparsed": found.unreadable, "excluded": excluded}
    return json.dumps(head | {"mutants": mutants}) + "\n"
