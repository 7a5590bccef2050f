"""Strict JSON, read field by field, so that each refusal names its place."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MOST_BYTES = 10_000_000
MOST_DEPTH = 20
MOST_SHOWN = 60
PLAIN_NAME = re.compile(r"\w{1,60}")


class InvalidInput(Exception):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field = field


def show(value: object) -> str:
    """A value as JSON, short and safe to print."""
    text = json.dumps(value)
    return text if len(text) <= MOST_SHOWN else f"{text[:MOST_SHOWN]}..."


def tidy(number: float) -> float:
    """JSON has one kind of number, so 9.0 is 9."""
    return int(number) if number % 1 == 0 else number


@dataclass(frozen=True)
class Field:
    """A JSON value and the path to it. The whole document's path is empty."""

    value: Any
    path: str = ""

    def refuse(self, cause: str) -> InvalidInput:
        return InvalidInput(self.path or "fixture", cause)

    def must_be(self, wanted: str) -> InvalidInput:
        return self.refuse(f"must be {wanted}, not {show(self.value)}")

    def member(self, name: str, value: object = None) -> Field:
        step = name if PLAIN_NAME.fullmatch(name) else show(name)
        return Field(value, f"{self.path}.{step}" if self.path else step)

    def members(self, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Field]:
        if not isinstance(self.value, dict):
            raise self.must_be("an object")
        known = [*required, *optional]
        for name in self.value:
            if name not in known:
                raise self.member(name).refuse(f"unknown field; the fields are {', '.join(known)}")
        for name in required:
            if name not in self.value:
                raise self.member(name).refuse("missing")
        return {name: self.member(name, value) for name, value in self.value.items()}

    def items(self) -> list[Field]:
        if not isinstance(self.value, list):
            raise self.must_be("a list")
        return [Field(item, f"{self.path}[{index}]") for index, item in enumerate(self.value)]

    def text(self) -> str:
        if not isinstance(self.value, str) or not self.value:
            raise self.must_be("a string with something in it")
        return self.value

    def one_of(self, *choices: str) -> str:
        if self.value not in choices:
            raise self.must_be(" or ".join(map(show, choices)))
        return str(self.value)

    def whole(self) -> int:
        if type(self.value) is not int:
            raise self.must_be("a whole number")
        return self.value

    def minutes(self) -> float:
        if type(self.value) not in (int, float) or not 0 <= self.value < math.inf:
            raise self.must_be("a finite number of minutes, 0 or more")
        return tidy(self.value)


def parse(data: bytes) -> Field:
    document = Field(None)
    if len(data) > MOST_BYTES:
        raise document.refuse(f"larger than the limit of {MOST_BYTES:,} bytes")
    try:
        # Objects stay as pairs, which keeps a repeated key in sight. As a float, a huge integer is infinite.
        raw = json.loads(data, object_pairs_hook=tuple, parse_int=float)
    except ValueError as error:
        raise document.refuse(f"not JSON ({error})") from error
    except RecursionError as error:
        raise too_deep(document) from error
    return Field(strict(Field(raw), MOST_DEPTH))


def strict(field: Field, levels_left: int) -> object:
    """Plain JSON data, with no repeated key and no number that is not finite."""
    if levels_left < 0:
        raise too_deep(field)
    match field.value:
        case tuple(pairs):
            members = {}
            for name, value in pairs:
                member = field.member(name, value)
                if name in members:
                    raise member.refuse("given twice in one object")
                members[name] = strict(member, levels_left - 1)
            return members
        case list():
            return [strict(item, levels_left - 1) for item in field.items()]
        case float(number):
            if not math.isfinite(number):
                raise field.must_be("a finite number")
            return tidy(number)
    return field.value


def too_deep(field: Field) -> InvalidInput:
    return field.refuse(f"nested deeper than the limit of {MOST_DEPTH} levels")
