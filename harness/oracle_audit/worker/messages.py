"""What the engine and a worker tell each other: plain data, framed with marshal."""

import marshal
from collections.abc import Iterator
from os import read, write
from signal import SIGXCPU
from types import CodeType
from typing import Any, Literal, TypedDict

Event = tuple[Any, ...]
"""A kind and its fields. `engine.trial` reads them all."""

Note = tuple[str, Any]
"""One thing that a test was seen to touch, such as ("read", "data/rates.csv")."""

PROCESS_KINDS = frozenset({"fork", "python", "program"})
"""What a "uses" note says when a process was started."""

READ_KINDS = frozenset({"read", "probe", "list", "env"})
"""The notes that name a file, a folder or a variable which was looked at."""

LAST_CALL = SIGXCPU
"""Asks a fork that hangs to tell what it has run, and to end."""
HEADER_BYTES = 4


class Site(TypedDict):
    """Where a worker lives. It never changes."""

    folder: str
    """Holds the copy, the temp folder and the files below. Mutants may write anywhere in it."""
    root: str
    mirror: str
    """The copy of the repository, or of the project's parent folder."""
    redirects: list[tuple[str, str]]
    """Real project folders, each with its copy."""
    protected: str
    """The user's repository."""
    events: str
    handover: str
    """The current briefing and order, for new interpreters."""
    boot: str
    """A folder whose sitecustomize brings child interpreters under watch."""
    shared: str
    """A folder for all of the run's workers: Hypothesis's storage, and database templates."""
    run_name: str
    """Sets this run's databases apart from any other's."""
    arguments: list[str]
    seed: int | None
    without: list[str]


class Stage(TypedDict):
    """How far a server gets before it starts forking."""

    kind: Literal["bare", "paused", "collected"]
    """Before pytest starts; just before any of `paths` is loaded; after collection."""
    paths: list[str]
    trace: bool


class Briefing(TypedDict):
    """What the baseline showed."""

    known: frozenset[str]
    locales: dict[str, tuple[str, str]]
    """The locale before and after each test, unless both were the first one."""
    shrinking: frozenset[str]
    """The tests that need Hypothesis to shrink."""
    writable: frozenset[str]
    """Paths outside the workspace that the baseline wrote."""
    writable_by_children: frozenset[str]
    confine_children: bool
    """False once it is known that child programs write to places that we cannot see."""
    judges_at_exit: bool
    """Then every report may count."""
    late_imports: list[str]
    """Library modules that tests import on first use."""
    early_imports: list[str]
    """Libraries that collection imports, and that do not care when."""
    patterns: list[tuple[Any, int]]
    """Regular expressions that the baseline compiled, with their flags."""


class Swap(TypedDict):
    """A function's new code and defaults."""

    path: str
    old: CodeType
    new: CodeType
    defaults: dict[int | str, Any]
    """By position in `__defaults__`, or by name in `__kwdefaults__`."""


class Order(TypedDict, total=False):
    """One run of tests."""

    tests: list[str]
    """In this order. Without it, all."""
    with_new_tests: bool
    """Then those that only exist under the mutant, as when it changes a list of parameters."""
    keep_going: bool
    files: list[str]
    """Collect only these test files."""
    names: set[str]
    """In them, collect only these classes and functions."""
    imports_all: bool
    """Import the other test files too, for what they do as they load."""
    mutated: list[str]
    swaps: list[Swap]
    tripwire: bool
    trace: bool
    unguarded: bool
    """For the baseline, which shows what the guard has to allow."""
    cuts: frozenset[str]
    """Report the state that tests leave behind, and end a stretch of calls after each of these."""
    watched: frozenset[str]
    """Report what exactly these leave."""
    fresh: bool
    arguments: list[str]
    """Replaces the site's, and asks for pytest's full output."""
    environment: dict[str, str]
    task: tuple[str, Any]


def frame(message: Any) -> bytes:
    body = marshal.dumps(message)
    return len(body).to_bytes(HEADER_BYTES) + body


def unframe(data: bytes) -> Iterator[tuple[Any, int]]:
    """Each whole message in `data`, with the offset just after it."""
    start = 0
    while start + HEADER_BYTES <= len(data):
        end = start + HEADER_BYTES + int.from_bytes(data[start : start + HEADER_BYTES])
        if end > len(data):
            return
        yield marshal.loads(data[start + HEADER_BYTES : end]), end
        start = end


def send(descriptor: int, message: Any) -> None:
    data = frame(message)
    while data:
        data = data[write(descriptor, data) :]


def receive(descriptor: int) -> Any:
    """Raises EOFError when the other side has gone."""
    return marshal.loads(_read_exactly(descriptor, int.from_bytes(_read_exactly(descriptor, HEADER_BYTES))))


def _read_exactly(descriptor: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        try:
            more = read(descriptor, size - len(data))
        except ConnectionError:
            more = b""
        if not more:
            raise EOFError
        data += more
    return data
