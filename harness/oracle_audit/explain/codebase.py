"""Which files of the workspace are the code under test, and which are its tests."""

import os
import sys
from collections.abc import Iterable
from types import ModuleType


class Codebase:
    def __init__(self, root: str, sources: Iterable[str]) -> None:
        self.root = os.path.join(root, "")
        self._sources = {self.absolute(path): path for path in sources}
        self._resolved: dict[str, str | None] = {"": None, **self._sources}
        self._names: dict[str, None] = {}
        self._counted = 0

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, path)

    def source_path(self, filename: str) -> str | None:
        """Also for a file that was imported through a link."""
        if filename not in self._resolved:
            self._resolved[filename] = self._sources.get(os.path.realpath(filename))
        return self._resolved[filename]

    def is_test_code(self, filename: str) -> bool:
        return (
            filename.startswith(self.root)
            and not self.source_path(filename)
            and "site-packages" not in filename
        )

    def defines(self, thing: object) -> bool:
        """Whether a class or function comes from the code under test."""
        return self.source_path(home_file(thing)) is not None

    def loaded(self) -> dict[str, ModuleType]:
        if self._counted != len(sys.modules):
            self._counted = len(sys.modules)
            self._names |= {
                name: None for name, module in list(sys.modules.items()) if self.source_path(file_of(module))
            }
        return {name: sys.modules[name] for name in self._names if name in sys.modules}

    def module_name(self, path: str) -> str:
        filename = self.absolute(path)
        for name, module in self.loaded().items():
            if self.source_path(file_of(module)) == path and name != "__main__":
                return name
        folder, name = os.path.split(filename.removesuffix(".py").removesuffix("/__init__"))
        search_path = {os.path.abspath(entry) for entry in sys.path} | {os.path.dirname(self.root)}
        while folder.startswith(self.root) and (
            folder not in search_path or os.path.exists(f"{folder}/__init__.py")
        ):
            folder, package = os.path.split(folder)
            name = f"{package}.{name}"
        return name


def file_of(module: object) -> str:
    # A lazy module would load itself on `getattr`.
    filename = (
        object.__getattribute__(module, "__dict__").get("__file__") if type(module) is ModuleType else None
    )
    return filename or ""


def home_file(thing: object) -> str:
    return file_of(sys.modules.get(getattr(thing, "__module__", None) or ""))
