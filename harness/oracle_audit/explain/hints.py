"""What signatures and type hints say about the values that a callable takes."""

import contextlib
import inspect
import types
import typing
from collections.abc import Iterator
from typing import Any

PLAIN = {kind.__name__: kind for kind in (int, float, str, bytes, bool)}


def parameters_of(function: Any) -> list[inspect.Parameter] | None:
    """Hints stay text where they name something that exists only for type checkers."""
    for evaluated in (True, False):
        with contextlib.suppress(Exception):
            return list(inspect.signature(function, eval_str=evaluated).parameters.values())
    return None


def alternatives(hint: Any) -> Iterator[Any]:
    """The members of a union, or the values of a `Literal`, or else the hint itself."""
    origin = typing.get_origin(hint)
    if origin in (typing.Union, types.UnionType, typing.Literal):
        for member in typing.get_args(hint):
            yield from alternatives(member)
    elif origin is typing.Annotated:
        yield from alternatives(typing.get_args(hint)[0])
    elif hint is not inspect.Parameter.empty:
        yield hint


def plain_type(hint: Any) -> Any:
    """The number or string type that the hint allows, if any."""
    names = (str(getattr(member, "__name__", member)) for member in alternatives(hint))
    return next((PLAIN[word] for name in names for word in name.split(" | ") if word in PLAIN), None)
