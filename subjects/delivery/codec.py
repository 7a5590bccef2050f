"""Dataclasses as JSON, read strictly: no field may be unknown, repeated, null or of another type."""

import json
from dataclasses import MISSING, fields, is_dataclass
from datetime import UTC, datetime
from typing import Any, Literal, cast, get_args, get_origin

INT64 = range(-(2**63), 2**63)
MAX_TEXT = 4_096
NOUNS = {int: "an integer", bool: "true or false", str: "a string", list: "a list", tuple: "an object"}


class Invalid(ValueError):
    """Input that is refused. The message names the field and the cause."""


def require(holds: bool, field: str, cause: str) -> None:
    if not holds:
        raise Invalid(f"{field}: {cause}")


def encode(value: object, indent: int | None = None) -> str:
    return json.dumps(value, default=_plain, sort_keys=True, indent=indent)


def decode[T](kind: type[T], data: bytes, name: str) -> T:
    """Read `data` as a `kind`. Messages call the whole document `name`."""
    try:
        # Objects stay tuples of pairs, because a dict would hide a repeated field.
        document = json.loads(data, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{name}: not one JSON document: {error}") from error
    return cast(T, _read(kind, document, name))


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return vars(value)


def _read(kind: Any, value: Any, field: str) -> Any:
    if kind in NOUNS:
        require(type(value) is kind, field, f"must be {NOUNS[kind]}")
        require(kind is not int or value in INT64, field, "must fit in 64 bits")
        require(kind is not str or len(value) <= MAX_TEXT, field, f"more than {MAX_TEXT} characters")
        return value
    if is_dataclass(kind):
        return _read_object(kind, _read(tuple, value, field), field)
    if get_origin(kind) is tuple:
        items = enumerate(_read(list, value, field))
        return tuple(_read(get_args(kind)[0], item, f"{field}[{index}]") for index, item in items)
    return _read_text(kind, _read(str, value, field), field)


def _read_object(kind: Any, pairs: tuple[tuple[str, Any], ...], field: str) -> Any:
    known = {member.name: member for member in fields(kind)}
    values = {}
    for name, value in pairs:
        if name not in known:
            raise Invalid(f"{field}: unknown field {name!r}; the fields are {', '.join(known)}")
        require(name not in values, f"{field}.{name}", "is given twice")
        values[name] = _read(known[name].type, value, f"{field}.{name}")
    for name, member in known.items():
        require(name in values or member.default is not MISSING, f"{field}.{name}", "is missing")
    return kind(**values)


def _read_text(kind: Any, text: str, field: str) -> Any:
    if get_origin(kind) is Literal:
        require(text in get_args(kind), field, f"{text!r} is not one of {', '.join(get_args(kind))}")
        return text
    if kind is bytes:
        try:
            return text.encode(errors="surrogateescape")
        except UnicodeError as error:
            raise Invalid(f"{field}: holds a surrogate that stands for no byte") from error
    try:
        time = datetime.fromisoformat(text)
        if time.tzinfo is not None:
            return time.astimezone(UTC)
    except ValueError, OverflowError:
        pass
    raise Invalid(f"{field}: {text!r} is not a time with a zone, such as 2026-01-01T12:00:00Z")
