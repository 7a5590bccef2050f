"""Histories and observations as JSON, and as Python source."""

import dataclasses
import math
import re
from collections.abc import Mapping, Set
from enum import Enum
from typing import Any

ADDRESS = re.compile(r" at 0x[0-9a-f]+")
DEEPEST = 32


def is_record(value: object) -> bool:
    """Whether this is an instance of a dataclass or of a named tuple."""
    if isinstance(value, tuple):
        return hasattr(value, "_fields")
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def fields_of(value: Any) -> dict[str, Any]:
    """The named inputs of a record or a mapping. Other values have none."""
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else source(key): item for key, item in value.items()}
    if not is_record(value):
        return {}
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}


def plain(value: object, depth: int = 0) -> Any:
    """A JSON likeness, for people and for matching witnesses. It is the same in every process."""
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name
    if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    if depth > DEEPEST:
        return "..."
    if is_record(value) or isinstance(value, Mapping):
        return {str(plain(name)): plain(item, depth + 1) for name, item in fields_of(value).items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, Set):
        return sorted((plain(item, depth + 1) for item in value), key=repr)
    return ADDRESS.sub("", repr(value))


def source(value: object) -> str:
    """An expression for the value, to paste among a grammar's pinned cases."""
    if isinstance(value, Enum) and value.name in type(value).__members__:
        return f"{type(value).__name__}.{value.name}"
    if is_record(value):
        arguments = ", ".join(f"{name}={source(item)}" for name, item in fields_of(value).items())
        return f"{type(value).__name__}({arguments})"
    if type(value) is dict:
        return "{" + ", ".join(f"{source(key)}: {source(item)}" for key, item in value.items()) + "}"
    if type(value) is list:
        return f"[{', '.join(map(source, value))}]"
    if type(value) is tuple:
        return f"({', '.join(map(source, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, set | frozenset) and value:
        members = "{" + ", ".join(sorted(map(source, value))) + "}"
        return members if isinstance(value, set) else f"frozenset({members})"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return ADDRESS.sub("", repr(value))
