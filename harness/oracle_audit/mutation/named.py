"""Finds each of a campaign's edits in the source. An edit must match exactly once."""

import difflib
import heapq
import os
import textwrap
from collections.abc import Iterable, Sequence
from itertools import pairwise

import libcst as cst

from oracle_audit.errors import UsageError
from oracle_audit.mutation.campaign import Anchor, Campaign, NamedMutant
from oracle_audit.mutation.mutant import Edit, Mutant
from oracle_audit.mutation.pattern import Match, Snippet, unmarked
from oracle_audit.mutation.rewrite import rewrite
from oracle_audit.mutation.source import LINE_END, Sources
from oracle_audit.mutation.tree import Node, Tree, parse, parsing
from oracle_audit.tables import did_you_mean

_SHOWN_MATCHES = 8
_SHOWN_LINES = 6


def resolve(campaign: Campaign, sources: Sources) -> tuple[Mutant, ...]:
    """The campaign's mutants, in its order. One error names every mutant that cannot be made."""
    resolver = _Resolver(sources)
    mutants, faults = [], []
    for named in campaign.mutants:
        try:
            with parsing(
                ", ".join(dict.fromkeys(anchor.file for anchor in named.anchors)) + " or an edit of it"
            ):
                mutants.append(resolver.mutant(named))
        except UsageError as error:
            faults.append(f'{campaign.path}: mutant "{named.name}": {error}')
    if faults:
        raise UsageError("\n\n".join(faults))
    return tuple(mutants)


class _Resolver:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._trees: dict[str, Tree] = {}

    def mutant(self, named: NamedMutant) -> Mutant:
        found = []
        for number, anchor in enumerate(named.anchors, 1):
            try:
                found.append(self._edit(anchor))
            except UsageError as error:
                raise UsageError(f"edit {number}: " * (len(named.anchors) > 1) + f"{error}") from None
        edits = tuple(edit for edit, _ in found)
        for one, other in pairwise(sorted(edits, key=lambda edit: (edit.path, edit.start))):
            if one.path == other.path and other.start < one.end:
                raise UsageError(f"two edits overlap at {other.path}:{other.line}. Make them one edit.")
        for path in dict.fromkeys(edit.path for edit in edits):
            self._check_compiles(path, edits)
        return Mutant(named.id, "named", found[0][1], edits)

    def _edit(self, anchor: Anchor) -> tuple[Edit, str]:
        """The edit, and its scope."""
        pattern, replacement = _snippet("find", anchor.find), _snippet("replace", anchor.replace)
        if not pattern.statements:
            raise UsageError('"find" is empty. Give the expression or the statements to change.')
        for _, name in replacement.holes:
            if name not in pattern.bound_names:
                advice = did_you_mean(f"${name}", (f"${bound}" for bound in pattern.bound_names))
                raise UsageError(
                    f'"replace" uses ${name}, which "find" does not bind.{advice or " Name it in both."}'
                )
        tree = self._tree(anchor.file)
        match = _only_match(tree, pattern, anchor)
        return rewrite(tree, match, replacement), match.nodes[0].scope

    def _tree(self, path: str) -> Tree:
        root = self._sources.root.resolve()
        real = (root / path).resolve()
        if not os.path.exists(real):
            siblings = os.listdir(real.parent) if os.path.isdir(real.parent) else []
            advice = did_you_mean(real.name, siblings) or " Give its path from the project's root."
            raise UsageError(f"there is no file {path}.{advice}")
        if not real.is_relative_to(root):
            raise UsageError(f"{path} is a link that leads out of the project. Name a file of the project.")
        # Git cannot patch a file through a link.
        path = real.relative_to(root).as_posix()
        if path not in self._trees:
            self._trees[path] = parse(self._sources[path])[0]
        return self._trees[path]

    def _check_compiles(self, path: str, edits: Iterable[Edit]) -> None:
        source = self._sources[path]
        text = source.edited(edits)
        try:
            text.encode(source.encoding)
            compile(text, path, "exec", dont_inherit=True)
        except UnicodeEncodeError as error:
            raise UsageError(
                f"{path} is saved as {source.encoding}, which has no {text[error.start]!r}. "
                'Escape it in "replace".'
            ) from None
        except SyntaxError as error:
            raise UsageError(
                f"with the replacement, {path} does not compile: {error.msg} (line {error.lineno}). "
                'Correct "replace".'
            ) from None


