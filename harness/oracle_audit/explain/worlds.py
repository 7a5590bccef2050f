"""The original and a mutant, side by side in one process.

Each gets its own copy of the project's modules. That keeps their caches and tables apart, and it works for
any edit, also one that only matters on import. A project that cannot be imported twice has its functions
swapped in place instead.
"""

import sys
import types
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import TYPE_CHECKING, Any, Protocol

from oracle_audit.explain.codebase import Codebase
from oracle_audit.explain.literals import Literals

if TYPE_CHECKING:
    from oracle_audit.worker.lab import Swap


class World(Protocol):
    literals: Literals

    def active(self) -> AbstractContextManager[None]: ...


class _Tables:
    """The modules' public lists, dicts and sets. What one program adds to them must not reach the next."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._modules = 0
        self._saved: list[tuple[Any, Any]] = []

    @contextmanager
    def restored(self) -> Iterator[None]:
        if self._modules != len(sys.modules):
            self._modules = len(sys.modules)
            self._saved = [
                (value, value.copy())
                for module in self._codebase.loaded().values()
                for name, value in vars(module).items()
                if type(value) in (list, dict, set) and not name.startswith("_")
            ]
        try:
            yield
        finally:
            # A module that was imported meanwhile may have registered itself, and will not do so again.
            if self._modules == len(sys.modules):
                for table, content in self._saved:
                    if len(table) != len(content):
                        table.clear()
                        (table.extend if type(table) is list else table.update)(content)


class Live:
    """The modules that the tests imported."""

    def __init__(self, codebase: Codebase, swap: Swap | None = None) -> None:
        self.literals = Literals(codebase)
        self._swap = swap
        self._tables = _Tables(codebase)

    @contextmanager
    def active(self) -> Iterator[None]:
        if self._swap:
            self._swap.apply()
        try:
            with self._tables.restored():
                yield
        finally:
            if self._swap:
                self._swap.revert()


@cache
def _unedited(name: str, filename: str) -> types.CodeType | None:
    return SourceFileLoader(name, filename).get_code(name)


class _Loader(SourceFileLoader):
    edited: types.CodeType | None = None

    def get_code(self, fullname: str) -> types.CodeType | None:
        return self.edited or _unedited(fullname, self.path)


class Copy:
    """The project's modules, imported afresh on demand, with the code of some files replaced."""

    def __init__(self, codebase: Codebase, edited: Mapping[str, types.CodeType]) -> None:
        self.literals = Literals(codebase)
        self._codebase = codebase
        self._edited = edited
        self._tables = _Tables(codebase)
        self._modules: dict[str, types.ModuleType] = {}
        loaded = codebase.loaded()
        # Packages go too, even those with no file: they hold their submodules as attributes.
        self._names = {name.rsplit(".", n)[0] for name in loaded for n in range(name.count(".") + 1)}
        self._names.discard("__main__")

    @contextmanager
    def active(self) -> Iterator[None]:
        hidden = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            with self._tables.restored():
                yield
        finally:
            sys.meta_path.remove(self)
            self._modules = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
            sys.modules.update(hidden)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.origin and (source := self._codebase.source_path(spec.origin)):
            spec.loader = loader = _Loader(name, spec.origin)
            loader.edited = self._edited.get(self._codebase.absolute(source))
            self._names.update(name.rsplit(".", n)[0] for n in range(name.count(".") + 1))
        return spec
