"""Looks into live objects without running any of the project's code."""

import gc
import random
import re
import sys
import types
import weakref
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from enum import Enum
from functools import lru_cache
from itertools import pairwise
from os import environ
from typing import Any

MAX_DIGESTED = 20_000
MAX_SEARCHED = 2_000
MAX_BUFFER_BYTES = 1 << 20
# Of `type.__flags__`.
WRITTEN_IN_C, SEEN_BY_COLLECTOR = 1 << 8, 1 << 14

ATOMS = frozenset({str, bytes, int, float, complex, bool, type(None), range, type(Ellipsis)})
OPAQUE = (types.ModuleType, types.CodeType, types.FrameType, types.TracebackType, types.LazyImportType)
NOT_THE_PROJECTS = frozenset(
    {"_pytest", "pluggy", "hypothesis", "typing", "_abc", "re", "__future__", "logging"}
)
HOLDS_PARAMETERS = "_pytest.mark.structures"
CONSTANTS = (str, bytes, int, float, type, Enum, types.FunctionType, types.BuiltinFunctionType)
CONTAINERS = frozenset({list, tuple, set, frozenset, types.CellType, types.MethodType})
CACHE = type(lru_cache(len))

# State that the garbage collector cannot see, by the name of its type.
PROBES: dict[str, Callable[[Any], object]] = {
    "count": repr,
    "Random": lambda source: hash(random.Random.getstate(source)),
    "bytearray": lambda buffer: hash(bytes(buffer[:MAX_BUFFER_BYTES])),
    "array": lambda buffer: hash(bytes(buffer[:MAX_BUFFER_BYTES])),
    "ndarray": lambda array: hash(array.flat[: MAX_BUFFER_BYTES // 8].tobytes()),
    "StringIO": lambda stream: (stream.getvalue(), stream.tell()),
    "BytesIO": lambda stream: (stream.getvalue(), stream.tell()),
    "Connection": lambda connection: connection.total_changes,
    "ContextVar": lambda variable: tuple(map(id, parts(variable))),
    "Logger": lambda logger: (
        logger.name,
        logger.level,
        logger.disabled,
        logger.propagate,
        len(logger.handlers),
    ),
    "lock": lambda lock: lock.locked(),
    "cycle": lambda cycle: repr(gc.get_referents(cycle)),
    **dict.fromkeys(("list_iterator", "tuple_iterator", "range_iterator"), lambda it: it.__length_hint__()),
}


def attempt(look: Callable[[Any], object], target: object) -> object:
    with suppress(Exception):
        return look(target)
    return None


def probe(value: object) -> object:
    """None if it has no hidden state that we know how to read."""
    look = PROBES.get(type(value).__name__)
    return look and attempt(look, value)


def parts(value: Any) -> list[object]:
    if type(value) is types.FunctionType:
        return [value.__dict__, value.__defaults__, value.__kwdefaults__, value.__closure__]
    if type(value) is ContextVar:
        return [attempt(ContextVar.get, value)]
    return gc.get_referents(value)


def attributes(value: object) -> dict[str, Any]:
    """The real attribute dictionary."""
    try:
        names = (type if issubclass(type(value), type) else object).__getattribute__(value, "__dict__")
    except Exception:
        return {}
    found = gc.get_referents(names)[0] if type(names) is types.MappingProxyType else names
    return found if type(found) is dict else {}


def file_of(module: object) -> str:
    """`sys.modules` may hold anything, such as a lazy module or a dead proxy."""
    file = attributes(module).get("__file__")
    return file if type(file) is str else ""


def is_standard(module_name: str) -> bool:
    return module_name.partition(".")[0] in sys.stdlib_module_names


def plain_modules() -> list[types.ModuleType]:
    """The loaded modules whose names can be read freely. A look at one of a lazy type would load it."""
    return [module for module in list(sys.modules.values()) if type(module) is types.ModuleType]


def is_foreign(kind: type) -> bool:
    module = kind.__module__
    if issubclass(kind, OPAQUE) or kind is type(environ) or not isinstance(module, str):
        return True
    return module.partition(".")[0] in NOT_THE_PROJECTS and module != HOLDS_PARAMETERS


def is_immutable(value: object) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(is_immutable, gc.get_referents(value)))
    return type(value) in ATOMS


def is_mere_memo(value: Any) -> bool:
    """Whether it is a `functools` cache that holds nothing which a test could go on to change."""
    if type(value) is not CACHE:
        return False
    held, (*_, most, size) = gc.get_referents(value), value.cache_info()
    tables = [each for each in held if type(each) is dict and len(each) == size and each is not vars(value)]
    if not tables:
        return False
    # A bounded cache lists each result after its key, and its table comes last.
    keys = set(map(id, tables[-1]))
    results = (
        tables[-1].values() if most is None else (after for key, after in pairwise(held) if id(key) in keys)
    )
    return all(map(_is_constant, results))


def is_pythons_own(cache: Any) -> bool:
    """Whether the standard library made this cache, so that it holds only right answers."""
    module, name = (str(vars(cache).get(each)) for each in ("__module__", "__name__"))
    return is_standard(module) and attributes(sys.modules.get(module)).get(name) is cache


def _is_constant(value: object) -> bool:
    kind = type(value)
    if issubclass(kind, tuple | frozenset):
        return all(map(_is_constant, gc.get_referents(value)))
    if issubclass(kind, CONSTANTS) or is_foreign(kind):
        return True
    is_plain_c_object = kind.__flags__ & WRITTEN_IN_C and all(each is kind for each in parts(value))
    return bool(is_plain_c_object and kind.__hash__ is not None and kind.__name__ not in PROBES)


def would_be_missed(dropped: list[object]) -> bool:
    """Whether code could notice the end of one of these, or of something that they hold."""
    seen: set[int] = set()
    pending = list(dropped)
    while pending and len(seen) < MAX_SEARCHED:
        kind = type(each := pending.pop())
        if kind in ATOMS or issubclass(kind, type) or is_foreign(kind) or id(each) in seen:
            continue
        if weakref.getweakrefcount(each) or any("__del__" in vars(base) for base in type.mro(kind)):
            return True
        seen.add(id(each))
        pending += parts(each)
    return False


def digest(value: object, workspace: str) -> int | None:
    """The same whichever folder is the workspace. None if it is too big."""
    words: list[object] = []
    seen: dict[int, tuple[object, object]] = {}
    pending = [value]
    while pending:
        if len(words) + len(pending) > MAX_DIGESTED:
            return None
        each = pending.pop()
        if type(each) is str:
            words.append(each.replace(workspace, "\0"))
        elif type(each) in ATOMS:
            words.append((hex(each) if type(each) is int else repr(each),))
        elif (identity := id(each)) in seen:
            words.append(seen[identity][0])
        else:
            word, inner = _describe(each)
            seen[identity] = word, each
            words.append(word)
            pending += inner
    return hash(tuple(words))


def _describe(value: Any) -> tuple[object, list[object]]:
    """What it is in itself, and what it holds."""
    kind = type(value)
    if kind in (dict, frozendict):
        return (kind.__name__, len(value)), [*value, *value.values()]
    if kind in CONTAINERS:
        held = gc.get_referents(value)
        return (kind.__name__, len(held)), held
    if issubclass(kind, type):
        is_made_by_a_call = "<locals>" in value.__qualname__
        return value.__qualname__, [attributes(value), value.__bases__] if is_made_by_a_call else []
    if kind is types.FunctionType:
        return (value.__qualname__, value.__code__.co_firstlineno), parts(value)
    if kind is types.BuiltinFunctionType:
        return value.__qualname__, [value.__self__]
    if kind is re.Pattern:  # Its `repr` is cut short.
        return (value.pattern, value.flags), []
    if kind is not ContextVar and (state := probe(value)) is not None:
        return state, []
    if is_foreign(kind):
        return attempt(repr, value), []
    held = [*parts(value), *(dict.keys(value) if issubclass(kind, dict) else ())]
    base: Any = next(each for each in type.mro(kind) if each.__flags__ & WRITTEN_IN_C)
    hides_its_value = not base.__flags__ & SEEN_BY_COLLECTOR or all(each is kind for each in held)
    text = attempt(base.__repr__, value) if hides_its_value and base is not object else None
    return (kind.__name__, len(held), text), held
