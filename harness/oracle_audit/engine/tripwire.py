"""Rewrites a file so that it runs as it always did, and reports which mutants would make a difference."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from oracle_audit.engine.outline import Function, Outline, Unit
from oracle_audit.engine.patch import function_alone, parsed
from oracle_audit.mutation.mutant import Edit
from oracle_audit.worker.tripwire import CHECK, INERT_BUILTINS

DISPLAYS = (ast.Tuple, ast.List, ast.Set, ast.Dict)
WITHOUT_EFFECTS = (
    *DISPLAYS,
    *(ast.Name, ast.Constant, ast.Attribute, ast.BoolOp, ast.BinOp, ast.UnaryOp),
    *(ast.IfExp, ast.Load, ast.cmpop, ast.boolop, ast.operator, ast.unaryop),
)
KEPT_AS_TEXT = ("annotation", "returns", "pattern", "type_params")
"""Fields that can count without being evaluated."""
MAX_COMPARED_LINES = 60
RECENT_FUNCTIONS = 4

Pair = tuple[ast.AST, ast.AST]


@dataclass(frozen=True)
class Tripwire:
    """Guards the one expression outside which a mutant changes nothing."""

    start: int
    end: int
    sides: str
    """Arguments of `CHECK` that give both values. Empty if evaluating it is a difference already."""


def tripwire_for(edit: Edit, outline: Outline) -> Tripwire | None:
    """None unless the edit lies within one expression of a function."""
    unit = outline.unit_at(edit.line)
    assert unit is not None
    mutated = parsed(function_alone(outline, unit, [edit]))
    path = list(_path_to_difference(_original(outline, unit), mutated))
    while path and not all(map(_can_wrap, path[-1])):
        path.pop()
    if not path or _is_docstring(path[-2][0]):
        return None
    top = len(path) - 1
    while _can_compare(path[top]) and _can_compare(path[top - 1]):
        top -= 1
    while top < len(path) - 1 and isinstance(path[top][0], DISPLAYS):  # Two new containers always differ.
        top += 1
    del path[top + 1 :]
    (parent, _), (old, new) = path[-2:]
    assert isinstance(old, ast.expr) and old.end_lineno and old.end_col_offset is not None
    sides = ""
    # A lambda cannot see the names of a class body.
    if _can_compare((old, new)) and not any(isinstance(node, ast.ClassDef) for node, _ in path):
        is_condition = isinstance(parent, ast.If | ast.IfExp | ast.While) and parent.test is old
        values = (f"{'not not ' * is_condition}({ast.unparse(node)})" for node in (old, new))
        called = sorted({name for node in (old, new) for name in _called_names(node)})
        sides = ", ".join(f"lambda: {value}" for value in (*values, f"[{', '.join(called)}]"))
    start = _offset(outline, old.lineno, old.col_offset)
    return Tripwire(start, _offset(outline, old.end_lineno, old.end_col_offset), sides)


def wired(text: str, tripwires: Mapping[int, Tripwire]) -> str:
    """Each expression comes after its checks, which give None. Every line keeps its number."""
    checks: defaultdict[tuple[int, int], str] = defaultdict(str)
    for number, wire in tripwires.items():
        checks[wire.start, wire.end] += f"{CHECK}({number}, {wire.sides}) or "
    # At one offset, expressions close before others open, and the longest opens first.
    insertions = [(start, 1, -end, f"({each}(") for (start, end), each in checks.items()]
    insertions += [(end, 0, 0, "))") for _, end in checks]
    parts, done = [], 0
    for offset, _, _, inserted in sorted(insertions):
        parts += [text[done:offset], inserted]
        done = offset
    return "".join([*parts, text[done:]])


@lru_cache(RECENT_FUNCTIONS)
def _original(outline: Outline, unit: Unit) -> Function:
    return parsed(function_alone(outline, unit, []))


def _path_to_difference(old: ast.AST, new: ast.AST) -> Iterator[Pair]:
    """From the root to the smallest nodes outside which the two trees are the same."""
    yield old, new
    # An f-string or a t-string can show the text of an expression, so nothing is inserted there.
    if type(old) is not type(new) or isinstance(old, ast.JoinedStr | ast.TemplateStr):
        return
    differing = []
    for name in old._fields:
        before, after = (_as_list(getattr(node, name, None)) for node in (old, new))
        if len(before) != len(after):
            return
        pairs = [pair for pair in zip(before, after, strict=True) if not _is_same(*pair)]
        if pairs and name in KEPT_AS_TEXT:
            return
        differing += pairs
    if len(differing) == 1 and all(isinstance(node, ast.AST) for node in differing[0]):
        yield from _path_to_difference(*differing[0])


def _as_list(value: object) -> list[ast.AST]:
    return value if isinstance(value, list) else [value]  # type: ignore[list-item]


def _is_same(old: object, new: object) -> bool:
    if type(old) is not type(new):
        return False
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(_is_same(*pair) for pair in zip(old, new, strict=True))
    if not isinstance(old, ast.AST):
        return repr(old) == repr(new)
    return all(_is_same(getattr(old, name, None), getattr(new, name, None)) for name in old._fields)


def _can_wrap(node: ast.AST) -> bool:
    parts = node.elts if isinstance(node, ast.Tuple) else [node]
    return (
        isinstance(node, ast.expr)
        and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        and not any(isinstance(part, ast.Starred | ast.Slice) for part in parts)
    )


def _is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _called_names(root: ast.AST) -> list[str]:
    functions = (node.func for node in ast.walk(root) if isinstance(node, ast.Call))
    return [function.id for function in functions if isinstance(function, ast.Name)]


def _can_compare(pair: Pair) -> bool:
    return all(
        isinstance(root, ast.expr)
        and (root.end_lineno or 0) - root.lineno < MAX_COMPARED_LINES
        and all(map(_has_no_effect, ast.walk(root)))
        for root in pair
    )


def _has_no_effect(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Dict(), attr="get")):
            return True
        case ast.Call():
            return isinstance(node.func, ast.Name) and node.func.id in INERT_BUILTINS
        case ast.Subscript():  # A `defaultdict` would gain a key.
            return isinstance(node.value, DISPLAYS)
        case ast.Dict():
            return None not in node.keys
    if isinstance(node, ast.Compare):  # Searching an iterator uses it up.
        searched = (
            right
            for how, right in zip(node.ops, node.comparators, strict=True)
            if isinstance(how, ast.In | ast.NotIn)
        )
        return all(isinstance(each, (*DISPLAYS, ast.Constant)) for each in searched)
    return isinstance(node, WITHOUT_EFFECTS)


def _offset(outline: Outline, line: int, column: int) -> int:
    """Columns count UTF-8 bytes."""
    return outline.starts[line - 1] + len(outline.lines[line - 1].encode()[:column].decode())
