"""The one adapter to mutmut's operator catalogue, a private API that a contract test watches.

Importing it in the usual way costs about three times what LibCST does: mutmut's package loads its
configuration and `importlib.metadata`, and `libcst.matchers` builds several hundred dataclasses. So the
catalogue's file is run on its own, and given the few matchers that it uses in a cheap form.
"""

import builtins
import importlib.util
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import libcst as cst

from oracle_audit.errors import AuditError

Operator = Callable[[Any], Iterable[cst.CSTNode]]


def mutations(node: cst.CSTNode) -> Iterator[tuple[str, cst.CSTNode | None]]:
    """Each operator's name with the node that it makes, or with None if LibCST refuses that node."""
    for name, operator in _operators_for(type(node)):
        try:
            for mutated in operator(node):
                yield name, mutated
        except cst.CSTValidationError, ValueError:
            yield name, None


@cache
def _operators_for(kind: type) -> list[tuple[str, Operator]]:
    return [(name, operator) for base, name, operator in _catalogue() if issubclass(kind, base)]


@cache
def _catalogue() -> list[tuple[type, str, Operator]]:
    package = importlib.util.find_spec("mutmut")
    if not package or not package.origin:
        raise AuditError("mutmut, whose operators are used, is not installed. Reinstall oracle-audit.")
    path = Path(package.origin).parent / "mutation" / "mutators.py"
    spec = importlib.util.spec_from_file_location("mutmut.mutation.mutators", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    spec.loader.exec_module(module)
    return list(module.mutation_operators)


def _import(name: str, *arguments: Any) -> object:
    if name == "libcst.matchers":
        return SimpleNamespace(matchers=_Matchers())
    return builtins.__import__(name, *arguments)


class _Matchers:
    """A matcher is a set of (node type, wanted fields), so that `|` gives alternatives."""

    def __getattr__(self, name: str) -> Callable[..., object]:
        build = cache(partial(self._matcher, getattr(cst, name)))
        setattr(self, name, build)
        return build

    @staticmethod
    def _matcher(kind: type, value: object = ..., **fields: object) -> frozenset[object]:
        wanted = {"value": value, **fields}
        return frozenset({(kind, tuple(item for item in wanted.items() if item[1] is not ...))})

    def DoNotCare(self) -> object:
        return ...

    def matches(self, node: object, matcher: Any) -> bool:
        if type(matcher) is not frozenset:
            return bool(node == matcher)
        for kind, fields in matcher:
            if type(node) is kind and all(self.matches(getattr(node, key), want) for key, want in fields):
                return True
        return False
