"""A first campaign: a few of the project's generated mutants, each named with the test that kills it."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import libcst as cst
import tomli_w

from oracle_audit.engine.verdict import Outcome
from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import UNDETECTED, Entry, Results
from oracle_audit.hunt.run import hunt
from oracle_audit.mutation.campaign import Anchor, Campaign, NamedMutant
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.named import resolve
from oracle_audit.mutation.source import LINE_END, Sources
from oracle_audit.mutation.tree import parse, parsing
from oracle_audit.render.words import clipped
from oracle_audit.request import Request
from oracle_audit.session import open_session
from oracle_audit.settings import Settings

NAME = "first"
MUTANTS = 3
SAMPLES = (20, 200)
"""The larger is for a project whose tests kill none of the smaller."""

_CANDIDATES = 6
_LIKE_A_SLIP = ("operator", "operator.unary", "keyword", "number")
_HEAD = f"""\
# A campaign names believable wrong designs, and the test that must reject each.
# These were picked from a sample of generated mutants. Replace them with the mistakes that you fear.
#
# Run it: audit mutate --campaign {NAME}
#
# `find` is an expression or whole statements, and must match once; `$name` in it matches any expression.
"""


def draft(root: Path, settings: Settings, jobs: int | None) -> tuple[str, bool]:
    """The file's text, and whether the tests kill its mutants."""
    results = _sample(root, jobs)
    killed = _killed(results)
    candidates = killed or [entry for entry in results.entries if entry.verdict.outcome in UNDETECTED]
    tables = list(islice(_tables(candidates or results.entries, Sources(root)), MUTANTS))
    if not tables:
        raise UsageError(
            f"None of {len(results.entries):,} sampled mutants can start a campaign. "
            f"Write {settings.campaigns}/{NAME}.toml with a [[mutant]] that has name, file, find and replace."
        )
    # A hunt goes on without a few red tests, but a campaign does not.
    tests = [*settings.tests, *(f"--deselect={test}" for test in results.set_aside)]
    parts = [_HEAD, *([tomli_w.dumps({"tests": tests})] if tests else [])]
    parts += (f"[[mutant]]\n{tomli_w.dumps(table, multiline_strings=True)}" for table in tables)
    return "\n".join(parts), bool(killed)


def _sample(root: Path, jobs: int | None) -> Results:
    for size in SAMPLES:
        with open_session(root, Request(jobs=jobs, sample=size)) as session:
            hunt(session, (), Path())
            results = session.results()
        if _killed(results) or len(results.entries) < size:
            break
    return results


def _killed(results: Results) -> list[Entry]:
    # --deselect takes each test whose id starts with its value.
    aside = tuple(results.set_aside)
    return [
        entry
        for entry in results.entries
        if entry.outcome is Outcome.KILLED and not (entry.verdict.killed_by or "").startswith(aside)
    ]


def _tables(entries: Sequence[Entry], sources: Sources) -> Iterator[dict[str, str]]:
    """One for each function, with those first that fit on a line and look like a person's mistake."""
    places: dict[tuple[str, str], Entry] = {}
    for entry in sorted(
        entries, key=lambda one: (not one.mutant.scope, one.mutant.operator not in _LIKE_A_SLIP)
    ):
        places.setdefault((entry.mutant.path, entry.mutant.scope), entry)
    anchored = (
        (entry, anchor)
        for entry in islice(places.values(), _CANDIDATES)
        if (anchor := _anchor(entry.mutant, sources))
    )
    for number, (entry, anchor) in enumerate(sorted(anchored, key=lambda one: "\n" in one[1].find), 1):
        words = re.findall(r"[^\W_]+", f"{anchor.within or Path(anchor.file).stem} {entry.mutant.operator}")
        table = {
            "name": "-".join([*words, str(number)]).lower(),
            "why": f"Write {_brief(anchor.replace)} for {_brief(anchor.find)}",
            "file": anchor.file,
            "within": anchor.within,
            "find": anchor.find,
            "replace": anchor.replace,
            "killed_by": _without_parameters(entry.verdict.killed_by or ""),
        }
        yield {key: value for key, value in table.items() if value}


def _brief(code: str) -> str:
    return f"`{clipped(' '.join(code.split()), 50)}`"


def _without_parameters(test: str) -> str:
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def _anchor(mutant: Mutant, sources: Sources) -> Anchor | None:
    """The least code around the edit that a campaign finds once, and changes in the same way."""
    (edit,), source = mutant.edits, sources[mutant.path]
    with parsing(source.path):
        tree = parse(source)[0]
    spans = {
        tree.span(node)
        for node in tree.nodes
        # A lone name or number would tell a reader little.
        if isinstance(node.value, cst.BaseExpression | cst.BaseSmallStatement) and node.stop > node.first + 1
    }
    for start, end in sorted(
        (span for span in spans if span[0] <= edit.start and edit.end <= span[1]), key=_size
    ):
        changed = source.text[start : edit.start] + edit.replacement + source.text[edit.end : end]
        find, replace = (LINE_END.sub("\n", code) for code in (source.text[start:end], changed))
        anchor = Anchor(source.path, mutant.scope, find, replace)
        named = NamedMutant(mutant.id, mutant.id, "", (anchor,), None, None, None, None, {})
        try:
            (made,) = resolve(Campaign(NAME, "", (), (named,), {}), sources)
        except UsageError:
            continue
        if _syntax(source.edited(made.edits)) == _syntax(source.edited(mutant.edits)):
            return anchor
    return None


def _size(span: tuple[int, int]) -> int:
    return span[1] - span[0]


def _syntax(code: str) -> str:
    return ast.dump(ast.parse(code))
