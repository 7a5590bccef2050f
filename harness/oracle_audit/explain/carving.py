"""Test code as programs: a test's body without its assertions, and the helpers that it needs."""

import ast
import copy
import inspect
import sys
import tokenize
import types
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from oracle_audit.explain.codebase import Codebase, home_file
from oracle_audit.explain.literals import Unwritable
from oracle_audit.explain.program import (
    BUILTINS,
    DEFINITIONS,
    Code,
    Program,
    bound,
    compiled,
    free,
    is_import,
    joined,
    without,
)

MAX_STATEMENTS = 60
_GIVEN = ("tmp_path", "monkeypatch")
_EXPECTATIONS = ("raises", "warns", "deprecated_call", "subTest", "catch_warnings")
_RELATIONS: dict[str, ast.cmpop] = {
    "assertIn": ast.In(),
    "assertNotIn": ast.In(),
    "assertLess": ast.Lt(),
    "assertGreater": ast.Gt(),
    "assertLessEqual": ast.LtE(),
    "assertGreaterEqual": ast.GtE(),
}
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@cache
def _parsed(filename: str) -> ast.Module:
    with tokenize.open(filename) as file:
        return ast.parse(file.read())


@cache
def _definitions(filename: str) -> dict[int | str, list[Any]]:
    """Functions and lambdas by first line, and classes by name."""
    found: dict[int | str, list[Any]] = {}
    for node in ast.walk(_parsed(filename)):
        if isinstance(node, ast.ClassDef):
            found.setdefault(node.name, []).append(node)
        elif isinstance(node, _Function | ast.Lambda):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            found.setdefault(first, []).append(node)
    return found


def _node_of(code: types.CodeType) -> Any:
    nodes = _definitions(code.co_filename).get(code.co_firstlineno, [])
    nodes = [node for node in nodes if getattr(node, "name", "<lambda>") == code.co_name]
    if len(nodes) > 1:
        starts = {(line, column) for line, _, column, _ in code.co_positions()}
        nodes = [node for node in nodes if (node.body.lineno, node.body.col_offset) in starts]
    if not nodes:
        raise Unwritable(code.co_name)
    return nodes[0]


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def _expects(node: ast.AST) -> bool:
    return _called(node) in _EXPECTATIONS or _called(node).startswith("assert")


def _observed(node: ast.expr) -> Iterator[ast.stmt]:
    """What an assertion evaluates, as statements."""
    match node:
        case ast.BoolOp(values=parts) | ast.Call(func=ast.Name(id="isinstance"), args=[*parts, _]):
            for part in parts:
                yield from _observed(part)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield from _observed(operand)
        case ast.Compare(left=left, ops=[ast.Eq() | ast.Is() | ast.IsNot()], comparators=[right]):
            yield from _observed(left)
            yield from _observed(right)
        case ast.Name() | ast.Lambda():
            pass
        case _ if any(isinstance(part, ast.Name) for part in ast.walk(node)) and _called(node) != "approx":
            yield ast.Expr(node)


class _Plain(ast.NodeTransformer):
    """Takes out annotations, docstrings and assertions."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, _Function):
            node.returns = None
        if getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node

    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        return list(_observed(node.test))

    def visit_Expr(self, node: ast.Expr) -> list[ast.stmt]:
        call, name = node.value, _called(node.value)
        if isinstance(call, ast.Constant) or name in ("fail", "skip", "skipTest", "xfail", "simplefilter"):
            return []
        if not isinstance(call, ast.Call) or not _expects(call):
            return [node]
        if name.lower().startswith(("assertraises", "assertwarns", "raises", "warns")):
            rest = call.args[2 if name.endswith("Regex") else 1 :]
            return [ast.Expr(ast.Call(rest[0], rest[1:], call.keywords))] if rest else []
        if name in _RELATIONS and len(call.args) > 1:
            return [ast.Expr(ast.Compare(call.args[0], [_RELATIONS[name]], [call.args[1]]))]
        return [statement for argument in call.args[:2] for statement in _observed(argument)]

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        self.generic_visit(node)
        node.items = [item for item in node.items if not _expects(item.context_expr)]
        return [node] if node.items else node.body


class _Unbound(ast.NodeTransformer):
    """Turns a test class's `self.name` into `name`, except where `self` is another object."""

    def __init__(self) -> None:
        self.attributes: set[str] = set()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, _Function | ast.Lambda) and "self" in (part.arg for part in node.args.args):
            return node
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self":
            self.attributes.add(node.attr)
            return ast.Name(node.attr, node.ctx)
        return super().generic_visit(node)


