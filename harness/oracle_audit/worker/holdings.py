"""Tells which of many objects have come to hold something else. It compares by address, in bulk."""

import ctypes
import gc
from collections.abc import Iterator
from itertools import chain
from operator import is_
from typing import Any, NamedTuple

CHUNK = 128
WORD = ctypes.sizeof(ctypes.c_void_p)
ITEMS_OF_LIST = list.__basicsize__ - 2 * WORD
"""Where a list keeps the address of its items."""


def addresses(items: list[Any]) -> bytes:
    """Comparing the lists would run the project's `__eq__`, and `map(is_, ...)` is many times slower."""
    start = ctypes.c_void_p.from_address(id(items) + ITEMS_OF_LIST).value
    return ctypes.string_at(start, len(items) * WORD) if start else b""


class Splice(NamedTuple):
    """Turns one list into another. An addition at either end is the same, however long the list is."""

    place: int
    removed: int
    added: list[object]


class Change(NamedTuple):
    container: Any
    contents: Splice
    keys: Splice
    """The collector does not list a dictionary's strings."""
    newly_held: list[object]
    dropped: list[object]


def splice(old: list[object], new: list[object]) -> Splice:
    before = _same_at_start(old, new)
    after = _same_at_start(old[before:][::-1], new[before:][::-1])
    place = after if after <= before else -1 - before
    return Splice(place, len(old) - before - after, new[before : len(new) - after])


class Holdings:
    def __init__(self) -> None:
        self._chunks: list[_Chunk] = []
        self.size = 0
        """How many references a comparison looks at."""

    def add(self, container: object) -> None:
        if not self._chunks or len(self._chunks[-1].containers) == CHUNK:
            self._chunks.append(_Chunk())
        self.size += self._chunks[-1].add(container) + 1

    def changes(self) -> list[Change]:
        """Since the last call."""
        return [change for chunk in self._chunks if chunk.has_changed() for change in chunk.changes()]


class _Chunk:
    def __init__(self) -> None:
        self.containers: list[object] = []
        # The contents stay alive, so that none of their addresses is used again.
        self._contents: list[list[object]] = []
        self._keys: list[list[object]] = []
        self._addresses: bytes | None = None

    def add(self, container: object) -> int:
        self.containers.append(container)
        self._contents.append(gc.get_referents(container))
        self._keys.append(_keys_of(container))
        self._addresses = None
        return len(self._contents[-1])

    def has_changed(self) -> bool:
        if self._addresses is None:
            self._addresses = addresses(list(chain.from_iterable(self._contents)))
        return addresses(gc.get_referents(*self.containers)) != self._addresses

    def changes(self) -> Iterator[Change]:
        self._addresses = None
        for index, container in enumerate(self.containers):
            old, new = self._contents[index], gc.get_referents(container)
            if len(old) != len(new) or not all(map(is_, old, new, strict=True)):
                contents, keys = splice(old, new), _keys_of(container)
                moved = (_missing(new, old), _missing(old, new)) if contents.removed else (contents.added, [])
                yield Change(container, contents, splice(self._keys[index], keys), *moved)
                self._contents[index], self._keys[index] = new, keys


def _missing(items: list[object], from_these: list[object]) -> list[object]:
    present = set(map(id, from_these))
    return [each for each in items if id(each) not in present]


def _keys_of(container: Any) -> list[object]:
    return list(dict.keys(container)) if issubclass(type(container), dict) else []


def _same_at_start(old: list[object], new: list[object]) -> int:
    return [*map(is_, old, new, strict=False), False].index(False)
