"""Values worth trying: near a literal, at the mutated boundaries, or fit for a parameter."""

import enum
import inspect
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from oracle_audit.explain import exploration
from oracle_audit.explain.calls import function_call
from oracle_audit.explain.hints import PLAIN, alternatives, parameters_of
from oracle_audit.explain.program import Code, combined
from oracle_audit.explain.site import Site

_BY_TYPE: dict[str, tuple[Any, ...]] = {
    "bool": (True, False),
    "int": (1, 2, 0, 10, -1),
    "float": (0.5, 2.0, 0.0),
    "str": ("a", "Ab c", "", "1"),
    "bytes": (b"a", b""),
    "list": ([], ["b", "a"], [2, 1]),
    "Sequence": (["b", "a"], [2, 1], []),
    "Iterable": (["b", "a"], [2, 1], []),
    "tuple": ((), (1, 2)),
    "set": ({1},),
    "dict": ({"a": 1}, {}),
    "Mapping": ({"a": 1}, {}),
    "None": (None,),
    "Optional": (None,),
}
_BUILT = {
    "Callable": (Code("lambda *args: 1"), Code("lambda *args: None"), Code("str")),
    "Exception": (Code("ValueError('a')"),),
    "BaseException": (Code("ValueError('a')"),),
    "datetime": (Code("datetime(2020, 1, 2, 3, 4, 5)", ("from datetime import datetime",)),),
    "date": (Code("date(2020, 1, 2)", ("from datetime import date",)),),
    "timedelta": (Code("timedelta(seconds=2)", ("from datetime import timedelta",)),),
    "Decimal": (Code("Decimal('1.5')", ("from decimal import Decimal",)),),
    "Path": (Code("tmp_path / 'a.txt'"),),
}
_ACCENTED = "\N{LATIN SMALL LETTER E WITH ACUTE}"
_ANYTHING = tuple(map(Code, ("1", "'a'", "True", "[2, 1]", "lambda *args: 1", "None", repr(_ACCENTED))))
_LOOKS_LIKE_REGEX = re.compile(r"\(\?|\\[dwsDWS]|\[.+\]|\(.*\|.*\)|\w\$$|^\^")


@cache
def _texts_for(constant: str) -> tuple[str, ...]:
    if _LOOKS_LIKE_REGEX.search(constant):
        return exploration.matches(constant)
    return (constant,) if len(constant) <= 24 else ()


