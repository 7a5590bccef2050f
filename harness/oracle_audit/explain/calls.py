"""A call, spelt as a person would spell it: `len(box)`, not `box.__len__()`."""

import inspect
from collections.abc import Sequence

from oracle_audit.explain.program import Code, combined, joined, listed

_BINARY = {
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "add": "+", "sub": "-", "mul": "*",
    "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "and": "&", "or": "|", "xor": "^",
    "lshift": "<<", "rshift": ">>", "matmul": "@",
}  # fmt: skip
_BUILTIN = ("len", "repr", "str", "bool", "int", "float", "hash", "abs", "bytes", "next", "round")
SYNTAX = (
    {f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in _BINARY.items()}
    | {f"__r{name}__": f"{{1}} {sign} {{0}}" for name, sign in _BINARY.items()}
    | {f"__{name}__": f"{name}({{0}})" for name in _BUILTIN}
    | {
        "__getitem__": "{0}[{1}]",
        "__setitem__": "{0}[{1}] = {2}",
        "__delitem__": "del {0}[{1}]",
        "__contains__": "{1} in {0}",
        "__iter__": "iter({0})",
        "__reversed__": "reversed({0})",
        "__format__": "format({0}, {1})",
        "__neg__": "-{0}",
        "__invert__": "~{0}",
    }
)
_PROTOCOLS = {
    "__copy__": Code("copy({0})", ("from copy import copy",)),
    **dict.fromkeys(
        ("__deepcopy__", "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__"),
        Code("deepcopy({0})", ("from copy import deepcopy",)),
    ),
}


def can_spell(method: str) -> bool:
    return not method.startswith("__") or method in SYNTAX or method in _PROTOCOLS or method == "__call__"


def function_call(function: Code, arguments: Sequence[Code]) -> Code:
    return combined("{}({})", function, listed(arguments))


def module_attribute(module: str, name: Code) -> Code:
    """How a module's `__getattr__` is reached. Imported into a test file, it would become that file's."""
    return Code(f"getattr({module}, {name.text})", joined([f"import {module}"], name.needs))


def method_call(receiver: Code, method: str, arguments: Sequence[Code]) -> Code:
    if method == "__call__":
        return function_call(receiver, arguments)
    if protocol := _PROTOCOLS.get(method):
        return Code(protocol.text.format(receiver.text), joined(protocol.needs, receiver.needs))
    if (template := SYNTAX.get(method)) and template.count("{") == len(arguments) + 1:
        return combined(template, receiver, *arguments)
    return function_call(combined(f"{{}}.{method}", receiver), arguments)


def finished(call: Code, flags: int) -> Code:
    """A coroutine does nothing until it is run. `flags` are those of the function's code."""
    if flags & inspect.CO_COROUTINE:
        return Code(f"asyncio.run({call.text})", joined(["import asyncio"], call.needs))
    return call
