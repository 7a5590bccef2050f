"""The place that a mutant edits: how to reach it, and which values matter there."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from oracle_audit.mutation.mutant import Edit

MAX_CONSTANTS = 14
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Site:
    path: str
    function: str
    """The qualified name of the function whose body, defaults or decorators hold the edit, if any."""
    span: tuple[int, int]
    """That function's lines."""
    lines: tuple[int, ...]
    """Running one runs the edit. A negative line stands for a call of the function that starts there."""
    constant: str
    """The module's or class's attribute that the edit helps to define, if it does."""
    users: tuple[str, ...]
    """The file's functions that name the function or the constant, directly or through another."""
    user_spans: tuple[tuple[int, int], ...]
    names: tuple[str, ...]
    """The names in the edited statement and in the conditions that guard it."""
    constants: tuple[Any, ...]
    """The literals nearest to the edit, nearest first."""
    operands: tuple[str, ...]
    """Expressions whose values may be boundaries too, such as `self.limit`."""


@lru_cache(maxsize=4)
def _parsed(text: str) -> tuple[ast.Module, dict[ast.AST, ast.AST], dict[str, tuple[Any, set[str]]]]:
    module = ast.parse(text)
    parents = {child: node for node in ast.walk(module) for child in ast.iter_child_nodes(node)}
    functions = (node for node in parents if isinstance(node, _Function))
    return module, parents, {_qualname(node, parents): (node, set(_names(node))) for node in functions}


def _ancestors(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> Iterator[ast.AST]:
    while node in parents:
        yield node
        node = parents[node]


def _qualname(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> str:
    scopes = [scope for scope in _ancestors(node, parents) if isinstance(scope, _Function | ast.ClassDef)]
    parts = (
        scope.name + ".<locals>" * (isinstance(scope, _Function) and scope is not node) for scope in scopes
    )
    return ".".join(reversed(list(parts)))


def _names(node: ast.AST) -> Iterator[str]:
    for part in ast.walk(node):
        if name := getattr(part, "id", None) or getattr(part, "attr", None) or getattr(part, "arg", None):
            yield name.lstrip("_")


def _constants(node: ast.AST, line: int) -> list[Any]:
    """Nearest to the line first. Those above it are nearer, since they decide whether it runs."""
    documents = {part.value for part in ast.walk(node) if isinstance(part, ast.Expr)}
    literals = [part for part in ast.walk(node) if isinstance(part, ast.Constant) and part not in documents]
    literals.sort(key=lambda part: max(line - part.lineno, 3 * (part.lineno - line)))
    return [part.value for part in literals if type(part.value) in (int, float, str, bytes)]


def _operands(guards: list[ast.AST], function: ast.AST, owner: str) -> Iterator[str]:
    """What the guards compare, mask or search, then the function's named constants."""
    found: list[ast.expr] = []
    for node in (node for guard in guards for node in ast.walk(guard)):
        if isinstance(node, ast.Compare):
            found += [*node.comparators, node.left]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
            found.append(node.right)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith"):
            found += node.args[:1]
    for node in ast.walk(function):
        if isinstance(node, ast.Name | ast.Attribute) and next(_names(node)).isupper():
            found.append(node)
    for node in found:
        calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
        if any(_names(node)) and all(getattr(call.func, "id", "") == "len" for call in calls):
            yield re.sub(r"\.(__\w+)(?<!__)\b", rf"._{owner.lstrip('_')}\1", ast.unparse(node))


def _first_line(node: Any) -> int:
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]))


def _span(function: Any) -> tuple[int, int]:
    return _first_line(function), function.end_lineno


def _innermost(module: ast.Module, text: str, edit: Edit) -> ast.AST:
    line_start = max(text.rfind("\n", 0, edit.start), text.rfind("\r", 0, edit.start)) + 1
    position = (edit.line, len(text[line_start : edit.start].encode()))

    def holds(node: Any) -> bool:
        if not hasattr(node, "lineno"):
            return any(map(holds, ast.iter_child_nodes(node)))
        start = (_first_line(node), 0 if hasattr(node, "decorator_list") else node.col_offset)
        return bool(start <= position < (node.end_lineno, node.end_col_offset))

    node: ast.AST = module
    while child := next(filter(holds, ast.iter_child_nodes(node)), None):
        node = child
    return node


def _header(statement: ast.AST) -> list[ast.AST]:
    """A statement without its blocks."""
    blocks = ast.stmt | ast.ExceptHandler | ast.match_case
    return [part for part in ast.iter_child_nodes(statement) if not isinstance(part, blocks)]


def locate(text: str, edit: Edit) -> Site:
    module, parents, mentions = _parsed(text)
    chain = list(_ancestors(_innermost(module, text, edit), parents))
    statement: Any = next((node for node in chain if isinstance(node, ast.stmt | ast.ExceptHandler)), module)
    function = next((node for node in chain if isinstance(node, _Function)), None)
    inner = chain[: chain.index(function)] if function else chain
    guards = [part for node in inner if isinstance(node, ast.stmt) for part in _header(node)]

    constants: list[Any] = []
    for node in [*inner[: inner.index(statement) if statement in inner else None], *guards, function]:
        constants += _constants(node, edit.line)[:MAX_CONSTANTS] if node else []
    if re.fullmatch(r"\d+|\d+\.\d+", edit.replacement):
        constants.insert(1, ast.literal_eval(edit.replacement))

    constant = ""
    if function is None and isinstance(statement, ast.Assign | ast.AnnAssign):
        target = statement.target if isinstance(statement, ast.AnnAssign) else statement.targets[0]
        constant = ".".join(filter(None, [_qualname(statement, parents), getattr(target, "id", "")]))
    qualname = _qualname(function, parents) if function else ""
    if statement is function:
        lines = [-_first_line(function)]
    elif function:
        last = max([statement.lineno, *(getattr(part, "end_lineno", 0) for part in _header(statement))])
        lines = list(range(statement.lineno, max(last, edit.line) + 1))
    else:
        lines = []
    names = [name for part in (inner if statement is function else guards) for name in _names(part)]
    named = {name: found for name, (_, found) in mentions.items()}
    users = _users(qualname or constant, names if not function and not constant else [], named)
    owner = next((node.name for node in chain if isinstance(node, ast.ClassDef)), "")
    return Site(
        path=edit.path,
        function=qualname,
        span=_span(function) if function else (0, 0),
        lines=tuple(lines),
        constant=constant,
        users=users,
        user_spans=tuple(_span(mentions[name][0]) for name in users),
        names=tuple(dict.fromkeys(names)),
        constants=tuple({repr(value): value for value in constants}.values())[:MAX_CONSTANTS],
        operands=tuple(dict.fromkeys(_operands(guards, function, owner)))[:MAX_CONSTANTS] if function else (),
    )


def _users(qualname: str, names: list[str], mentions: dict[str, set[str]]) -> tuple[str, ...]:
    wanted = {qualname.partition(".<locals>")[0].rpartition(".")[2].lstrip("_"), *names}
    for name in names:
        # A call on import, such as `register("x")`, matters to the readers of what it fills.
        wanted |= {other for other in mentions.get(name, mentions.get(f"_{name}", ())) if other.isupper()}
    users: dict[str, None] = {}
    for _ in range(2):
        users |= {
            name: None for name, mentioned in mentions.items() if mentioned & wanted and name != qualname
        }
        wanted |= {name.rpartition(".")[2].lstrip("_") for name in users}
    return tuple(users)[:8]
