"""Writes a `replace` in the place of a match: holes filled, indented, and bracketed where it matters."""

import ast

import libcst as cst

from oracle_audit.errors import UsageError
from oracle_audit.mutation.change import spaced
from oracle_audit.mutation.mutant import Edit
from oracle_audit.mutation.pattern import Match, Snippet, statements_of, unmarked
from oracle_audit.mutation.tree import Node, Tree, newline_of
from oracle_audit.mutation.unit import wide_unit

# Their brackets are part of what they are.
_OWNS_BRACKETS = (cst.Tuple, cst.GeneratorExp)


def rewrite(tree: Tree, match: Match, replacement: Snippet) -> Edit:
    nodes = match.nodes
    is_expression = isinstance(nodes[0].value, cst.BaseExpression)
    if is_expression and not replacement.expression:
        statement = nodes[0].parent
        if not statement or not isinstance(statement.value, cst.Expr):
            raise UsageError(
                '"find" matches an expression inside a statement, so "replace" must be one too. '
                "Change it, or find the whole statement."
            )
        nodes, is_expression = (statement,), False
    brackets = _outer_brackets(nodes[0]) if is_expression else 0
    start, end = tree.token_span(nodes[0].first + brackets, nodes[-1].stop - brackets)
    if not replacement.statements:
        return _deletion(tree, nodes, start, end)
    shares_line = not is_expression and not tree.whole_lines(start, end)
    if shares_line and not all(isinstance(s, cst.BaseSmallStatement) for s in replacement.statements):
        raise UsageError(
            "the match shares its line with other code, where a compound statement cannot stand. "
            "Find the whole statement that holds it."
        )
    template = _Template(tree, match, replacement, start, shares_line)
    places = [
        node for node, _ in replacement.holes if not isinstance(template.fillings[node].value, cst.Name)
    ]
    bracketed: set[Node | None] = {*places, None} if is_expression else {*places}
    unit = wide_unit(tree, nodes[0], nodes[-1])

    def text(bracketed: set[Node | None]) -> str:
        return spaced(tree.source.text, start, end, template.filled(bracketed))

    def meaning(bracketed: set[Node | None]) -> str | None:
        return _meaning(unit.edited(tree.source.text, start, end, text(bracketed)))

    # With every bracket the meaning is the intended one. Each that makes no difference is left out.
    intended = meaning(bracketed)
    for place in [None, *places]:
        if place in bracketed and (intended is None or meaning(bracketed - {place}) == intended):
            bracketed.remove(place)
            intended = intended or meaning(bracketed)
    if intended and intended == _meaning(unit.code(tree.source.text)):
        raise UsageError('"replace" gives the same code as "find" matched. Make it differ.')
    return tree.source.edit(start, end, text(bracketed))


def _meaning(code: str) -> str | None:
    try:
        return ast.dump(ast.parse(code))
    except SyntaxError:
        return None


def _outer_brackets(node: Node) -> int:
    return 0 if isinstance(node.value, _OWNS_BRACKETS) else len(getattr(node.value, "lpar", ()))


def _deletion(tree: Tree, nodes: tuple[Node, ...], start: int, end: int) -> Edit:
    block = next(
        n.value for n in list(nodes[0].lineage())[1:] if isinstance(n.value, cst.Module | cst.BaseSuite)
    )
    lines = tree.whole_lines(start, end)
    if lines and len(statements_of(block)) > len(nodes):
        return tree.source.edit(*lines, "")
    return tree.source.edit(start, end, "pass")


class _Template:
    def __init__(self, tree: Tree, match: Match, replacement: Snippet, start: int, one_line: bool) -> None:
        self._tree = tree
        self._snippet = replacement.tree
        self.fillings = {node: tree[match.bindings[name]] for node, name in replacement.holes}
        self._hole_at = {node.first + _outer_brackets(node): node for node in self.fillings}
        before = tree.before_on_line(start)
        self._newline = newline_of(tree.source)
        self._indent = before[: len(before) - len(before.lstrip())]
        self._joined = {self._snippet[s].first for s in replacement.statements[1:]} if one_line else set()

    def filled(self, bracketed: set[Node | None]) -> str:
        """None in `bracketed` stands for the whole."""
        snippet, parts = self._snippet, []
        offset = snippet.starts[0]
        for index, token in enumerate(snippet.tokens):
            gap = snippet.source.text[offset : snippet.starts[index]]
            offset = snippet.starts[index] + len(token)
            if index in self._joined and snippet.tokens[index - 1] != ";":
                gap = "; "
            # Only line ends between tokens are indented: those in a string are part of its value.
            parts.append(unmarked(gap).replace("\n", self._newline + self._indent))
            if hole := self._hole_at.get(index):
                code = self._tree.text(self.fillings[hole])
                parts.append(f"({code})" if hole in bracketed else code)
            else:
                parts.append(unmarked(token).replace("\n", self._newline))
        return f"({''.join(parts)})" if None in bracketed else "".join(parts)
