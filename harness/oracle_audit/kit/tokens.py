"""Replay tokens. A token holds the history itself, so it depends on no generator or library version.

Tokens get pasted from logs, so they are no pickles: reading one builds only plain values,
and records and enum members of classes that are already imported.
"""

import base64
import dataclasses
import json
import sys
import zlib
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial, reduce
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from oracle_audit.kit.errors import OracleError
from oracle_audit.kit.values import fields_of, is_record

PREFIX = "v1."
LARGEST = 16 * 1024 * 1024


def write_moment(moment: datetime | time) -> list[object]:
    return [moment.isoformat(), moment.fold, getattr(moment.tzinfo, "key", None)]


def read_moment(kind: type[datetime | time], parts: list[Any]) -> datetime | time:
    text, fold, zone = parts
    moment = kind.fromisoformat(text)
    return moment.replace(fold=fold, tzinfo=ZoneInfo(zone) if zone else moment.tzinfo)


COLLECTIONS: dict[str, type] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
# For each type, how to write it as JSON and how to read it back.
SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (bytes.hex, bytes.fromhex),
    timedelta: (lambda span: [span.days, span.seconds, span.microseconds], lambda parts: timedelta(*parts)),
    date: (date.isoformat, date.fromisoformat),
    **{kind: (write_moment, partial(read_moment, kind)) for kind in (datetime, time)},
    **{kind: (str, kind) for kind in (complex, Decimal, Fraction, UUID, type(Path()), PurePosixPath)},
}
READERS = {kind.__name__: read for kind, (_, read) in SCALARS.items()}


class Address(NamedTuple):
    """The lane that a token belongs to."""

    oracle: str
    driver: str
    lane: str


def write(address: Address, history: object) -> str | None:
    """None if the history holds a value that a token cannot carry."""
    try:
        text = json.dumps([address, encode(history)], separators=(",", ":"))
        decode(json.loads(text)[1], type(history))
    except TypeError, LookupError, AttributeError:
        return None
    return PREFIX + base64.urlsafe_b64encode(zlib.compress(text.encode())).decode().rstrip("=")


def read(token: str, address: Address, history_type: object) -> list[Any]:
    """The token's history, alone in a list; or an empty list if the token is another lane's."""
    try:
        packed = base64.urlsafe_b64decode(token.strip().removeprefix(PREFIX) + "==")
        inflater = zlib.decompressobj()
        text = inflater.decompress(packed, LARGEST)
        if not inflater.eof:
            raise ValueError("it is cut short, or too large")
        owner, encoded = json.loads(text)
        return [decode(encoded, history_type)] if Address(*owner) == address else []
    except (zlib.error, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise OracleError(
            f"AUDIT_REPLAY={token[:40]!r} is no token for this oracle's histories ({error}). "
            "Copy the whole token from the failure, or unset AUDIT_REPLAY."
        ) from None


def encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, Enum):
        return ["enum", kind.__module__, kind.__qualname__, encode(value.value)]
    if is_record(value):
        fields = {name: encode(item) for name, item in fields_of(value).items()}
        return ["record", kind.__module__, kind.__qualname__, fields]
    if kind is dict:
        return ["dict", *([encode(key), encode(item)] for key, item in value.items())]
    if kind in (set, frozenset):
        return [kind.__name__, *sorted(map(encode, value), key=repr)]
    if kind in (list, tuple):
        return [kind.__name__, *map(encode, value)]
    return [kind.__name__, SCALARS[kind][0](value)]


def decode(encoded: Any, history_type: Any) -> Any:
    if not isinstance(encoded, list):
        return encoded
    tag, *parts = encoded
    if tag in COLLECTIONS:
        return COLLECTIONS[tag](decode(part, history_type) for part in parts)
    if tag == "dict":
        return {decode(key, history_type): decode(item, history_type) for key, item in parts}
    if tag in READERS:
        return READERS[tag](*parts)
    module, name, content = parts
    # The history's own class is at hand even if it is local, or its module now has another name.
    kind = history_type
    if name != getattr(kind, "__qualname__", None):
        kind = reduce(getattr, name.split("."), sys.modules[module])
    if tag == "enum" and issubclass(kind, Enum):
        return kind(decode(content, history_type))
    if tag == "record" and (dataclasses.is_dataclass(kind) or issubclass(kind, tuple)):
        return kind(**{field: decode(item, history_type) for field, item in content.items()})
    raise TypeError(f"{name} is no dataclass, named tuple or enum")
