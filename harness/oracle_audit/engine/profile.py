"""What the baseline showed about each test, and the questions that selection asks of it.

A set of tests is an integer with a bit for each position in pytest's order.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property, reduce
from operator import or_
from typing import Any

from oracle_audit.engine.outline import Outline, Outlines, Reach, bits, overlap
from oracle_audit.engine.verdict import Fact
from oracle_audit.worker.messages import Note
from oracle_audit.worker.reach import Lines
from oracle_audit.worker.state import EVERYTHING, Leaks

Tests = int
Flow = tuple[Tests, Tests]
"""The writers and the readers of a piece of state."""
MADE_ON_DEMAND = re.compile(r"~/[^/]+(?:/pytest-of-[^/]+(?:/pytest-\d+)?)?")
"""The temp folder, and pytest's folders in it, which are there for whichever test asks first."""


class Mode(StrEnum):
    """The fastest way in which this project's tests can be started."""

    WARM = "warm"
    BARE = "bare"
    """Forked before pytest starts."""
    FRESH = "fresh"


@dataclass
class Record:
    """What one test, or collection, ran and touched."""

    id: str
    file: str = ""
    own: str = ""
    """Changes with the test's own text."""
    reach: dict[str, Reach] = field(default_factory=dict)
    reach_of_loads: Reach = field(default_factory=dict)
    """What it had run by the time that it had loaded the last of the project's modules."""
    notes: set[Note] = field(default_factory=set)
    leaks: Leaks = field(default_factory=dict)
    """The state that it left changed; see `worker.state`."""
    shares: list[str] = field(default_factory=list)
    """Live things that it hands on to later tests, whose changes we cannot see."""
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    shared_seconds: float = 0.0
    """The set-up time of the shared fixtures that it needs."""
    waited: bool = False
    skipped: bool = False
    failure: str = ""
    facts: tuple[Fact, ...] = ()

    def noted(self, kind: str) -> list[Any]:
        return [value for each, value in self.notes if each == kind]

    @property
    def is_seedless(self) -> bool:
        return any(fact.get("kind") == "lane" and fact.get("lane") == "seedless" for fact in self.facts)


def family_of(test: str) -> str:
    """Its id without the parameters."""
    return test.partition("[")[0]


def names_in(test: str) -> list[str]:
    """Its classes, and then its function."""
    return family_of(test).split("::")[1:]


def files_written(notes: Iterable[Note]) -> list[str]:
    """As labels of state."""
    return [f"file:{path}" for kind, path in notes if kind == "write" and not MADE_ON_DEMAND.fullmatch(path)]


@cache
def _word(name: str) -> re.Pattern[str]:
    """As the source spells it. A pattern that starts with the word itself is many times quicker."""
    owner, private, suffix = name.partition("__")
    word = re.escape(private + suffix if owner.startswith("_") and suffix else name)
    return re.compile(rf"{word}\b(?<!\w{word})")


def union(sets: Iterable[Tests]) -> Tests:
    return reduce(or_, sets, 0)


def after_first(tests: Tests) -> Tests:
    """Every position past the earliest of these; to be intersected with another set."""
    return -((tests & -tests) << 1)


def up_to_last(tests: Tests) -> Tests:
    return (1 << tests.bit_length()) - 1


