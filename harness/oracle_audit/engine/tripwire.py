"""Rewrites a mutant into a check of whether it makes any difference while the tests are collected.

An edited line often runs at import without the edit mattering there: it is in a branch that is not taken,
or it gives the same value. Such a mutant needs only the tests that run it, and not the whole suite.
"""

import ast
from collections.abc import Iterator

from oracle_audit.engine.outline import Outline
from oracle_audit.engine.patch import function_alone, parsed
from oracle_audit.mutation.mutant import Edit
from oracle_audit.worker.tripwire import COMPARE

WITHOUT_EFFECTS = (
    *(
        ast.Name,
        ast.Constant,
        ast.Attribute,
        ast.Tuple,
        ast.Compare,
        ast.BoolOp,
        ast.BinOp,
        ast.UnaryOp,
        ast.IfExp,
    ),
    *(ast.Load, ast.cmpop, ast.boolop, ast.operator, ast.unaryop),
)

Pair = tuple[ast.AST, ast.AST]


def tripwire_for(edit: Edit, outline: Outline) -> Edit | None:
    """None unless the edit lies within one expression of a function."""
    unit = outline.unit_at(edit.line)
    assert unit is not None
    path = list(
        _path_to_difference(*(parsed(function_alone(outline, unit, edits)) for edits in ([], [edit])))
    )
    while path and not all(isinstance(node, ast.expr) for node in path[-1]):
        path.pop()
    if not path:
        return None
    while _can_compare(path[-1]) and _can_compare(path[-2]):
        path.pop()
    (parent, _), (old, new) = path[-2:]
    assert isinstance(old, ast.expr) and old.end_lineno and old.end_col_offset is not None
    arguments = ""
    if _can_compare((old, new)):
        is_condition = isinstance(parent, ast.If | ast.IfExp | ast.While) and parent.test is old
        arguments = ", ".join(
            f"lambda: {'not not ' * is_condition}({ast.unparse(node)})" for node in (old, new)
        )
    start, end = (
        _offset(outline, old.lineno, old.col_offset),
        _offset(outline, old.end_lineno, old.end_col_offset),
    )
    return Edit(edit.path, start, end, f"({COMPARE}({arguments}))", old.lineno, old.end_lineno)


def _path_to_difference(old: ast.AST, new: ast.AST) -> Iterator[Pair]:
    """From the root to the smallest nodes outside which the two trees are the same."""
    yield old, new
    # Positions inside an f-string are not reliable.
    if type(old) is not type(new) or isinstance(old, ast.JoinedStr):
        return
    differing = []
    for name in old._fields:
        before, after = (_as_list(getattr(node, name, None)) for node in (old, new))
        if len(before) != len(after):
            return
        differing += [pair for pair in zip(before, after, strict=True) if _text(pair[0]) != _text(pair[1])]
    if len(differing) == 1 and all(isinstance(node, ast.AST) for node in differing[0]):
        yield from _path_to_difference(*differing[0])


def _as_list(value: object) -> list[ast.AST]:
    return value if isinstance(value, list) else [value]  # type: ignore[list-item]


def _text(value: object) -> str:
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)


def _can_compare(pair: Pair) -> bool:
    return all(
        isinstance(root, ast.expr) and all(isinstance(node, WITHOUT_EFFECTS) for node in ast.walk(root))
        for root in pair
    )


def _offset(outline: Outline, line: int, column: int) -> int:
    """Columns count UTF-8 bytes."""
    return outline.starts[line - 1] + len(outline.lines[line - 1].encode()[:column].decode())
