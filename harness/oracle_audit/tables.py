"""TOML written by people: a wrong key or type gets a message that says where, and what to write."""

import difflib
import posixpath
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from oracle_audit.errors import UsageError

MAX_BYTES = 5_000_000
MAX_DEPTH = 50


_KINDS: dict[type, str] = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no choice is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""


def read_text(path: Path, shown_as: str) -> str:
    """The content of a configuration file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{shown_as} is over the limit of {MAX_BYTES:,} bytes. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {shown_as}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{shown_as}: line {line} is not UTF-8. Save the file as UTF-8.") from None


def read_toml(path: Path, shown_as: str) -> dict[str, Any]:
    too_deep = UsageError(f"{shown_as} is nested over the limit of {MAX_DEPTH} levels. Flatten it.")
    try:
        document = tomllib.loads(read_text(path, shown_as))
    except ValueError as error:
        raise UsageError(f"{shown_as} is not valid TOML: {error}. Correct it there.") from None
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        members = (value.values() if isinstance(value, dict) else value for value in level)
        level = [member for group in members for member in group if isinstance(member, dict | list)]
        if not level:
            return document
    raise too_deep


class Table:
    """A table that may hold only the given keys. `where` starts each message about it."""

    def __init__(self, values: object, where: str, keys: Collection[str]) -> None:
        self.where = where
        if not isinstance(values, Mapping):
            raise self.error(f"expected a table, but found {values!r}.")
        self._values: Mapping[str, Any] = values
        for key in values:
            if key not in keys:
                advice = did_you_mean(key, keys) or f" The keys here are: {', '.join(keys)}."
                raise self.error(f'unknown key "{key}".{advice}')

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def error(self, message: str) -> UsageError:
        return UsageError(f"{self.where}: {message}")

    def get[T](self, key: str, kind: type[T]) -> T | None:
        value = self._values.get(key)
        if kind is float and type(value) is int:
            value = float(value)
        if value is None or type(value) is kind:
            return value
        raise self.error(f'"{key}" must be {_KINDS.get(kind, kind.__name__)}, but it is {value!r}.')

    def text(self, key: str) -> str | None:
        return self.get(key, str)

    def required_text(self, key: str) -> str:
        value = self.text(key)
        if value is None:
            raise self.error(f'"{key}" is missing. Add {key} = "...".')
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        value = self._values.get(key, [])
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in values):
            raise self.error(f'"{key}" must be a list of text in quotes, but it is {value!r}.')
        return tuple(values)

    def project_path(self, key: str, written: str) -> str:
        """One of the key's values, as a path from the project's root."""
        path = posixpath.normpath(written.replace("\\", "/"))
        if posixpath.isabs(path) or path.split("/")[0] == ".." or "\0" in path:
            raise self.error(f'"{key}" has {written!r}, which is not in the project. Give it from the root.')
        return path

    def check_format(self, known: int) -> None:
        """A file may name its format, so that an older version refuses one that it would misread."""
        if (found := self.get("format", int)) not in (None, known):
            raise self.error(
                f"its format is {found!r}, and this version reads {known}. Upgrade oracle-audit."
            )

    def table(self, key: str, keys: Collection[str]) -> Table:
        return Table(self._values.get(key, {}), f"{self.where}: {key}", keys)

    def tables(self, key: str, keys: Collection[str]) -> list[Table]:
        """An array of tables. Messages call each by its name, if it has one, or else by its number."""
        values = self._values.get(key, [])
        if not isinstance(values, list):
            raise self.error(f'"{key}" must be a list of tables. Head each with double brackets: [[...]].')
        tables = []
        for number, value in enumerate(values, 1):
            name = value.get("name") if isinstance(value, dict) else None
            label = f'"{name}"' if isinstance(name, str) else number
            tables.append(Table(value, f"{self.where}: {key} {label}", keys))
        return tables
