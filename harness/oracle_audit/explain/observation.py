"""Runs a program, and notes everything about it that a test could assert."""

import dis
import enum
import inspect
import io
import itertools
import logging
import sys
import threading
import types
from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from oracle_audit.explain.codebase import Codebase
from oracle_audit.explain.example import RESULT
from oracle_audit.explain.literals import SCALARS, Literals, Unwritable, scalar
from oracle_audit.explain.program import (
    FILENAME,
    FIXTURES,
    MODULE,
    Code,
    Program,
    bound,
    compiled,
    free,
    is_expression,
    is_import,
    is_private,
)
from oracle_audit.explain.stage import Stage, Stop
from oracle_audit.explain.worlds import World

ERROR = "excinfo.value"
OUTCOME = ""
"""The subject that says whether a statement raised, and what."""

MAX_DEPTH = 2
MAX_MEMBERS = 30
MAX_YIELDED = 30
MAX_FACTS = 600
_ACCIDENTS = (TypeError, AttributeError, NameError, ImportError, RecursionError, AssertionError, MemoryError)
_OPAQUE = (
    types.ModuleType,
    logging.Logger,
    threading.Thread,
    types.TracebackType,
    types.FrameType,
    types.CodeType,
)
_CONTAINERS = (list, tuple, dict, set, frozenset)
_UNREAD = object()


class Relation(enum.Enum):
    EQUALS = "=="
    IS = "is"
    INSTANCE = "is an instance of"
    RAISES = "raises"
    RETURNS = "returns"


class Fact(NamedTuple):
    relation: Relation
    value: Code
    kind: str = ""
    """The name of the value's type."""
    raw: Any = None
    """The value itself, if it is plain data."""


Subject = tuple[int, str]
"""A statement's index (past the last, for the final state), and an expression."""


@dataclass
class Observation:
    facts: dict[Subject, Fact] = field(default_factory=dict)
    raised: dict[int, Code] = field(default_factory=dict)
    accidents: list[int] = field(default_factory=list)
    """Statements that failed only because they are nonsense, such as a call with the wrong types."""
    lines: frozenset[int] = frozenset()
    warned: bool = False
    problem: str = ""


class Observer:
    def __init__(self, codebase: Codebase, stage: Stage, path: str) -> None:
        self._codebase = codebase
        self._stage = stage
        self._path = path
        self.namespace: dict[str, Any] = {}
        """The last program's variables, with its last result under `RESULT`."""

    def observe(
        self, program: Program, world: World, seconds: float, trace: bool = False, later: bool = False
    ) -> Observation:
        seen = Observation()
        lines: set[int] = set()
        names = frozenset().union(*map(free, program))
        with world.active(), self._stage.running(seconds, names, later) as namespace:
            self.namespace = namespace
            probe = _Probe(seen.facts, world.literals, namespace)
            if trace:
                sys.settrace(self._tracer(lines))
            try:
                for step, statement in enumerate(program):
                    self._step(step, statement, probe, seen)
                    if self._stage.problem:
                        raise Stop
                probe.final_state(program)
                seen.warned = bool(namespace["recwarn"])
            finally:
                sys.settrace(None)
        seen.lines, seen.problem = frozenset(lines), self._stage.problem
        return seen

    def _tracer(self, lines: set[int]) -> Callable[..., Any]:
        path, source_path, add = self._path, self._codebase.source_path, lines.add

        def on_line(frame: types.FrameType, event: str, argument: object) -> Any:
            add(frame.f_lineno)
            return on_line

        def on_call(frame: types.FrameType, event: str, argument: object) -> Any:
            code = frame.f_code
            if source_path(code.co_filename) == path and code.co_flags & inspect.CO_OPTIMIZED:
                add(-code.co_firstlineno)
                return on_line
            return None

        return on_call

    def _step(self, step: int, statement: str, probe: _Probe, seen: Observation) -> None:
        namespace = self.namespace
        probe.step = step
        tracer = sys.gettrace()
        try:
            if is_import(statement):
                sys.settrace(None)
            result = namespace[RESULT] = eval(compiled(statement), namespace)
        except Stop:
            raise
        except BaseException as error:
            namespace[RESULT] = None
            deliberate = not _is_foreign(error, self._codebase)
            kind = probe.nearest_named(type(error))
            seen.raised[step] = kind
            seen.facts[step, OUTCOME] = Fact(
                Relation.RAISES, kind, type(error).__name__, probe.text_of(error)
            )
            if is_import(statement) or (isinstance(error, _ACCIDENTS) and not deliberate):
                seen.accidents.append(step)
            elif deliberate or isinstance(error, SystemExit):
                probe.error(ERROR, error, 0)
            return
        finally:
            sys.settrace(tracer)
        seen.facts[step, OUTCOME] = Fact(Relation.RETURNS, Code(""))
        if is_expression(statement):
            probe.value(RESULT, result, 0)