class _Awaited(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.AsyncFunctionDef):
            return node
        if isinstance(node, ast.Await):
            return ast.Call(ast.parse("asyncio.run", mode="eval").body, [node.value], [])
        return super().generic_visit(node)


def _straight(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Only a top-level statement's result can be asserted, so blocks are opened where that is safe."""
    for node in body:
        match node:
            case ast.Try():
                yield from _straight(node.body + node.finalbody)
            case ast.For(iter=ast.List(elts=items) | ast.Tuple(elts=items)):
                for item in items[:3]:
                    yield ast.Assign([node.target], item)
                    yield from _straight(node.body)
            case ast.AnnAssign(target=target, value=value):
                if value:
                    yield ast.Assign([target], value)
            case ast.AsyncFor() | ast.AsyncWith():
                wrapper, start = ast.parse("async def scenario(): pass\nasyncio.run(scenario())").body
                wrapper.body = [node]  # type: ignore[attr-defined]
                yield from (wrapper, start)
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    single = copy.copy(node)
                    single.names, single.is_lazy = [alias], False
                    yield single
            case ast.Pass() | ast.Return() | ast.Raise() | ast.Global():
                pass
            case _:
                yield _Awaited().visit(node)


def _text(node: ast.AST) -> str:
    return ast.unparse(ast.fix_missing_locations(node))


class Carver:
    def __init__(self, codebase: Codebase, write: Callable[[object], Code]) -> None:
        self._codebase = codebase
        self._write = write
        self._open: set[tuple[int, str]] = set()

    def test_body(self, frame: types.FrameType) -> tuple[Program, bool]:
        """The program of a test that is starting, and whether nothing had to be left out."""
        variables = dict(frame.f_locals)
        body = _Plain().visit(copy.deepcopy(_node_of(frame.f_code))).body
        if owner := variables.pop("self", None):
            unbound = _Unbound()
            body = [unbound.visit(node) for node in body]
            variables |= {name: getattr(owner, name) for name in unbound.attributes if hasattr(owner, name)}
        statements: list[str] = []
        known, missing = set(_GIVEN), set[str]()
        whole = True
        for text in map(_text, list(_straight(body))[:MAX_STATEMENTS]):
            try:
                compiled(text)
                if free(text) & missing or self._patches(text, statements):
                    raise Unwritable(text)
                needs = self._resolve(free(text) - known, variables, frame.f_globals)
            except Unwritable, SyntaxError:
                whole = False
                missing |= _stored(text)
                continue
            statements = [*joined(statements, needs), text]
            known.update(*map(bound, (*needs, text)))
            missing -= bound(text)
        return without(tuple(statements), ()), whole

    @staticmethod
    def _patches(text: str, earlier: list[str]) -> bool:
        """Whether it assigns into something that outlives the test."""
        own = {name for statement in earlier if not is_import(statement) for name in bound(statement)}
        node = ast.parse(text).body[0]
        for target in getattr(node, "targets", ()):
            root = target
            while isinstance(root, ast.Attribute | ast.Subscript):
                root = root.value
            if root is not target and isinstance(root, ast.Name) and root.id not in own:
                return True
        return False

    def definition(self, value: Any) -> Code | None:
        """A copy of a function or class that the tests define."""
        if isinstance(value, type) and self._codebase.is_test_code(home_file(value)):
            nodes = _definitions(home_file(value)).get(value.__name__, [])
            lines = {
                getattr(getattr(member, "__code__", None), "co_firstlineno", 0)
                for member in vars(value).values()
            }
            nodes = [
                node
                for node in nodes
                if len(nodes) == 1 or lines & set(range(node.lineno, node.end_lineno + 1))
            ]
            if not nodes:
                raise Unwritable(value.__name__)
            return self._copy(nodes[0], {}, vars(sys.modules[value.__module__]))
        if inspect.isfunction(value) and self._codebase.is_test_code(value.__code__.co_filename):
            node = copy.copy(_node_of(value.__code__))
            if not isinstance(node, ast.Lambda):
                node.decorator_list = []
            try:
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
            except ValueError:
                raise Unwritable(value.__name__) from None
            return self._copy(
                node, dict(zip(value.__code__.co_freevars, cells, strict=True)), value.__globals__
            )
        return None

    def _copy(self, node: Any, variables: Mapping[str, Any], module: Mapping[str, Any]) -> Code:
        name = getattr(node, "name", "")
        key = (id(module), name or str(id(node)))
        if key in self._open:
            return Code(name)
        self._open.add(key)
        try:
            text = _text(_Plain().visit(copy.deepcopy(node)))
            needs = self._resolve(free(text), variables, module)
        finally:
            self._open.discard(key)
        return Code(text, needs) if isinstance(node, ast.Lambda) else Code(name, (*needs, text))

    def _resolve(
        self, names: frozenset[str], variables: Mapping[str, Any], module: Mapping[str, Any]
    ) -> Program:
        """Statements that give these names the values that they have in the tests."""
        parts: list[Program] = []
        for name in sorted(names):
            if name in variables:
                parts.append(self._binding(name, variables[name]))
            elif name in module:
                parts.append(self._global(name, module))
            elif name == "asyncio":
                parts.append(("import asyncio",))
            elif name not in BUILTINS and name != "__class__":
                raise Unwritable(name)
        return joined(*parts)

    def _global(self, name: str, module: Mapping[str, Any]) -> Program:
        if name.startswith("__"):
            return ()
        for node in reversed(_parsed(module["__file__"]).body):
            if isinstance(node, DEFINITIONS) and node.name == name:
                return self._copy(node, {}, module).needs
            if isinstance(node, ast.Assign) and [getattr(part, "id", "") for part in node.targets] == [name]:
                return self._copy(node, {}, module).needs
        if isinstance(package := module[name], types.ModuleType) and package.__name__ == name:
            # `import a.b` binds only `a`, but the test relies on `a.b` being loaded.
            imports = [node for node in _parsed(module["__file__"]).body if isinstance(node, ast.Import)]
            dotted = [
                part.name for node in imports for part in node.names if part.name.startswith(f"{name}.")
            ]
            if dotted:
                return tuple(f"import {module_name}" for module_name in dotted)
        return self._binding(name, module[name])

    def _binding(self, name: str, value: object) -> Program:
        if inspect.ismethod(value) and (method := self._helper_method(value)):
            return method
        code = self._write(value)
        if code.text == name:
            return code.needs
        if code.text.isidentifier() and len(code.needs) == 1 and is_import(code.needs[0]):
            return (f"{code.needs[0]} as {name}",)
        return (*code.needs, f"{name} = {code.text}")

    def _helper_method(self, method: Any) -> Program:
        """A method of the test's own class, as a function."""
        code = getattr(method.__func__, "__code__", None)
        if code is None or not self._codebase.is_test_code(code.co_filename):
            return ()
        if not any(name.startswith("test") for name in dir(type(method.__self__))):
            return ()
        node = _Plain().visit(copy.deepcopy(_node_of(code)))
        node.args.args, node.decorator_list = node.args.args[1:], []
        unbound = _Unbound()
        node = unbound.visit(node)
        variables = {name: getattr(method.__self__, name, None) for name in unbound.attributes}
        return self._copy(node, variables, method.__func__.__globals__).needs


def _stored(text: str) -> set[str]:
    """Like `bound`, for text that may not compile."""
    names = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}
