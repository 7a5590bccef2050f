"""Notices state that a test leaves behind, through which a later test could feel a mutant.

Everything that the project's modules can reach is listed once. A check then compares, in bulk and by
identity, what each container holds. A change is reported as labels that say who can read it:

    name             code that mentions this global, attribute or fixture
    name@A B         an attribute of test class A: its tests, those of its subclass B, and code naming them
    path::function   code in this function (its closure or defaults changed); `path::` is the whole file
    test:id          this test, which has it as a parameter
    *                anything (the working directory, the environment, logging levels)

A label that starts with `=` is a `functools` cache of constants, which no correct test depends on.
"""

import random
import sys
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import partial
from itertools import repeat
from operator import is_
from typing import Any

from oracle_audit.worker.holdings import Change, Holdings
from oracle_audit.worker.process_state import ProcessState
from oracle_audit.worker.values import (
    ATOMS,
    attributes,
    digest,
    file_of,
    is_foreign,
    is_mere_memo,
    is_pythons_own,
    parts,
    probe,
    would_be_missed,
)

Leaks = dict[str, int | None]
"""Each label with a digest of the change; None if it is too big to digest."""

MAX_CONTAINERS = 300_000
CHECKS_PER_LISTING = 200
"""Listing a reference anew costs as much as checking it this often."""
EVERYTHING = "*"
KEPT_ALIVE = "kept alive"
"""The watch holds on to something that a test let go, and code could tell the difference."""

FROZEN = frozenset(
    {tuple, frozenset, types.MethodType, types.BuiltinFunctionType, property, staticmethod, classmethod}
)
BOOKKEEPING = (
    "__warningregistry__",
    "_hypothesis",
    "_inicache",
    "_class_cleanups",
    "_classSetupFailed",
    "tearDown_exceptions",
)
# Each process seeds it anew, so its users are kept together instead; see `Recorder`.
GLOBAL_RANDOM = random.random.__self__  # type: ignore[attr-defined]


