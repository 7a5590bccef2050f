"""The subject's names that a model uses. A borrowed constant runs no code, so only the source shows it."""

import ast
from collections.abc import Callable, Iterator, Mapping
from importlib.util import resolve_name

from oracle_audit.mutation.source import Sources

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Borrowing:
    """Follows names from a function through the oracle's own modules, as far as the subject."""

    def __init__(
        self, sources: Sources, modules: Mapping[str, str], is_subject: Callable[[str], bool]
    ) -> None:
        self._sources = sources
        self._modules = {name: path for name, path in modules.items() if path.endswith(".py")}
        self._is_subject = is_subject
        self._trees: dict[str, ast.Module] = {}

    def by_function_at(self, path: str, line: int) -> list[str]:
        functions = [node for node in ast.walk(self._tree(path)) if _starts_at(node, line)]
        waiting = [(path, name) for node in functions for name in _free_names(node)]
        seen, borrowed = set(waiting), set()
        while waiting:
            for found in self._follow(*waiting.pop()):
                if isinstance(found, str):
                    borrowed.add(found)
                elif found not in seen:
                    seen.add(found)
                    waiting.append(found)
        return sorted(borrowed)

    def _tree(self, path: str) -> ast.Module:
        if path not in self._trees:
            self._trees[path] = ast.parse(self._sources[path].text)
        return self._trees[path]

    def _follow(self, path: str, dotted: str) -> Iterator[str | tuple[str, str]]:
        """What a name in a file leads to: a name of the subject, or more (file, name) pairs."""
        first, dot, rest = dotted.partition(".")
        for statement in _module_level(self._tree(path)):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                for target in self._imported(path, statement, first):
                    yield from self._enter(target + dot + rest)
            elif first in _bound_by(statement):
                yield from ((path, name) for name in _free_names(statement))

    def _imported(self, path: str, statement: ast.Import | ast.ImportFrom, name: str) -> Iterator[str]:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                if name == (alias.asname or alias.name.partition(".")[0]):
                    yield alias.name if alias.asname else name
                continue
            module = self._absolute(path, statement)
            if name == (alias.asname or alias.name):
                yield f"{module}.{alias.name}"
            elif alias.name == "*" and module in self._modules:
                statements = _module_level(self._tree(self._modules[module]))
                if any(name in _bound_by(other) for other in statements):
                    yield f"{module}.{name}"

    def _absolute(self, path: str, statement: ast.ImportFrom) -> str:
        own = next((name for name, file in self._modules.items() if file == path), "")
        package = own if path.endswith("__init__.py") else own.rpartition(".")[0]
        try:
            return resolve_name("." * statement.level + (statement.module or ""), package)
        except ImportError:
            return ""

    def _enter(self, dotted: str) -> Iterator[str | tuple[str, str]]:
        parts = dotted.split(".")
        for length in range(len(parts), 0, -1):
            if path := self._modules.get(".".join(parts[:length])):
                if self._is_subject(path):
                    yield ".".join(parts[: length + 1])
                elif parts[length:]:
                    yield path, ".".join(parts[length:])
                return


def _starts_at(node: ast.AST, line: int) -> bool:
    """A code object's first line is that of its first decorator."""
    return (
        isinstance(node, _FUNCTIONS) and line == (getattr(node, "decorator_list", None) or [node])[0].lineno
    )


def _module_level(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler):
            yield from _module_level(child)
        elif isinstance(child, ast.stmt):
            yield child


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _free_names(node: ast.AST) -> set[str]:
    """The dotted names that the code reads, annotations and a function's own variables aside."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute):
        return {f"{name}.{node.attr}" for name in _free_names(node.value)}
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    names = {
        name
        for child in ast.iter_child_nodes(node)
        if child not in annotations
        for name in _free_names(child)
    }
    if not isinstance(node, _FUNCTIONS):
        return names
    inner = list(ast.walk(node))
    own = {one.arg for one in inner if isinstance(one, ast.arg)}
    own |= {one.id for one in inner if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store)}
    return {name for name in names if name.partition(".")[0] not in own}
