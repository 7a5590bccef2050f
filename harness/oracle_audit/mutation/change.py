"""From an operator's new node to the smallest edit of the text that means the same tree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import libcst as cst

from oracle_audit.mutation.tree import Node, Tree

_LOOSEST_FIRST: list[list[type]] = [
    [cst.Or],
    [cst.And],
    [cst.Not],
    [cst.BitOr],
    [cst.BitXor],
    [cst.BitAnd],
    [cst.LeftShift, cst.RightShift],
    [cst.Add, cst.Subtract],
    [cst.Multiply, cst.Divide, cst.FloorDivide, cst.Modulo, cst.MatrixMultiply],
    [cst.Plus, cst.Minus, cst.BitInvert],
    [cst.Power],
]
_BINDING = {kind: strength for strength, kinds in enumerate(_LOOSEST_FIRST) for kind in kinds}
_Infix = cst.BinaryOperation | cst.BooleanOperation
_WORDS_TOUCH = re.compile(r"\w[\w'\"]|\d\.")


@dataclass(frozen=True, slots=True)
class Change:
    node: Node
    """The smallest node that is replaced or removed."""
    start: int
    end: int
    replacement: str


def change_for(tree: Tree, node: Node, mutated: cst.CSTNode) -> Change:
    if isinstance(mutated, _Infix) and isinstance(node.value, _Infix):
        return _swapped(tree, node, node.value, mutated)
    # Operators build with `with_changes`, so what they keep is the same object.
    old, new = node.value, mutated
    while type(old) is type(new):
        changed = [
            (before, after)
            for name in _field_names(type(old))
            if (before := getattr(old, name)) is not (after := getattr(new, name)) and (before or after)
        ]
        if len(changed) != 1 or isinstance(changed[0][0], str):
            break
        before, after = changed[0]
        if isinstance(before, Sequence):
            index = next((i for i, kept in enumerate(after) if kept is not before[i]), len(after))
            if len(after) < len(before):
                return _removed(tree, before, index)
            before, after = before[index], after[index]
        old, new = before, after
    return _replaced(tree, tree[old], new)


def spaced(text: str, start: int, end: int, replacement: str) -> str:
    """The replacement, kept from running into its neighbours: `return~x` must not become `returnx`."""
    if _WORDS_TOUCH.match(text[start - 1 : start] + replacement[:1]):
        replacement = f" {replacement}"
    if _WORDS_TOUCH.match(replacement[-1:] + text[end : end + 1]):
        replacement = f"{replacement} "
    return replacement


@cache
def _field_names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def _replaced(tree: Tree, node: Node, new: cst.CSTNode) -> Change:
    replacement, tokens = tree.render(new, node)
    first, stop = node.first, node.stop
    if tokens[-1] == ";":
        tokens.pop()
    if len(tokens) == stop - first:
        differing = [index for index, token in enumerate(tokens) if token != tree.tokens[first + index]]
        if len(differing) == 1:
            replacement = tokens[differing[0]]
            first += differing[0]
            stop = first + 1
    start, end = tree.token_span(first, stop)
    if stop < len(tree.tokens) and tree.tokens[stop] == "." and replacement.isdigit():
        replacement = f"({replacement})"
    return Change(node, start, end, spaced(tree.source.text, start, end, replacement))


def _removed(tree: Tree, items: Sequence[cst.CSTNode], index: int) -> Change:
    """Without an argument or a `case`."""
    node = tree[items[index]]
    start, end = tree.span(node)
    if isinstance(node.value, cst.MatchCase):
        start, end = tree.token_span(
            node.first, node.stop + (tree.tokens[node.stop : node.stop + 1] == [";"])
        )
    if lines := tree.whole_lines(start, end):
        start, end = lines
    elif index + 1 < len(items):
        end = tree.span(tree[items[index + 1]])[0]
    else:
        start, end = (tree.span(tree[item.value])[1] for item in items[-2:])  # type: ignore[attr-defined]
    return Change(node, start, end, "")


def _swapped(tree: Tree, node: Node, old: _Infix, new: _Infix) -> Change:
    """With another operator, and the brackets that keep its operands its own."""
    operator = _replaced(tree, tree[old.operator], new.operator)
    strength = _BINDING[type(new.operator)]
    if strength == _BINDING[type(old.operator)]:
        return operator
    bracketed = []
    if _strength(old.left) < strength:
        bracketed.append(tree[old.left])
    if _strength(old.right) <= strength:
        bracketed.append(tree[old.right])
    parent = node.parent.value if node.parent else None
    if not old.lpar and isinstance(parent, _Infix | cst.UnaryOperation):
        on_the_right = isinstance(parent, _Infix) and parent.right is old
        if strength < _BINDING[type(parent.operator)] + on_the_right:
            bracketed.append(node)
    if not bracketed:
        return operator
    pieces = [(operator.start, operator.end, operator.replacement)]
    for start, end in map(tree.span, bracketed):
        pieces += [(start, start, "("), (end, end, ")")]
    pieces.sort()
    start, end = pieces[0][0], pieces[-1][1]
    replacement, offset = "", start
    for piece_start, piece_end, piece in pieces:
        replacement += tree.source.text[offset:piece_start] + piece
        offset = piece_end
    return Change(operator.node, start, end, replacement)


def _strength(operand: cst.BaseExpression) -> int:
    if isinstance(operand, _Infix) and not operand.lpar:
        return _BINDING[type(operand.operator)]
    return len(_BINDING)
