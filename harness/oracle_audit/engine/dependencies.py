"""Says what a result rests on, and whether that still holds."""

import os
import re
import subprocess
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from hashlib import blake2b, file_digest
from itertools import starmap
from pathlib import Path

import oracle_audit
from oracle_audit.engine import machine
from oracle_audit.engine.job import Options
from oracle_audit.engine.outline import Outline, Outlines, digest
from oracle_audit.engine.patch import compiled_with_warnings
from oracle_audit.engine.profile import Record
from oracle_audit.engine.workspace import LEFT_OUT, Snapshot
from oracle_audit.project import Project
from oracle_audit.worker.messages import READ_KINDS, Note
from oracle_audit.worker.processes import MARKER

Dependency = tuple[str, str, str]
"""A kind, a name, and a fingerprint of what it was."""

CONFIGURATION = (
    "pyproject.toml",
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "tox.ini",
    "setup.cfg",
)
READ_UNSEEN = re.compile(
    r"LANG$|LANGUAGE$|LC_|TZ$|PYTHON(?!DONTWRITE|UNBUFFERED)|PYTEST_(?!CURRENT)|HYPOTHESIS_|PG[A-Z]|LD_"
    r"|(?i:.*_proxy$)|REQUEST_METHOD$"
)
SET_FOR_EACH_RUN = frozenset(
    {"PWD", "OLDPWD", "TMPDIR", "SHLVL", "_", "COLUMNS", "LINES", "PYTEST_CURRENT_TEST", MARKER}
)
TEST_FILE_NAME = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
NOT_DATA = re.compile(r"\.(?:py|md|rst)$|^(?:\.github|docs|mutants)/")
REPORTS = re.compile(r"audits/.*\.md|\.coverage(?:\..*)?|coverage\.xml|htmlcov/.*")
OUR_JSON = re.compile(rb'\{\s*(?:"kind": ?"oracle-audit |"format": ?\d+,\s*"commit":)')
NATIVE_BUT_HARMLESS = frozenset(
    {"hypothesis", "markupsafe", "coverage", "yaml", "tomli", "charset_normalizer"}
)
LOAD_KINDS = ("load", "load-in-child")
WITHOUT_SOURCE = "without source"
MAX_HASHED_OUTSIDE_BYTES = 8 << 20