class Profile:
    def __init__(
        self, collection: Record, records: list[Record], libraries: dict[str, str], outlines: Outlines
    ) -> None:
        self.collection, self.records, self.libraries, self._outlines = (
            collection,
            records,
            libraries,
            outlines,
        )
        self.position = {record.id: index for index, record in enumerate(records)}
        self.all: Tests = (1 << len(records)) - 1
        self._by_unit: defaultdict[str, defaultdict[int, Tests]] = defaultdict(lambda: defaultdict(int))
        self._by_note: defaultdict[Note, Tests] = defaultdict(int)
        self._by_kind: defaultdict[str, Tests] = defaultdict(int)
        self._writers: defaultdict[str, Tests] = defaultdict(int)
        self._sharers: defaultdict[str, Tests] = defaultdict(int)
        self._by_file: defaultdict[str, Tests] = defaultdict(int)
        self._by_class: defaultdict[str, Tests] = defaultdict(int)
        for index, record in enumerate(records):
            self._index(record, 1 << index)
        self.files = {*self._by_file, *collection.reach, *collection.noted("load")}
        self.deciding = self.where(lambda record: not (record.failure or record.is_seedless))
        self.leaking = self.where(lambda record: record.leaks)
        self.writing = union(writers for label, writers in self._writers.items() if label[0] != "=")
        self.restless: frozenset[str] = frozenset()
        """State that was seen to differ between two runs with no mutant, as a timestamp does."""
        self.readers = cache(self._readers)
        self.mentioning = cache(self._find_mentioning)
        self._feeders = cache(self._find_feeders)
        self.writers_for = cache(self._find_writers_for)

    def _index(self, record: Record, bit: Tests) -> None:
        for owner in names_in(record.id)[:-1]:
            self._by_class[owner] |= bit
        for path, reach in record.reach.items():
            self._by_file[path] |= bit
            for key, mask in reach.items():
                self._by_unit[key][mask] |= bit
        for note in record.notes:
            self._by_note[note] |= bit
            self._by_kind[note[0]] |= bit
        for label in (*record.leaks, *files_written(record.notes)):
            self._writers[label] |= bit
        for label in record.shares:
            self._sharers[label] |= bit

    def where(self, holds: Callable[[Record], object]) -> Tests:
        return union(1 << index for index, record in enumerate(self.records) if holds(record))

    def named(self, ids: Iterable[str]) -> Tests:
        return union(1 << self.position[test] for test in ids if test in self.position)

    def ids(self, tests: Tests) -> list[str]:
        return [self.records[index].id for index in bits(tests)]

    def seconds(self, tests: Tests) -> float:
        return sum(self.records[index].seconds for index in bits(tests))

    def reaching(self, reach: Reach) -> Tests:
        return union(
            tests
            for key, wanted in reach.items()
            for mask, tests in self._by_unit.get(key, {}).items()
            if mask & wanted
        )

    def reach_of(self, lines: Lines) -> dict[str, Reach]:
        return self._outlines.reach_of(lines)

    def units_called(self, called: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """The path and the key of each."""
        for path, name in called:
            if outline := self._outlines.get(path):
                yield from ((path, unit.key) for unit in outline.units_named(name))

    def loading(self, reach: Reach) -> Tests:
        """The tests that run it before or while they load a module."""
        return union(
            1 << index
            for index in bits(self.with_kind("load"))
            if overlap(reach, self.records[index].reach_of_loads)
        )

    def in_file(self, path: str) -> Tests:
        """The tests that run some of it."""
        return self._by_file.get(path, 0)

    def with_note(self, kind: str, value: object) -> Tests:
        return self._by_note.get((kind, value), 0)

    def with_kind(self, kind: str) -> Tests:
        return self._by_kind.get(kind, 0)

    def can_pause_before(self, path: str) -> bool:
        """A child process of collection could load the file before the pause."""
        return not self.collection.noted("blind") and ("load-in-child", path) not in self.collection.notes

    def with_sharers(self, tests: Tests) -> Tests:
        """Adds the later tests that share a live fixture or process with these."""
        before = None
        while before != tests:
            before = tests
            for sharers in self._sharers.values():
                tests |= sharers & after_first(tests & sharers)
        return tests

    def with_earlier_sharers(self, tests: Tests) -> Tests:
        return tests | union(sharers & up_to_last(tests & sharers) for sharers in self._sharers.values())

    def _readers(self, label: str) -> Tests:
        """The tests that could see the state that this label names."""
        label = label.removeprefix("=")
        kind, _, name = label.partition(":")
        if label == EVERYTHING or (label.startswith("__") and label.endswith("__")):
            return self.all
        if kind == "test":
            return self.named([name])
        if kind == "fixture":
            return self._sharers.get(label, 0)
        if kind == "file":
            folder = name.rpartition("/")[0] or "."
            return (
                self.with_note("read", name) | self.with_note("probe", name) | self.with_note("list", folder)
            )
        if "::" in label:
            path, _, function = label.partition("::")
            if not function:
                return self.in_file(path) | self.mentioning(path.removesuffix(".py").rpartition("/")[2])
            outline = self._outlines.get(path)
            units = outline.units_named(function) if outline else []
            return self.reaching({unit.key: -1 for unit in units}) if units else self.in_file(path)
        name, _, owners = label.partition("@")
        if owners:
            return union(self._by_class.get(owner, 0) | self.mentioning(owner) for owner in owners.split())
        return self.mentioning(name)

    def _find_mentioning(self, name: str) -> Tests:
        """The tests that enter a function in which this word occurs: a mutant may send them to any line."""
        word = _word(name)
        tests = union(written for text, written in self._untraced if word.search(text))
        for outline in filter(None, map(self._outlines.get, self._by_file)):
            reach = outline.reach(outline.statements_matching(word))
            tests |= self.reaching(
                {key: mask if key == outline.rest_key else -1 for key, mask in reach.items()}
            )
        return tests

    def running(self, pattern: re.Pattern[str], outline: Outline) -> Tests:
        return self.reaching(outline.reach(outline.statements_matching(pattern)))

    def _find_writers_for(self, path: str, key: str) -> Tests:
        """The tests that leave state which this function can see."""
        outline = self._outlines[path]
        if (unit := outline.by_key.get(key)) is None:
            return 0
        text = "".join(outline.lines[unit.body - 1 : unit.last])
        own = (f"{path}::", f"{path}::{unit.name}")
        return union(
            writers
            for label, writers in self._writers.items()
            if label.partition(".<locals>")[0] in own or (label.isidentifier() and _word(label).search(text))
        )

    @cached_property
    def _untraced(self) -> list[tuple[str, Tests]]:
        """The text of each file with tests whose code no trace can place, and those tests."""
        files = ((path, tests) for (kind, path), tests in self._by_note.items() if kind == "written-in")
        return [(self._outlines.any_text(path), tests) for path, tests in files]

    @cached_property
    def flows(self) -> list[Flow]:
        """The state that passes between tests."""
        return self._flows_of(label for label in self._writers if not label.startswith("="))

    @cached_property
    def influences(self) -> list[Flow]:
        """With mere caches and live fixtures, by which one test can spare another from running some code."""
        return [*self._flows_of(self._writers), *((tests, tests) for tests in self._sharers.values())]

    def _flows_of(self, labels: Iterable[str]) -> list[Flow]:
        flows = ((self._writers[label], self.readers(label)) for label in labels)
        later = {(writers, readers & after_first(writers)) for writers, readers in flows}
        return sorted(flow for flow in later if flow[1])

    def with_feeders(self, tests: Tests) -> Tests:
        """Adds the earlier tests whose left-over state these can see."""
        return self._feeders(tests) if self.flows else tests

    def _find_feeders(self, tests: Tests) -> Tests:
        before = None
        while before != tests:
            before = tests
            for writers, readers in self.flows:
                tests |= writers & up_to_last(tests & readers)
        return tests

    def with_followers(self, tests: Tests, labels: Iterable[str] | None = None) -> Tests:
        """Adds the later tests that can see state which these leave, of these labels or of any."""
        written = (
            (label, self.writers(label) & tests) for label in (self._writers if labels is None else labels)
        )
        return tests | union(self.readers(label) & after_first(own) for label, own in written if own)

    def writers(self, label: str) -> Tests:
        return self._writers.get(label, 0)

    @cached_property
    def entangled(self) -> Tests:
        """Tests that have to keep their place in the order."""
        return union(writers | readers for writers, readers in self.flows) | union(self._sharers.values())