def _snippet(key: str, written: str) -> Snippet:
    try:
        return Snippet(written)
    except (SyntaxError, ValueError) as error:
        raise UsageError(
            f'"{key}" does not parse: {unmarked(getattr(error, "msg", str(error)))}.\n{_block(written)}\n'
            "Write an expression or whole statements. To change a condition, give only its expression."
        ) from None


def _only_match(tree: Tree, pattern: Snippet, anchor: Anchor) -> Match:
    nodes = _within(tree, anchor.within) if anchor.within else tree.nodes
    place = f"{anchor.within} of {anchor.file}" if anchor.within else anchor.file
    matches = pattern.matches(nodes, tree)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UsageError(
            f'"find" matches {len(matches)} times in {place}:\n{_listed(tree, [m.nodes for m in matches])}\n'
            'It must match once. Narrow it with "within", or take in more of the code around it.'
        )
    if elsewhere := pattern.matches(tree.nodes, tree):
        heading, shown = "It matches outside that", [match.nodes for match in elsewhere]
    else:
        heading, shown = "The nearest code is", _nearest(tree, pattern, nodes)
    nearby = f"{heading}:\n{_listed(tree, shown)}\n" if shown else ""
    raise UsageError(
        f'"find" matches nothing in {place}:\n{_block(pattern.written)}\n{nearby}'
        "Bring the edit into line with the code."
    )


def _within(tree: Tree, name: str) -> list[Node]:
    definitions = [node for node in tree.nodes if isinstance(node.value, cst.FunctionDef | cst.ClassDef)]
    scopes = list(dict.fromkeys(node.scope for node in definitions))
    fitting = [name] if name in scopes else [scope for scope in scopes if scope.endswith(f".{name}")]
    if not fitting:
        advice = did_you_mean(name, scopes) or f" It has: {', '.join(scopes[:20]) or 'none'}."
        raise UsageError(f'{tree.source.path} has no function or class "{name}".{advice}')
    if len(fitting) > 1:
        raise UsageError(f'within = "{name}" could be {" or ".join(fitting)}. Give the whole name.')
    # A property's getter and setter share a name.
    chosen = [node for node in definitions if node.scope == fitting[0]]
    return [node for node in tree.nodes if any(d.first <= node.first < d.stop for d in chosen)]


def _nearest(tree: Tree, pattern: Snippet, nodes: Sequence[Node]) -> list[tuple[Node, ...]]:
    matcher = difflib.SequenceMatcher(None, [], pattern.tree.tokens, autojunk=False)

    def likeness(candidate: tuple[Node, ...], quickly: bool = False) -> float:
        matcher.set_seq1(tree.tokens[candidate[0].first : candidate[-1].stop])
        return matcher.quick_ratio() if quickly else matcher.ratio()

    likely = heapq.nlargest(30, pattern.candidates(nodes, tree), key=lambda c: likeness(c, quickly=True))
    return heapq.nlargest(3, likely, key=likeness)


def _listed(tree: Tree, found: Sequence[tuple[Node, ...]]) -> str:
    entries = []
    for nodes in found[:_SHOWN_MATCHES]:
        start, end = tree.token_span(nodes[0].first, nodes[-1].stop)
        line, column = tree.source.position(start)
        scope = f" in {nodes[0].scope}" if nodes[0].scope else ""
        code = " " * (column - 1) + tree.source.text[start:end]
        entries.append(f"  {tree.source.path}:{line}:{column}{scope}\n{_block(code)}")
    if len(found) > _SHOWN_MATCHES:
        entries.append(f"  and {len(found) - _SHOWN_MATCHES} more")
    return "\n".join(entries)


def _block(code: str) -> str:
    lines = textwrap.dedent(LINE_END.sub("\n", code)).strip().split("\n")
    shown = lines if len(lines) <= _SHOWN_LINES else [*lines[:_SHOWN_LINES], "..."]
    return "\n".join(f"    {line[:200]}" for line in shown)
