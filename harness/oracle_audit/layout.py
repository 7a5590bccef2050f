"""Tells a project's own source from its tests, its tooling and other people's code.

A name only hints at a role. A folder called `tools` or `build` is source if the project imports it.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from oracle_audit.rootdir import pytest_configuration

_FOREIGN_FOLDER = re.compile(r"\..*|__pycache__|node_modules|site-packages|.*\.(egg|egg-info|dist-info)")
# An environment, a cache, another repository, or mutmut's copy of the project.
_FOREIGN_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".git", "mutmut-stats.json"}
_TEST_FOLDER = re.compile(r"(.*[_-])?tests?|tests?[_-].*|testing|testsuite|unittests?|specs?", re.IGNORECASE)
_AUXILIARY_FOLDER = re.compile(
    r"docs?|documentation|examples?|samples?|demos?|scripts?|tools|bin|ci|benchmarks?|bench|notebooks"
    r"|_?build|dist|vendor|third_party|dev|devtools|maint|packaging",
    re.IGNORECASE,
)
_TOOLING_FILES = {
    *("setup.py", "noxfile.py", "toxfile.py", "tasks.py", "fabfile.py", "dodo.py", "manage.py"),
    *("versioneer.py", "hatch_build.py", "pdm_build.py", "runtests.py", "run_tests.py", "conf.py"),
}
_IMPORT = re.compile(r"^[ \t]*(?:lazy +)?(?:from +([\w.]+) +)?import\b(\s*\([^)]*|[\w., \t]*)", re.MULTILINE)
_DEFINES_TESTS = re.compile(r"^[ \t]*(?:async )?def test|^class \w+\(.*TestCase\)", re.MULTILINE)


class Layout:
    def __init__(self, root: Path, pytest_args: Sequence[str]) -> None:
        self.root = root
        configuration = pytest_configuration(root) or {}
        self._test_patterns = ["test.py", "tests.py", *_words(configuration.get("python_files"))]
        selected = [*_words(configuration.get("testpaths")), *pytest_args]
        self._selected = {PurePosixPath(path).as_posix() for path in selected}
        places = (path.partition("::")[0] for path in self._selected)
        self._places = {path for path in places if os.path.exists(root / path)}
        self._is_package = cache(lambda folder: os.path.exists(root / folder / "__init__.py"))

    def source_in(self, start: str) -> list[str]:
        """What lies below the folder `start` is judged; its own name is not."""
        files = list(self._walk(start, self._ignored)) or list(self._walk(start, frozenset()))
        tests = {file for file in files if self._is_test(file)}
        test_folders = self._test_folders(start, files, tests)
        rest = [
            file
            for file in files
            if file not in tests and not is_conftest(file) and test_folders.isdisjoint(_folders(file))
        ]
        auxiliary = {file for file in rest if self._looks_auxiliary(file, start)}
        if auxiliary:
            # A copy under `build/` goes by the same name as the source, which is what gets imported.
            # So may an example from the manual and a helper beside the tests.
            helpers = {file for file in set(files) - set(rest) if not self._top_package(file)}
            taken = self._import_names(set(rest) - auxiliary | helpers) | sys.stdlib_module_names
            never_run = {
                file for file in files if self._looks_auxiliary(file, start) and self._is_left_out(file)
            }
            wanted = self._imported_by(set(files) - auxiliary - never_run) - taken
            auxiliary = {file for file in auxiliary if wanted.isdisjoint(self._import_names([file]))}
        # Where there is nothing else, the scripts are the project.
        return [file for file in rest if file not in auxiliary] or [
            file for file in rest if _name(file) not in _TOOLING_FILES
        ]

    def _walk(self, start: str, ignored: frozenset[str]) -> Iterator[str]:
        top = str(self.root / start)
        for folder, subfolders, names in os.walk(top):
            entries = {*names, *subfolders}
            if folder != top and entries & _FOREIGN_MARKERS:
                subfolders.clear()
                continue
            prefix = "" if folder == str(self.root) else os.path.relpath(folder, self.root) + "/"
            subfolders[:] = [
                name
                for name in subfolders
                if not _FOREIGN_FOLDER.fullmatch(name) and f"{prefix}{name}/" not in ignored
            ]
            for name in names:
                if not name.endswith(".py") or name.startswith(".") or prefix + name in ignored:
                    continue
                path = os.path.join(folder, name)
                # A link's target is found under its own name. mutmut puts a .meta beside each copy it makes.
                if os.path.isfile(path) and not os.path.islink(path) and f"{name}.meta" not in entries:
                    yield prefix + name

    @cached_property
    def _ignored(self) -> frozenset[str]:
        command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
        try:
            listing = subprocess.run(command, cwd=self.root, capture_output=True, check=False).stdout
        except OSError:
            return frozenset()
        return frozenset(os.fsdecode(listing).split("\0"))

    def _is_test(self, file: str) -> bool:
        name = _name(file)
        if name.startswith("test_") or name.endswith("_test.py"):
            return True
        # `python_files = *.py` must not make tests of the whole project.
        return any(
            fnmatchcase(f"/{file}", f"*/{pattern}") if "/" in pattern else fnmatchcase(name, pattern)
            for pattern in self._test_patterns
        ) and bool(_DEFINES_TESTS.search(self._content(file)))

    def _test_folders(self, start: str, files: list[str], tests: set[str]) -> set[str]:
        """The folders whose other files are the tests' helpers."""
        holding_tests = {folder for file in tests for folder in _folders(file, start)}
        found = {
            folder
            for folder in {folder for file in files for folder in _folders(file, start)}
            if _name(folder) == "tests" or (folder in holding_tests and _TEST_FOLDER.fullmatch(_name(folder)))
        }
        others = {file for file in files if found.isdisjoint(_folders(file))}
        for folder in self._selected & holding_tests - found:
            # pytest may be pointed at the source too, for its doctests or for tests kept beside it.
            inside = {file for file in others if file.startswith(f"{folder}/")}
            beside_source = any(
                re.sub(r"(?<=/)test_|_test(?=\.py)", "", test) in inside - tests for test in inside & tests
            )
            outside = self._import_names(others - inside - tests) - self._import_names(inside)
            if inside & tests and not beside_source and outside & self._imported_by(inside):
                found.add(folder)
        return found

    def _looks_auxiliary(self, file: str, start: str) -> bool:
        # Inside a package, `tools/` and `tasks.py` are as much the project as the rest.
        for folder in _folders(file, start):
            if _AUXILIARY_FOLDER.fullmatch(_name(folder)) and not self._top_package(folder):
                return True
        return _name(file) in _TOOLING_FILES and not self._top_package(file)

    def _is_left_out(self, file: str) -> bool:
        """Whether pytest is pointed at other places only, as when the manual's examples have tests."""
        return bool(self._places) and self._places.isdisjoint([".", *_folders(file), file])

    def _top_package(self, path: str) -> str | None:
        return next(filter(self._is_package, _folders(path)), None)

    def _import_names(self, files: Iterable[str]) -> set[str]:
        """The names that the files' top packages, or the lone modules, have from any folder above."""
        tops = {self._top_package(file) or file.removesuffix(".py") for file in files}
        return {
            top.split("/", cut)[-1].replace("/", ".") for top in tops for cut in range(top.count("/") + 1)
        }

    def _imported_by(self, files: Iterable[str]) -> set[str]:
        """Each module that the files import, and each package above it."""
        modules = {
            f"{package}.{item.split()[0]}" if package else item.split()[0]
            for file in files
            for package, items in _IMPORT.findall(self._content(file))
            for item in (items.replace("(", " ").strip() or "*").split(",")
            if item.strip()
        }
        return {module.rsplit(".", cut)[0] for module in modules for cut in range(module.count(".") + 1)}

    def _content(self, file: str) -> str:
        try:
            return (self.root / file).read_text("utf-8-sig", "replace")
        except OSError:
            return ""


def is_conftest(path: str) -> bool:
    return _name(path) == "conftest.py"


def _words(value: object) -> list[str]:
    return [str(word) for word in value] if isinstance(value, list) else str(value or "").split()


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _folders(path: str, start: str = ".") -> list[str]:
    """The folders that lead from `start` to a path, each from the root."""
    skip = 0 if start == "." else len(start) + 1
    return [path[:index] for index in range(skip, len(path)) if path[index] == "/"]
