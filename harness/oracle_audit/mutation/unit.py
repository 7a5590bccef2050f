"""Pieces of a file that compile on their own, so that checking an edit costs no more in a long file."""

from dataclasses import dataclass

import libcst as cst

from oracle_audit.mutation.source import LINE_END
from oracle_audit.mutation.tree import Node, Tree

# Past this size a statement, such as a long table, is taken a part at a time.
_MAX_TOKENS = 120

_STANDALONE = (cst.BaseSmallStatement, cst.BaseExpression, cst.MatchPattern)


@dataclass(frozen=True, slots=True)
class Unit:
    start: int
    end: int
    before: str = ""
    after: str = ""

    def code(self, text: str) -> str:
        return f"{self.before}{text[self.start : self.end]}{self.after}\n"

    def edited(self, text: str, start: int, end: int, replacement: str) -> str:
        return f"{self.before}{text[self.start : start]}{replacement}{text[end : self.end]}{self.after}\n"


def surroundings(node: Node) -> Node:
    """The simple statement, pattern or header expression around a node, or as much of it as is small."""
    found = None
    for outer in node.lineage():
        value = outer.value
        if found and outer.stop - outer.first > _MAX_TOKENS:
            break
        if isinstance(value, cst.BaseStatement | cst.BaseSuite | cst.MatchCase | cst.Annotation):
            break
        if isinstance(value, _STANDALONE) and not isinstance(value, cst.StarredElement):
            found = outer
    return found or node


def narrow_unit(tree: Tree, node: Node) -> Unit:
    """What `surroundings` found, in a function of its own."""
    tokens = tree.tokens[node.first : node.stop]
    header = "async def _():\n " if "await" in tokens or "async" in tokens else "def _():\n "
    value, parent = node.value, node.parent.value if node.parent else None
    if isinstance(value, cst.Continue):
        before, after = "for _ in _: ", ""
    elif isinstance(value, cst.BaseSmallStatement):
        before, after = "", ""
    elif isinstance(value, cst.MatchPattern):
        before, after = "match _:\n  case (", "): _()"
    elif isinstance(parent, cst.If | cst.While):
        before, after = "if (", "): _()"
    else:
        before, after = "return (", ")"
    return Unit(*tree.span(node), header + before, after)


def wide_unit(tree: Tree, first: Node, last: Node) -> Unit:
    """The outermost statements around nodes of one block, short of the classes that only hold them."""
    start = tree.span(_outermost(first))[0]
    indent = tree.before_on_line(start)
    line_end = LINE_END.search(tree.source.text, tree.span(_outermost(last))[1])
    end = line_end.end() if line_end else len(tree.source.text)
    return Unit(start - len(indent), end, "if 1:\n" if indent.rpartition("\f")[2] else "")


def _outermost(node: Node) -> Node:
    statements = [outer for outer in node.lineage() if isinstance(outer.value, cst.BaseStatement)]
    return next((s for s in reversed(statements) if not isinstance(s.value, cst.ClassDef)), statements[0])
