"""Values, written as the source text that makes them."""

import argparse
import ast
import builtins
import enum
import functools
import io
import logging
import math
import pathlib
import re
import sys
import threading
import types
from typing import Any

from oracle_audit.explain.codebase import Codebase, home_file
from oracle_audit.explain.program import BUILTINS, MODULE, Code, combined, is_private, joined, listed

MAX_ITEMS = 60
MAX_DEPTH = 6
MAX_TEXT = 20_000
SCALARS = (type(None), bool, int, float, complex, str, bytes)

_STATELESS: dict[type, Code] = {
    type(make()): Code(f"{name}()", (f"from threading import {name}",))
    for name in ("Lock", "RLock", "Condition", "Event")
    for make in [getattr(threading, name)]
} | {object: Code("object()")}


class Unwritable(Exception):
    """No source text is known to make this value. The argument names its type."""


def scalar(value: Any) -> Code:
    if type(value) is float and not math.isfinite(value):
        return Code(f"float('{value}')")
    if type(value) is int and value.bit_length() > 2000:
        raise Unwritable("a huge int")
    if type(value) in (str, bytes) and len(value) > MAX_TEXT:
        raise Unwritable("a long string")
    if type(value) in (str, bytes) and len(value) > 20 and len(set(value)) == 1:
        return Code(f"{value[:1]!r} * {len(value)}")
    return Code(repr(value))


def _imported(module: str, name: str, rest: str = "") -> Code:
    return Code(name + rest, () if module == "builtins" else (f"from {module} import {name}",))