class StateWatch:
    def __init__(self, relative: Callable[[str], str | None], workspace: str) -> None:
        self._relative, self._digest = relative, partial(digest, workspace=workspace)
        self._roots: list[tuple[int | str, object]] = []
        self._owners: list[object] = []
        self._process = ProcessState.now()
        self._modules: set[str] = set()
        self._module_count = 0
        self._list()
        self._add_new_modules()
        self._listed = self.size

    def _list(self) -> None:
        self._objects: dict[int, object] = {}
        self._holders: defaultdict[int, list[int | str]] = defaultdict(list)
        self._namespaces: dict[int, dict[str, Any]] = {}
        self._libraries: set[int] = set()
        self._suffixes: dict[int, str] = {}
        self._titles: dict[int, object] = {}
        self._holdings = Holdings()
        self._probed: list[list[Any]] = []
        for owner in self._owners:
            self._walk(self._namespace(attributes(owner)))
        self._walk(self._roots)
        self._listed, self._checked_beyond = self.size, 0

    @property
    def size(self) -> int:
        return self._holdings.size

    def add(self, label: str, value: object) -> None:
        self._roots.append((label, value))
        self._walk([(label, value)])

    def add_attributes(self, owner: object) -> None:
        self._owners.append(owner)
        self._walk(self._namespace(attributes(owner)))

    def check(self, with_digests: bool = True) -> Leaks:
        """What has changed since the last check."""
        leaks: Leaks = {}
        for change in self._holdings.changes():
            self._explain(change, leaks, with_digests)
        for probed in self._probed:
            target, before = probed
            if (state := probe(target)) != before:
                probed[1] = state
                content = self._digest([self._place(target), target]) if with_digests else None
                _record(leaks, self._labels(target), content)
                self._walk(_in_context(target))
        if (process := ProcessState.now()) != self._process:
            leaks[EVERYTHING] = self._digest(process.since(self._process))
            self._process = process
        leaks.update((f"={name}::", None) for name in self._add_new_modules())
        # Much of what has been added may be garbage by now.
        self._checked_beyond += self.size - self._listed
        if self._checked_beyond > CHECKS_PER_LISTING * self._listed:
            self._list()
        return leaks

    def _explain(self, change: Change, leaks: Leaks, with_digests: bool) -> None:
        container = change.container
        if change.dropped and id(container) not in self._libraries and would_be_missed(change.dropped):
            leaks[KEPT_ALIVE] = 1
        if (names := self._namespaces.get(id(container))) is None:
            splices = (*change.contents, *change.keys)
            content = self._digest([self._place(container), *splices]) if with_digests else None
            _record(leaks, self._labels(container), content)
            self._walk((id(container), each) for each in change.newly_held)
            return
        self._namespaces[id(container)], title = dict(container), self._titles[id(container)]
        for name in names.keys() | container.keys():
            value = container.get(name, self)
            if value is names.get(name, self) or type(name) is not str:
                continue
            if name.startswith(BOOKKEEPING) or (name.startswith("_") and id(container) in self._libraries):
                continue
            if name in names or not (name.startswith("__") or type(value) is types.ModuleType):
                label = name + self._suffixes[id(container)]
                content = self._digest([title, value]) if with_digests and value is not self else None
                _record(leaks, [label], content)
                self._walk([(label, value)] if value is not self else [])

    def _add_new_modules(self) -> list[str]:
        if len(sys.modules) == self._module_count:
            return []
        self._module_count = len(sys.modules)
        added = []
        for name, module in list(sys.modules.items()):
            if name not in self._modules and issubclass(type(module), types.ModuleType):
                self._modules.add(name)
                if (file := self._file_of(module)) is not None:
                    added.append(file)
                    self.add_attributes(module)
        return added

    def _file_of(self, module: object) -> str | None:
        return self._relative(file) if (file := file_of(module)) else None

    def _is_project_class(self, kind: type) -> bool:
        module = attributes(kind).get("__module__")
        return isinstance(module, str) and self._file_of(sys.modules.get(module)) is not None

    def _namespace(
        self, names: dict[str, Any], suffix: str = "", title: str = ""
    ) -> list[tuple[int | str, object]]:
        if id(names) in self._namespaces:
            return []
        self._suffixes[id(names)], self._titles[id(names)] = suffix, title or names.get("__name__")
        self._namespaces[id(names)] = dict(names)
        self._objects[id(names)] = names
        self._holdings.add(names)
        skipped = ("__builtins__", "__spec__", "__loader__", "__annotations__", "@", *BOOKKEEPING)
        return [
            (name + suffix, value)
            for name, value in names.items()
            if type(name) is str and not name.startswith(skipped)
        ]

    def _walk(self, edges: Iterable[tuple[int | str, object]]) -> None:
        pending = deque(edges)
        while pending and len(self._objects) < MAX_CONTAINERS:
            holder, value = pending.popleft()
            if type(value) in ATOMS:
                continue
            identity = id(value)
            self._holders[identity].append(holder)
            if identity not in self._objects:
                self._objects[identity] = value
                pending.extend(self._enter(value, identity))

    def _enter(self, value: Any, identity: int) -> Iterable[tuple[int | str, object]]:
        kind = type(value)
        if issubclass(kind, type):
            if not self._is_project_class(value):
                return ()
            edges = self._namespace(attributes(value), _owners(value), value.__qualname__)
            # An enum's members are found through their class, with no word of their own names.
            return edges + [(value.__name__, member) for _, member in edges if type(member) is value]
        if kind is types.ModuleType and value is not sys and self._file_of(value) is None:
            self._namespace(
                vars(value)
            )  # Another library's module: only a public name that is rebound counts.
            self._libraries.add(id(vars(value)))
        if value is GLOBAL_RANDOM:
            return ()
        if kind is types.FunctionType:
            if "is_hypothesis_test" in value.__dict__:  # Hypothesis keeps its own notes there.
                return ()
            if (file := self._relative(value.__code__.co_filename)) is not None:
                self._holders[identity].append(f"{file}::{value.__code__.co_qualname}")
            elif "__wrapped__" not in value.__dict__:
                return ()
        elif (state := probe(value)) is not None:
            self._probed.append([value, state])
            return _in_context(value)
        elif is_foreign(kind):
            return ()
        elif kind not in FROZEN:
            attributes(value)  # Creating an instance's `__dict__` later would look like a change.
            self._holdings.add(value)
        return [(identity, part) for part in parts(value)]

    def _place(self, changed: object) -> list[object]:
        """The way to it from a label, which tells it from its like elsewhere under that label."""
        seen, pending = {id(changed)}, deque([(changed, list[object]())])
        while pending:
            child, way = pending.popleft()
            for holder in self._holders.get(id(child), ()):
                if isinstance(holder, str):
                    return [*way, holder]
                if holder not in seen:
                    found = list(map(is_, parts(self._objects[holder]), repeat(child)))
                    if True in found:
                        seen.add(holder)
                        pending.append((self._objects[holder], [*way, found.index(True)]))
        return []

    def _labels(self, changed: object) -> Iterator[str]:
        seen, pending = {id(changed)}, [(id(changed), "")]
        while pending:
            identity, prefix = pending.pop()
            if is_mere_memo(held := self._objects.get(identity)):
                if is_pythons_own(held):
                    continue
                prefix = "="
            for holder in self._holders.get(identity, ()):
                if isinstance(holder, str):
                    yield prefix + holder
                elif holder not in seen:
                    seen.add(holder)
                    pending.append((holder, prefix))


def _in_context(value: object) -> list[tuple[int | str, object]]:
    return [(id(value), part) for part in parts(value)] if type(value) is ContextVar else []


def _owners(kind: type) -> str:
    """Test classes keep what they set up under names such as `client`, which other code uses too."""
    ancestors = {each.__name__ for each in type.mro(kind)} if type(kind) is type else set()
    if not ancestors or not (kind.__name__.startswith("Test") or "TestCase" in ancestors):
        return ""
    family, pending = set(), [kind]
    while pending:
        family.add((each := pending.pop()).__name__)
        pending += type.__subclasses__(each)
    return "@" + " ".join(sorted(family))


def _record(leaks: Leaks, labels: Iterable[str], content: int | None) -> None:
    for label in set(labels):
        before = leaks.get(label, 0)
        leaks[label] = None if content is None or before is None else before + content