class Dependencies:
    def __init__(self, project: Project, options: Options, snapshot: Snapshot, outlines: Outlines) -> None:
        self._project, self._options, self._root, self._outlines = project, options, snapshot.root, outlines
        self._environment = {**os.environ, **options.environment}
        self._fingerprint = cache(self._find_fingerprint)
        self._of_call = cache(self._find_for_call)
        self.test_files: set[str] = set()
        """Files whose list of tests can change without a change to anything else."""
        self._test_units: Container[str] = ()
        self._loaded: list[Outline] = []

    def hold(self, dependencies: Iterable[Dependency]) -> bool:
        return all(self._holds(*dependency) for dependency in dependencies)

    def _holds(self, kind: str, name: str, fingerprint: str) -> bool:
        if kind == "unit":
            outline = self._outlines.get(name)
            return outline is not None and fingerprint in outline.by_key
        return self._fingerprint(kind, name) == fingerprint

    def on(self, kind: str, name: str = "") -> Dependency:
        return kind, name, self._fingerprint(kind, name)

    def of_record(self, record: Record) -> set[Dependency]:
        found = self.of_notes(record.notes)
        for path, reach in record.reach.items():
            outline = self._outlines[path]
            found.add(self.on("frame", path))
            found.update(("unit", path, key) for key in reach if key != outline.rest_key)
            if record.id and outline.rest_key in reach:  # Its lines are counted within the whole rest.
                found.add(self.on("rest", path))
        if record.id:  # A warning that any function gives as it is compiled can fail the test that loads it.
            found.update(self.on("warnings", path) for kind, path in record.notes if kind in LOAD_KINDS)
        return found

    def of_calls(self, called: Iterable[tuple[str, str]] | None) -> set[Dependency]:
        return {self.on("tree")} if called is None else set().union(*starmap(self._of_call, called))

    def _find_for_call(self, path: str, name: str) -> list[Dependency]:
        if (outline := self._outlines.get(path)) is None:
            return [self.on("read", path)]
        return [self.on("frame", path), *(("unit", path, unit.key) for unit in outline.units_named(name))]

    def of_notes(self, notes: Iterable[Note]) -> set[Dependency]:
        found = set()
        for kind, value in notes:
            if (kind in READ_KINDS or kind == "load-foreign") and not value.startswith("~"):
                found.add(self.on("read" if kind == "load-foreign" else kind, value))
            elif kind == "draws":  # Hypothesis draws on the project's literals, even in code that never runs.
                found.add(self.on("literals"))
            elif kind in LOAD_KINDS:
                found.add(self.on("frame", value))
            elif kind in ("inspect", "inspect-code"):
                found.add(("unit", value[0], value[1]))
            elif kind == "blind" or (kind, value) == ("child-tells-calls", False):
                found.add(self.on("tree"))
            elif kind == "child-tells-calls":  # It may have libraries that open files unseen.
                found.add(self.on("tree", WITHOUT_SOURCE))
            elif (kind, value) == ("uses", "program"):
                found.add(self.on("env", "*"))
        return found

    def of_collection(
        self, collection: Record, test_files: set[str], test_units: set[str], libraries: dict[str, str]
    ) -> str:
        """A key for all that every test rests on."""
        self._test_units = test_units
        self._loaded = outlines = list(filter(None, map(self._outlines.get, collection.noted("load"))))
        imported = set().union(*(outline.imported for outline in outlines))
        self.test_files = set(filter(TEST_FILE_NAME.search, test_files))
        common = {
            each
            for each in self.of_record(collection)
            if each[0] != "frame" or each[1] not in self.test_files
        }
        # The imports and classes of a test file bear on other tests only if it is imported.
        statements = [
            outline.frame(test_units, with_declarations=Path(outline.path).stem in imported)
            for outline in outlines
            if outline.path in self.test_files
        ]
        return digest(
            sorted(common),
            sorted(filter(None, statements)),
            [self.on("read", name) for name in (*CONFIGURATION, *self._files_read_natively(libraries))],
            [name for name in self._files if name.endswith(".py") and not TEST_FILE_NAME.search(name)],
            [self.on("env", name) for name in sorted(self._environment) if READ_UNSEEN.match(name)],
            sorted((name, os.path.getsize(file)) for name, file in libraries.items() if os.path.isfile(file)),
            _installed_packages(),
            _own_version(),
            sys.version,
            machine.switched_off(),
        )

    def _files_read_natively(self, libraries: dict[str, str]) -> list[str]:
        """Compiled code opens files unseen, so where there is some, any data file may matter."""
        own = [name for name in self._files if name.endswith((".so", ".dylib"))]
        native = {name.partition(".")[0] for name, file in libraries.items() if file.endswith(".so")}
        if not own and native <= NATIVE_BUT_HARMLESS:
            return []
        listed = subprocess.run(["git", "ls-files", "-z"], cwd=self._project.root, capture_output=True)
        names = os.fsdecode(listed.stdout).split("\0")[:-1] or self._files
        return own + [name for name in names if not NOT_DATA.search(name) and self._may_be_input(name)]

    @cached_property
    def _files(self) -> list[str]:
        return sorted(_files_below(str(self._root), ""))

    @cached_property
    def _source_files(self) -> set[str]:
        """Not the tests: pytest could collect more of them in a child, and we would not see it."""
        return {outline.path for outline in self._loaded} - self.test_files

    def _find_fingerprint(self, kind: str, name: str) -> str:
        if kind == "env":
            return self._variables(name)
        if kind == "literals":
            sources = (outline for outline in self._loaded if outline.path not in self.test_files)
            return digest(sorted(set().union(*(outline.literals() for outline in sources))))
        if kind == "tree":
            files = (file for file in self._files if not (name and file in self._source_files))
            return digest([self.on("read", file) for file in files if self._may_be_input(file)])
        if kind == "warnings" and (outline := self._outlines.get(name)):
            with suppress(SyntaxError):
                return digest(compiled_with_warnings(outline.text, name)[1])
        if kind in ("frame", "rest") and (outline := self._outlines.get(name)):
            if kind == "rest" or name not in self.test_files:
                return outline.rest_key
            return digest(outline.frame(self._test_units, with_declarations=True))
        is_outside = name.startswith(("/", ".."))
        path = (self._project.root if is_outside else self._root) / name
        try:
            if kind == "probe":
                return "folder" if path.is_dir() else str(path.stat().st_size)
            if kind == "list":
                return digest(sorted(set(os.listdir(path)) - LEFT_OUT - {"__pycache__"}))
            if not path.is_file():
                return "no file"
            if is_outside and (status := path.stat()).st_size > MAX_HASHED_OUTSIDE_BYTES:
                return digest(status.st_size, status.st_mtime_ns)
            with path.open("rb") as file:
                return file_digest(file, blake2b).hexdigest()[:20]
        except OSError as error:
            return f"error {error.errno}"

    def _may_be_input(self, name: str) -> bool:
        """Reports are not: writing one must not void the results that it reports."""
        if REPORTS.fullmatch(name):
            return False
        if not (name.endswith(".json") and (self._root / name).is_file()):
            return True
        with (self._root / name).open("rb") as file:
            return not OUR_JSON.match(file.read(64))

    def _variables(self, name: str) -> str:
        names = sorted(self._environment) if name == "*" else [name]
        values = [(each, self._environment.get(each)) for each in names if each not in SET_FOR_EACH_RUN]
        return digest(repr(values).replace(str(self._project.home), "<root>"))


def _files_below(folder: str, prefix: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name != "__pycache__":
                    yield from _files_below(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file():
                yield prefix + entry.name


def _installed_packages() -> list[str]:
    folders = (Path(entry) for entry in sys.path if entry.endswith("-packages"))
    return sorted(each.name for folder in folders for each in folder.glob("*-info"))


def _own_version() -> str:
    """By content, since a development install keeps its version number."""
    package = Path(oracle_audit.__file__).parent
    files = sorted(file for part in ("engine", "worker", "kit") for file in (package / part).glob("*.py"))
    return blake2b(b"".join(file.read_bytes() for file in files)).hexdigest()
