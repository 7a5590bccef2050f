"""An input is a short program: a tuple of Python statements, each as source text."""

import ast
import builtins
import keyword
import re
import symtable
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

Program = tuple[str, ...]

MODULE = "audit_probe"
FILENAME = f"<{MODULE}>"
FIXTURES = ("tmp_path", "monkeypatch", "capsys", "caplog", "recwarn")
"""The fixtures that a program, or the test made of it, may name."""
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
BUILTINS = frozenset(vars(builtins))

_remembered = lru_cache(maxsize=20_000)


class Code(NamedTuple):
    """An expression, and the statements that must run before it."""

    text: str
    needs: Program = ()


@_remembered
def tree(statement: str) -> ast.stmt:
    """Shared, so do not edit it."""
    return ast.parse(statement).body[0]


@_remembered
def compiled(statement: str) -> CodeType:
    """An expression statement compiles to code that returns its value."""
    node = tree(statement)
    if isinstance(node, ast.Expr):
        return compile(ast.Expression(node.value), FILENAME, "eval")
    return compile(_at_module_level(statement), FILENAME, "exec")


def _at_module_level(statement: str) -> str:
    """A test's local variables are a program's globals."""
    if "nonlocal" in statement:
        try:
            symtable.symtable(statement, FILENAME, "exec")
        except SyntaxError:
            return re.sub(r"(?m)^( +)nonlocal ", r"\1global ", statement)
    return statement


@_remembered
def _names(statement: str) -> tuple[frozenset[str], frozenset[str]]:
    top = symtable.symtable(_at_module_level(statement), FILENAME, "exec")
    stored = {
        symbol.get_name() for symbol in top.get_symbols() if symbol.is_assigned() or symbol.is_imported()
    }
    loaded = set()
    scopes = [top]
    for scope in scopes:
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if symbol.is_referenced() and (scope is top or symbol.is_global()):
                loaded.add(symbol.get_name())
    if isinstance(tree(statement), ast.AugAssign):
        loaded |= stored
    elif not isinstance(tree(statement), ast.Assign):
        loaded -= stored
    return frozenset(stored), frozenset(loaded)


def bound(statement: str) -> frozenset[str]:
    return _names(statement)[0]


def free(statement: str) -> frozenset[str]:
    return _names(statement)[1]


def is_import(statement: str) -> bool:
    return statement.startswith(("import ", "from "))


def is_expression(statement: str) -> bool:
    return isinstance(tree(statement), ast.Expr)


def joined(*parts: Iterable[str]) -> Program:
    """The parts in order. What an earlier part holds is not repeated, but a part may repeat itself."""
    statements: list[str] = []
    for part in parts:
        present = Counter(statements)
        for statement in part:
            if present[statement]:
                present[statement] -= 1
            else:
                statements.append(statement)
    return tuple(statements)


def combined(template: str, *parts: Code) -> Code:
    return Code(template.format(*(part.text for part in parts)), joined(*(part.needs for part in parts)))


def listed(parts: Iterable[Code]) -> Code:
    parts = list(parts)
    return Code(", ".join(part.text for part in parts), joined(*(part.needs for part in parts if part.needs)))


def without(program: Program, dropped: Iterable[int]) -> Program:
    """The program less some statements, those that depended on them, and imports left unused."""
    dropped = set(dropped)
    kept: list[str] = []
    defined: set[str] = set()
    lost: set[str] = set()
    for index, statement in enumerate(program):
        if index in dropped or free(statement) & lost:
            lost |= bound(statement) - defined
        else:
            kept.append(statement)
            defined |= bound(statement)
            lost -= defined
    used = {name for statement in kept for name in free(statement)}
    return tuple(statement for statement in kept if not is_import(statement) or bound(statement) & used)


def size(program: Program) -> int:
    return sum(len(statement) + 10 for statement in program if not is_import(statement))


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


@_remembered
def uses_private(statement: str) -> bool:
    """Whether it imports or passes a private name, or reads another object's private attribute."""
    for node in ast.walk(tree(statement)):
        match node:
            case ast.ImportFrom(module=module, names=aliases):
                if any(map(is_private, [*(module or "").split("."), *(alias.name for alias in aliases)])):
                    return True
            case ast.keyword(arg=str(name)) if is_private(name):
                return True
            case ast.Attribute(attr=name, value=owner) if is_private(name):
                if not (isinstance(owner, ast.Name) and owner.id == "self"):
                    return True
    return False


def snake(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return "_".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def variable_for(kind: type, taken: Iterable[str] = ()) -> str:
    """A name for an instance that hides neither its class, its package, nor anything taken."""
    name = snake(kind.__name__)
    if len(name) > 16:
        name = name.rpartition("_")[2]
    if not name.isidentifier() or name in ("function", "partial", "method"):
        name = "func"
    if name in (kind.__name__, kind.__module__.partition(".")[0], *BUILTINS) or keyword.iskeyword(name):
        name = "obj"
    taken = set(taken)
    return next(
        choice for n in range(1, len(taken) + 2) if (choice := f"{name}{n if n > 1 else ''}") not in taken
    )