class Literals:
    """Writes the values of one copy of the project's modules."""

    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self._exports: dict[int, tuple[object, str, str]] = {}
        self._modules_seen = 0

    def write(self, value: Any, depth: int = 0) -> Code:
        kind = type(value)
        if kind in SCALARS:
            return scalar(value)
        if depth > MAX_DEPTH:
            raise Unwritable("a deeply nested value")
        if kind in (list, tuple, set, frozenset, dict):
            return self._container(value, depth + 1)
        return self.other(value, depth + 1)

    def _container(self, value: Any, depth: int) -> Code:
        kind = type(value)
        if len(value) > MAX_ITEMS:
            raise Unwritable(f"a long {kind.__name__}")
        if kind is dict:
            pairs = (combined("{}: {}", self.write(k, depth), self.write(v, depth)) for k, v in value.items())
            return combined("{{{}}}", listed(pairs))
        items = [self.write(item, depth) for item in value]
        if kind is list:
            return combined("[{}]", listed(items))
        if kind is tuple:
            return combined("({},)" if len(items) == 1 else "({})", listed(items))
        if not items:
            return Code(f"{kind.__name__}()")
        return combined("{{{}}}" if kind is set else "frozenset({{{}}})", listed(sorted(items)))

    def other(self, value: Any, depth: int) -> Code:
        """Anything but a scalar or a plain container."""
        kind = type(value)
        if code := self.name(value):
            return code
        if kind in _STATELESS:
            return _STATELESS[kind]
        if kind is types.MethodType or (kind is types.BuiltinMethodType and value.__self__ is not None):
            return combined(f"{{}}.{value.__name__}", self.write(value.__self__, depth))
        if kind is functools.partial:
            return self.call(kind, (value.func, *value.args), value.keywords, depth)
        if kind in (io.StringIO, io.BytesIO) and not value.closed:
            return self.call(kind, (value.getvalue(),) if value.getvalue() else (), {}, depth)
        if kind in (argparse.Namespace, types.SimpleNamespace):
            return self.call(kind, (), vars(value), depth)
        if kind is logging.Logger:
            return self.call(logging.getLogger, (value.name,), {}, depth)
        if isinstance(value, BaseException):
            return self.call(kind, value.args, {}, depth)
        return self.value_object(value, depth)

    def call(self, function: object, args: Any, keywords: Any, depth: int) -> Code:
        arguments = [self.write(value, depth) for value in args]
        arguments += [combined(f"{name}={{}}", self.write(value, depth)) for name, value in keywords.items()]
        return combined("{}({})", self.write(function, depth), listed(arguments))

    def value_object(self, value: Any, depth: int) -> Code:
        """An object whose `repr` is a call that makes it: a date, a decimal, a named tuple."""
        kind: Any = type(value)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return self.call(kind, (), dict(zip(kind._fields, value, strict=True)), depth)
        if kind is pathlib.PosixPath and not value.is_absolute():
            return self.call(pathlib.Path, (str(value),), {}, depth)
        if kind is re.Pattern:
            return Code(repr(value), ("import re",))
        try:
            if kind.__repr__ is object.__repr__ or self.codebase.is_test_code(home_file(kind)):
                raise Unwritable(kind.__name__)
            module = sys.modules[kind.__module__]
            text = repr(value).replace(f"{kind.__module__}.", "")
            text = text[1:-1] if text.startswith(f"<{kind.__name__}(") and text.endswith(")>") else text
            node = ast.parse(text, mode="eval").body
        except Exception:
            raise Unwritable(kind.__name__) from None
        if not isinstance(node, ast.Call | ast.Attribute) or len(text) > 500 or "..." in text:
            raise Unwritable(kind.__name__)
        needs = []
        for name in (part.id for part in ast.walk(node) if isinstance(part, ast.Name)):
            if name in vars(module):
                known = self.name(vars(module)[name])
                needs.append(
                    (known if known and known.text == name else _imported(module.__name__, name)).needs
                )
            elif name not in BUILTINS:
                raise Unwritable(kind.__name__)
        return Code(ast.unparse(node), joined(*needs))

    def name(self, value: Any) -> Code | None:
        """How to import a module, class, function, enum member or module-level object."""
        if isinstance(value, enum.Enum):
            owner = self.name(type(value))
            members = (value.name or "").split("|")
            if owner and all(map(str.isidentifier, members)):
                return Code(" | ".join(f"{owner.text}.{member}" for member in members), owner.needs)
            return None
        if isinstance(value, types.ModuleType):
            package, _, name = value.__name__.rpartition(".")
            if self.codebase.is_test_code(vars(value).get("__file__") or ""):
                return None
            return _imported(package, name) if package else Code(name, (f"import {name}",))
        if export := self._project_exports().get(id(value)):
            return _imported(*export[1:])
        return self._by_qualified_name(value) if callable(value) else None

    def _by_qualified_name(self, value: Any) -> Code | None:
        qualname = getattr(value, "__qualname__", None)
        if not isinstance(qualname, str) or "<" in qualname or self.codebase.is_test_code(home_file(value)):
            return None
        home = getattr(value, "__module__", None) or "builtins"
        if home == MODULE:
            return None
        first, *rest = qualname.split(".")
        parts = home.lstrip("_").split(".")
        for name in [*(".".join(parts[: n + 1]) for n in range(len(parts))), home]:
            members = vars(sys.modules.get(name, builtins))
            if rest:
                found = functools.reduce(
                    lambda owner, part: getattr(owner, part, None), rest, members.get(first)
                )
                if found is not None and found == value:
                    return _imported(name, first, qualname.removeprefix(first))
            elif aliases := [alias for alias, member in members.items() if member is value]:
                return _imported(name, first if first in aliases else aliases[0])
        return None

    def _project_exports(self) -> dict[int, tuple[object, str, str]]:
        """The project's own module-level objects, each under its most public name."""
        if self._modules_seen != len(sys.modules):
            self._modules_seen = len(sys.modules)
            places = [
                (any(map(is_private, [*home.split("."), name])), home.count("."), alias, home, name, value)
                for home, module in self.codebase.loaded().items()
                for name, value in vars(module).items()
                if not name.startswith("__")
                and type(value) not in (*SCALARS, tuple)
                and (self.codebase.defines(value) or type(value) is object)
                for alias in [getattr(value, "__name__", name) != name]
            ]
            places.sort(key=lambda place: place[:5], reverse=True)
            self._exports = {id(value): (value, home, name) for *_, home, name, value in places}
        return self._exports
