"""Sends imports that would reach the user's checkout to the workspace."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType

from oracle_audit.worker.unpatched import inside, is_installed, os, path

OWN_PACKAGE = "oracle_audit"


class TooEarly(BaseException):
    """A library that is imported early wants the project. It must not take that for an ImportError."""


class Redirect:
    def __init__(self, redirects: Sequence[tuple[str, str]]) -> None:
        self._redirects = redirects
        self._hidden: dict[str, ModuleType] | None = None
        self.allows_project = True

    def install(self) -> None:
        sys.path[:] = [self.to_copy(entry) if entry else entry for entry in sys.path]
        sys.meta_path.insert(0, self)

    def to_copy(self, location: str) -> str:
        if is_installed(location + "/"):
            return location
        resolved = path.realpath(location)
        for real, copy in self._redirects:
            if inside(resolved, real):
                return copy + resolved[len(real) :]
        return location

    def hide_own_modules(self) -> None:
        """Tests, and libraries that scan `sys.modules`, must find what plain pytest would have there."""
        own = [name for name in sys.modules if name.partition(".")[0] == OWN_PACKAGE]
        self._hidden = {name: sys.modules.pop(name) for name in own}

    def show_own_modules(self) -> None:
        for name, module in (self._hidden or {}).items():
            sys.modules.setdefault(name, module)

    def find_spec(
        self, name: str, search: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self._hidden is None and name.partition(".")[0] == OWN_PACKAGE:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, search, target)):
                if not self.allows_project and spec.has_location and not is_installed(spec.origin or ""):
                    raise TooEarly(name)
                return self._in_copy(spec)
        return None

    def _in_copy(self, spec: ModuleSpec) -> ModuleSpec:
        if not (spec.has_location and spec.origin):
            return spec
        origin = self.to_copy(spec.origin)
        if origin == spec.origin or not os.access(origin, os.F_OK):
            return spec
        return spec_from_file_location(spec.name, origin) or spec