def _read(reader: Callable[..., Any], *arguments: Any) -> Any:
    """Runs the project's code on the probe's behalf. The stage knows this function by name."""
    try:
        return reader(*arguments)
    except Exception, SystemExit:
        return _UNREAD


def _is_foreign(error: BaseException, codebase: Codebase) -> bool:
    """Whether its words were chosen by something other than a `raise` in the project or the program."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None:
        return False
    code = last.tb_frame.f_code
    ours = code.co_filename == FILENAME or codebase.source_path(code.co_filename)
    return not ours or dis.opname[code.co_code[last.tb_lasti]] != "RAISE_VARARGS"


def _first_items(value: Any) -> list[Any]:
    return list(itertools.islice(value, MAX_YIELDED))


@cache
def _readable(kind: type) -> tuple[str, ...]:
    """The public properties, slots and data of a class."""
    members = {name: value for owner in reversed(kind.__mro__[:-1]) for name, value in vars(owner).items()}
    return tuple(
        name
        for name, member in members.items()
        if not name.startswith("_")
        and not isinstance(member, classmethod | staticmethod)
        and (not callable(member) or isinstance(member, type))
    )


class _Probe:
    """Reads a value as a test would, and notes a fact for each expression that it tries."""

    def __init__(self, facts: dict[Subject, Fact], literals: Literals, namespace: dict[str, Any]) -> None:
        self.step = 0
        self._facts = facts
        self._literals = literals
        self._namespace = namespace
        self._path: list[int] = []

    def final_state(self, program: Program) -> None:
        self.step = len(program)
        namespace = self._namespace
        self._effects()
        for name in dict.fromkeys(
            name for line in program if not is_import(line) for name in sorted(bound(line))
        ):
            value = namespace.get(name)
            defined_here = inspect.isfunction(value) and value.__code__.co_filename == FILENAME
            if name in namespace and not isinstance(value, type) and not (defined_here and not vars(value)):
                self.value(name, value, 0)

    def _effects(self) -> None:
        captured, warned, log = (self._namespace[name] for name in ("capsys", "recwarn", "caplog"))
        captured = captured.readouterr()
        self._plain("captured.out", captured.out)
        self._plain("captured.err", captured.err)
        self._plain("len(recwarn)", len(warned))
        for index, warning in enumerate(warned[:2]):
            self._plain(f"str(recwarn[{index}].message)", str(warning.message))
            self.value(f"recwarn[{index}].category", warning.category, MAX_DEPTH)
            if warning.filename == FILENAME:
                self._note(f"recwarn[{index}].filename", Relation.EQUALS, Code("__file__"), "", FILENAME)
        if (messages := _read(getattr, log, "messages")) is not _UNREAD:
            self._plain("len(caplog.messages)", len(messages))
            for index, message in enumerate(messages[:3]):
                self._plain(f"caplog.messages[{index}]", message)
                self._plain(f"caplog.records[{index}].levelname", log.records[index].levelname)

    def _note(self, subject: str, relation: Relation, code: Code, value: object, raw: object = None) -> None:
        self._facts[self.step, subject] = Fact(relation, code, type(value).__name__, raw)

    def _plain(self, subject: str, value: Any) -> None:
        if value is _UNREAD:
            return
        relation = Relation.IS if value is None or type(value) is bool else Relation.EQUALS
        try:
            self._note(subject, relation, scalar(value), value, value)
        except Unwritable:
            self._note(subject, Relation.INSTANCE, Code(type(value).__name__), value)

    def nearest_named(self, kind: type) -> Code:
        for candidate in kind.__mro__:
            if candidate.__module__ == MODULE and self._namespace.get(candidate.__name__) is candidate:
                return Code(candidate.__name__)
            if not is_private(candidate.__name__) and (code := self._literals.name(candidate)):
                return code
        return Code("object")

    def text_of(self, value: object) -> str:
        text = _read(str, value)
        return text if type(text) is str else ""

    def value(self, subject: str, value: Any, depth: int) -> None:
        if type(value) in SCALARS:
            self._plain(subject, value)
        elif value is not _UNREAD and len(self._facts) < MAX_FACTS:
            if inspect.iscoroutine(value):
                value.close()
            elif not self._identify(subject, value, depth) and id(value) not in self._path:
                self._path.append(id(value))
                try:
                    self._inspect(subject, value, depth)
                finally:
                    self._path.pop()

    def _identify(self, subject: str, value: Any, depth: int) -> bool:
        """Notes what the value is, and says whether that is all there is to it."""
        if type(value) in _CONTAINERS or self._is_foreign_value(value):
            code = _read(self._literals.write, value) if self._is_data(value, 0) else None
            if isinstance(code, Code):
                self._note(
                    subject, Relation.EQUALS, code, value, value if type(value) in _CONTAINERS else None
                )
                return len(code.text) < 40 or type(value) not in _CONTAINERS
        elif isinstance(code := _read(self._literals.name, value), Code):
            self._note(subject, Relation.IS, code, value)
            return depth > 0 or inspect.isroutine(value) or isinstance(value, (type, enum.Enum, *_OPAQUE))
        for name, known in self._namespace.items():
            if known is value and name not in (subject, RESULT, *FIXTURES) and (depth or subject == RESULT):
                self._note(subject, Relation.IS, Code(name), value)
                return True
        self._note(subject, Relation.INSTANCE, self.nearest_named(type(value)), value)
        return isinstance(value, (type, *_OPAQUE))

    def _is_foreign_value(self, value: Any) -> bool:
        """A project's own `==` may overlook what a mutant changed, so its objects are read field by field."""
        kind: Any = type(value)
        return (
            kind.__eq__ is not object.__eq__
            and kind.__module__ != MODULE
            and not self._literals.codebase.defines(kind)
            and not isinstance(value, enum.Enum)
            and not inspect.isroutine(value)
        )

    def _is_data(self, value: Any, depth: int) -> bool:
        kind = type(value)
        if kind in _CONTAINERS:
            items = itertools.chain(value, value.values()) if kind is dict else value
            return depth < 6 and len(value) <= 100 and all(self._is_data(item, depth + 1) for item in items)
        if kind in SCALARS or isinstance(value, type | enum.Enum):
            return bool(value == value)
        return self._is_foreign_value(value) and _read(lambda: (value == value) is True) is True

    def _inspect(self, subject: str, value: Any, depth: int) -> None:
        kind = type(value)
        if kind in _CONTAINERS:
            self._items(subject, value, depth)
        elif isinstance(value, BaseException):
            self.error(subject, value, depth)
        elif kind.__module__ == "unittest.mock":
            self.value(f"{subject}.mock_calls", list(getattr(value, "mock_calls", ())), depth + 1)
        elif kind in (io.StringIO, io.BytesIO):
            self._plain(f"{subject}.getvalue()", _read(value.getvalue))
        elif isinstance(value, Iterator):
            if depth == 0 and not hasattr(value, "fileno"):
                self._yielded(subject, value)
        elif depth <= MAX_DEPTH:
            self._attributes(subject, value, depth)
            self._protocols(subject, value, depth)

    def _items(self, subject: str, value: Any, depth: int) -> None:
        self._plain(f"len({subject})", len(value))
        if depth <= MAX_DEPTH and not isinstance(value, set | frozenset):
            items = value.items() if type(value) is dict else enumerate(value)
            for key, item in list(itertools.islice(items, 12)):
                if type(key) in SCALARS:
                    self.value(f"{subject}[{key!r}]", item, depth + 1)

    def _yielded(self, subject: str, value: Iterator[Any]) -> None:
        items = _read(_first_items, value)
        if items is not _UNREAD and len(items) < MAX_YIELDED:
            self.value(f"list({subject})", items, 0)
        elif items is not _UNREAD:
            self.value(f"list(islice({subject}, 5))", items[:5], 0)

    def error(self, subject: str, error: BaseException, depth: int) -> None:
        if isinstance(error, SystemExit):
            self.value(f"{subject}.code", error.code, depth + 1)
            return
        if depth == 0 or not _is_foreign(error, self._literals.codebase):
            self._plain(f"str({subject})", _read(str, error))
        if depth == 0:
            self._attributes(subject, error, depth)
            for link in ("__cause__", "__notes__"):
                self.value(f"{subject}.{link}", getattr(error, link, _UNREAD), MAX_DEPTH)

    def _attributes(self, subject: str, value: Any, depth: int) -> None:
        kind: type = type(value)
        own = _read(vars, value)
        own = list(own) if isinstance(own, Mapping) else []
        ours = kind.__module__ == MODULE or self._literals.codebase.defines(kind)
        names = [name for name in own if isinstance(name, str) and not name.startswith("_")]
        names += _readable(kind) if ours else ()
        if callable(value) and (inspect.isfunction(value) or "__wrapped__" in own):
            names += ["__name__", "__wrapped__"]
        if ours and depth == 0:
            slots = [name for owner in kind.__mro__ for name in vars(owner).get("__slots__", ())]
            names += [name for name in own + slots if is_private(str(name)) and "__" not in name]
        for name in list(dict.fromkeys(names))[:MAX_MEMBERS]:
            if name.isidentifier():
                self.value(f"{subject}.{name}", _read(getattr, value, name), depth + 1)

    def _protocols(self, subject: str, value: Any, depth: int) -> None:
        kind: Any = type(value)
        if inspect.isroutine(value):
            return
        if kind.__str__ is not object.__str__:
            self._plain(f"str({subject})", _read(str, value))
        if kind.__repr__ is not object.__repr__ and (depth == 0 or isinstance(value, Sized)):
            self._plain(f"repr({subject})", _read(repr, value))
        if isinstance(value, Sized):
            self._plain(f"len({subject})", _read(len, value))
            if hasattr(kind, "__iter__"):
                items = _read(_first_items, value)
                if items is not _UNREAD and len(items) < MAX_YIELDED:
                    self.value(f"list({subject})", items, MAX_DEPTH)
