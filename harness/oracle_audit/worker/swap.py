"""Installs a mutant in a live process by replacing `__code__`, so that every reference sees it."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from oracle_audit.worker.messages import Swap
from oracle_audit.worker.reach import nested

Place = tuple[str, str, int]
SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}


class CannotSwap(Exception):
    """The mutant has to be there when its module is imported."""


class Installed:
    """Changes to function objects that can be switched on and off."""

    def __init__(self) -> None:
        self._changes: list[tuple[FunctionType, str, Any, Any]] = []

    @property
    def functions(self) -> list[FunctionType]:
        return list(dict.fromkeys(function for function, *_ in self._changes))

    def add(self, function: FunctionType, attribute: str, value: Any) -> None:
        self._changes.append((function, attribute, getattr(function, attribute), value))

    def apply(self) -> None:
        for function, attribute, _, value in self._changes:
            setattr(function, attribute, value)

    def revert(self) -> None:
        for function, attribute, value, _ in self._changes:
            setattr(function, attribute, value)


class LiveFunctions:
    """The project's function objects, found once, before any fork."""

    def __init__(self, relative: Callable[[str], str | None]) -> None:
        self._relative = relative
        self._functions: defaultdict[Place, set[FunctionType]] = defaultdict(set)
        self._suspended: set[Place] = set()
        self.add(gc.get_objects())

    def add(self, objects: Sequence[object]) -> None:
        relative = self._relative
        for each in objects:
            if type(each) is FunctionType:
                code = each.__code__
                if (name := relative(code.co_filename)) is not None:
                    self._functions[_place(name, code)].add(each)
            elif type(each) in SUSPENDED:
                code = getattr(each, SUSPENDED[type(each)])
                if (name := relative(code.co_filename)) is not None:
                    self._suspended.add(_place(name, code))

    def prepare(self, swaps: Sequence[Swap]) -> Installed:
        installed = Installed()
        for swap in swaps:
            outermost = self._functions.get(_place(swap["path"], swap["old"]))
            if not outermost:
                raise CannotSwap
            for old, new in _changed_pairs(swap["old"], swap["new"]):
                self._replace_code(installed, _place(swap["path"], old), old, new)
            if swap["defaults"]:
                for function in outermost:
                    _replace_defaults(installed, function, swap["defaults"])
        return installed

    def _replace_code(self, installed: Installed, place: Place, old: CodeType, new: CodeType | None) -> None:
        if place in self._suspended:
            raise CannotSwap
        for function in self._functions.get(place, ()):
            live = function.__code__
            # Code that is not what the source compiles to was rewritten by an import hook or a decorator.
            if new is None or live != old or new.co_freevars != old.co_freevars:
                raise CannotSwap
            installed.add(function, "__code__", _in_file(new, live.co_filename))


def _place(name: str, code: CodeType) -> Place:
    return name, code.co_qualname, code.co_firstlineno


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _changed_pairs(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType | None]]:
    """Closures made at import hold inner code objects, which must change with the outer one."""
    if old == new:
        return
    yield old, new
    before, after = _inner(old), _inner(new)
    if [code.co_name for code in before] == [code.co_name for code in after]:
        for pair in zip(before, after, strict=True):
            yield from _changed_pairs(*pair)
    else:
        yield from ((lost, None) for code in before if code not in after for lost in nested(code))


def _in_file(code: CodeType, filename: str) -> CodeType:
    constants = tuple(
        _in_file(each, filename) if isinstance(each, CodeType) else each for each in code.co_consts
    )
    return code.replace(co_filename=filename, co_consts=constants)


def _replace_defaults(installed: Installed, function: FunctionType, defaults: dict[int | str, Any]) -> None:
    if positional := function.__defaults__:
        values = tuple(defaults.get(index, value) for index, value in enumerate(positional))
        installed.add(function, "__defaults__", values)
    if named := function.__kwdefaults__:
        installed.add(function, "__kwdefaults__", {name: defaults.get(name, named[name]) for name in named})