class Suggestions:
    def __init__(self, site: Site, seen: Mapping[str, Sequence[Code]]) -> None:
        """`seen` holds what the tests passed, by parameter name and by "type NAME"."""
        self.site = site
        self.seen = seen
        self.add([])

    def add(self, boundaries: Sequence[Any]) -> None:
        """Values that the edit met as it ran count for as much as the literals beside it."""
        literals = self.site.constants
        self._constants = [*literals[:2], *boundaries[:4], *literals[2:], *boundaries[4:12]]
        numbers = [value for value in self._constants if isinstance(value, int | float)]
        self.numbers = list(dict.fromkeys(value + step for value in numbers for step in (0, 1, -1)))
        self._texts: list[str] | None = None

    @property
    def texts(self) -> list[str]:
        if self._texts is None:
            found: list[str] = []
            for value in self._constants:
                if isinstance(value, str | bytes):
                    found += _texts_for(value if isinstance(value, str) else value.decode("latin-1"))
                elif isinstance(value, int) and 0x20 < value < 0x110000 and not self.site.function:
                    found += [chr(value)] if not 0xD800 <= value < 0xE000 else []
            self._texts = list(dict.fromkeys(filter(None, found)))[:16]
        return self._texts

    def near(self, value: Any) -> list[Any]:
        """Other literals of the same type, likeliest first."""
        found: list[Any]
        if isinstance(value, bool):
            found = [not value]
        elif isinstance(value, int | float):
            found = [
                *self.numbers[:9],
                value + 1,
                value - 1,
                0,
                1,
                -1,
                2,
                *self.numbers[9:],
                value * 10,
                0.5,
                100,
            ]
            found += [1 / 3] if isinstance(value, float) else []
        elif isinstance(value, str):
            found = list(self._near_text(value))
        elif isinstance(value, bytes):
            found = [text.encode("latin-1", "ignore") for text in self._near_text(value.decode("latin-1"))]
        else:
            found = []
        distinct = {repr(other): other for other in found}
        return [other for text, other in distinct.items() if text != repr(value) and len(text) < 6000]

    def _near_text(self, value: str) -> Iterator[str]:
        yield from self.texts[:4]
        yield from ("", value.swapcase(), value[:-1], value[1:], value + "a", "a", _ACCENTED)
        if "len" in self.site.names:
            yield from ("a" * n for n in self.numbers[:6] if isinstance(n, int) and 1 < n < 5000)
        for text in self.texts:
            yield from (text, f"a{text}", text.upper(), value + text, text + value)
        yield from (f"X{value}X", f" {value} ", value + _ACCENTED, value * 2, value.title())
        for mark in dict.fromkeys(re.findall(r"\W|_", value)):
            yield from (value.replace(mark, "", 1), value + mark, mark + value, f"a{mark}{value}")
            yield from (value.rpartition(mark)[0], value.partition(mark)[2])
        for digits in list(re.finditer(r"\d+", value))[:4]:
            for number in (0, int(digits[0][:9]) + 1, *self.numbers[:3]):
                yield f"{value[: digits.start()]}{number}{value[digits.end() :]}"

    def for_parameter(self, parameter: inspect.Parameter, depth: int = 0) -> list[Code]:
        default = parameter.default
        found = list(self.seen.get(parameter.name, ())[:4])
        words = (
            [] if parameter.annotation is parameter.empty else re.findall(r"\w+", str(parameter.annotation))
        )
        if default is not parameter.empty and default is not None:
            words.insert(0, "Callable" if inspect.isroutine(default) else type(default).__name__)
            if isinstance(default, int | float | str | bytes):
                found += [
                    Code(repr(value))
                    for value in self.near(default)[:3]
                    if type(value) in (bool, int, float, str, bytes)
                ]
        options = [self._of_type(word) for word in dict.fromkeys(words)]
        if not isinstance(parameter.annotation, str):
            hints = [type(default)] if isinstance(default, enum.Enum) else alternatives(parameter.annotation)
            options.append([code for hint in hints for code in self._of_hint(hint, depth)])
        found += [codes[n] for n in range(6) for codes in options if n < len(codes)]
        if (len(found) < 3 and not any(options[:1])) or "Any" in words[:3]:
            found += _ANYTHING
        return [code for code in dict.fromkeys(found) if code.text != repr(default)]

    def _of_hint(self, hint: Any, depth: int) -> list[Code]:
        """A `Literal`'s value, an enum's members, or an instance built from its class's own signature."""
        if type(hint) in PLAIN.values():
            return [Code(repr(hint))]
        if not isinstance(hint, type) or hint.__qualname__ != hint.__name__ or hint.__name__ in _BUILT:
            return []
        name = Code(hint.__name__, (f"from {hint.__module__} import {hint.__name__}",))
        if issubclass(hint, enum.Enum):
            return [combined(f"{{}}.{member}", name) for member in list(hint.__members__)[:8]]
        standard = hint.__module__.partition(".")[0] in sys.stdlib_module_names
        if standard or depth > 1 or inspect.isabstract(hint):
            return []
        required = [
            part
            for part in parameters_of(hint) or ()
            if part.default is part.empty and part.kind in (part.POSITIONAL_ONLY, part.POSITIONAL_OR_KEYWORD)
        ]
        options = [self.for_parameter(part, depth + 1) or [Code("None")] for part in required]
        calls = (function_call(name, [codes[turn] for codes in options]) for turn in (0, -1))
        return list(dict.fromkeys(calls))

    def _of_type(self, name: str) -> list[Code]:
        plain = list(_BY_TYPE.get(name) or _BY_TYPE.get(name.lower(), ()))
        if name == "str":
            plain[1:1] = self.texts[:3]
        elif name in ("int", "float"):
            plain[1:1] = self.numbers[:3]
        return [
            *(Code(repr(value)) for value in plain),
            *_BUILT.get(name, ()),
            *self.seen.get(f"type {name}", ())[:3],
        ]
