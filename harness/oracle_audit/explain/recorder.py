"""Runs tests, and writes down their calls into the project as programs that repeat them."""

import dis
import inspect
import sys
import types
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from oracle_audit.explain import calls
from oracle_audit.explain.carving import Carver
from oracle_audit.explain.codebase import Codebase
from oracle_audit.explain.literals import SCALARS, Literals, Unwritable
from oracle_audit.explain.program import Code, Program, combined, joined, size, uses_private, variable_for

if TYPE_CHECKING:
    from oracle_audit.worker.lab import Lab

CALLS_PER_FUNCTION = 6
CALLS_PER_TEST = 3000
BODIES_PER_TEST = 3
HISTORY = 12
MAX_PROGRAM = 4000
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def record(lab: Lab, payload: dict[str, Any]) -> None:
    """A task. Reports, for each test, its programs and the values that it passed."""
    codebase = Codebase(lab.root, payload["sources"])
    writer = _Recipes(codebase)
    for test in payload["tests"]:
        recorder = _Recorder(test, writer)
        sys.setprofile(recorder.on_event)
        try:
            lab.run_test(test)
        finally:
            sys.setprofile(None)
        lab.report(recorder.summary())


@dataclass
class _Recipe:
    """How an object was made, and the calls that it has had since."""

    value: object
    made: Code
    name: str = ""
    history: list[Code] = field(default_factory=list)


class _Recipes(Literals):
    def __init__(self, codebase: Codebase) -> None:
        super().__init__(codebase)
        self.carver = Carver(codebase, self.write)
        self.known: dict[int, _Recipe] = {}
        self.names: set[str] = set()

    def other(self, value: Any, depth: int) -> Code:
        if recipe := self.known.get(id(value)):
            return self.variable(recipe) if recipe.name else recipe.made
        if code := self.name(value) or self.carver.definition(value):
            return code
        kind: Any = type(value)
        if kind.__init__ is object.__init__ and kind.__new__ is object.__new__ and kind is not object:
            return self.call(kind, (), {}, depth)
        return super().other(value, depth)

    def receiver(self, value: object) -> Code:
        if id(value) not in self.known:
            code = self.write(value)
            if "(" not in code.text:
                return code
            self.known[id(value)] = _Recipe(value, code)
        return self.variable(self.known[id(value)])

    def variable(self, recipe: _Recipe) -> Code:
        if not recipe.name:
            recipe.name = variable_for(type(recipe.value), self.names)
            self.names.add(recipe.name)
        statements = (*recipe.made.needs, f"{recipe.name} = {recipe.made.text}")
        for call in recipe.history:
            statements = (*joined(statements, call.needs), call.text)
        return Code(recipe.name, statements)


@dataclass
class _Seed:
    program: Program
    exact: bool
    """Whether it repeats all that the test did before the call."""
    functions: set[str] = field(default_factory=set)


@dataclass
class _Open:
    """A call that has not returned."""

    frame: types.FrameType
    receiver: object = None
    call: Code | None = None
    seed: _Seed | None = None
    extends: _Recipe | None = None


class _Recorder:
    def __init__(self, test: str, writer: _Recipes) -> None:
        self._test = test
        self._name = test.partition("[")[0].rpartition("::")[2]
        self._writer = writer
        self._codebase = writer.codebase
        self._stack: list[_Open] = []
        self._seeds: dict[Program, _Seed] = {}
        self._body: _Seed | None = None
        self._counts: Counter[types.CodeType] = Counter()
        self._calls = 0
        self._closures: dict[types.CodeType, object] = {}
        self._values: dict[str, dict[Code, None]] = {}
        self._obstacles: dict[str, str] = {}
        writer.known.clear()
        writer.names.clear()

    def summary(self) -> dict[str, Any]:
        return {
            "test": self._test,
            "seeds": [(seed.program, seed.exact, sorted(seed.functions)) for seed in self._seeds.values()],
            "values": {key: [tuple(code) for code in codes] for key, codes in self._values.items()},
            "obstacles": self._obstacles,
        }

    def on_event(self, frame: types.FrameType, event: str, result: Any) -> None:
        if event == "call":
            if frame.f_code.co_filename.startswith(self._codebase.root):
                self._enter(frame)
        elif event == "return" and self._stack and self._stack[-1].frame is frame:
            self._leave(self._stack.pop(), result)

    def _enter(self, frame: types.FrameType) -> None:
        code = frame.f_code
        path = self._codebase.source_path(code.co_filename)
        key = f"{path}:{code.co_qualname}"
        self._calls += 1
        if self._calls > CALLS_PER_TEST:
            sys.setprofile(None)
        resumed = code.co_flags & _RESUMABLE and code.co_code[frame.f_lasti + 1] & 3
        try:
            if resumed or code.co_name.startswith("<") or not code.co_flags & inspect.CO_OPTIMIZED:
                pass
            elif path or code.co_name == "__init__":
                self._stack.append(opened := _Open(frame))
                self._write_call(opened)
            elif code.co_name == self._name:
                self._counts[code] += 1
                self._body = None
                if self._counts[code] <= BODIES_PER_TEST:
                    self._body = self._keep(*self._writer.carver.test_body(frame))
        except Unwritable as obstacle:
            self._obstacles[key] = str(obstacle)
        except Exception as error:
            # Writing a value runs its `repr` and properties, whose failures must not fail the test.
            self._obstacles[key] = f"a value that raises {type(error).__name__} when it is read"
        if path:
            for seed in (self._body, *(opened.seed for opened in self._stack)):
                if seed:
                    seed.functions.add(key)

    def _keep(self, program: Program, exact: bool) -> _Seed | None:
        if not program or size(program) > MAX_PROGRAM:
            return None
        return self._seeds.setdefault(program, _Seed(program, exact))

    def _write_call(self, opened: _Open) -> None:
        frame, writer = opened.frame, self._writer
        code = frame.f_code
        *owners, name = code.co_qualname.split(".")
        first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        in_class = bool(owners) and owners[-1] != "<locals>"
        kind = first if isinstance(first, type) else type(first)
        member = inspect.getattr_static(kind, name, None) if in_class else None
        function = _function_with(member, code)
        constructs = name in ("__init__", "__new__")
        self._counts[code] += 1
        wanted = self._counts[code] <= CALLS_PER_FUNCTION
        exact = True
        if (function and not isinstance(member, staticmethod)) or (function and constructs):
            nested = any(other.receiver is first for other in self._stack[:-1])
            opened.receiver = first
            if not wanted and (nested or self._counts[code] > 10 * CALLS_PER_FUNCTION):
                return
            arguments = self._arguments(frame, function, skip=1)
            if constructs:
                call = calls.function_call(writer.write(kind), arguments)
            elif not calls.can_spell(name):
                return
            else:
                receiver = writer.receiver(first)
                recipe = writer.known.get(id(first))
                exact = not nested and (recipe is None or len(recipe.history) < HISTORY)
                if isinstance(member, property) or not callable(getattr(kind, name)):
                    call = combined(f"{{}}.{name}" + " = {}" * len(arguments), receiver, *arguments)
                else:
                    call = calls.method_call(receiver, name, arguments)
                if recipe and exact:
                    opened.extends = recipe
        elif self._counts[code] > 10 * CALLS_PER_FUNCTION:
            return
        else:
            target = self._closures.get(code) or _lookup(frame.f_globals, [*owners, name])
            if not (function := _function_with(target, code)) or constructs or not calls.can_spell(name):
                return
            if in_class and not isinstance(target, staticmethod):
                return  # Called through `super()`: no plain call runs it on this object.
            callee = (
                writer.receiver(target)
                if code in self._closures
                else writer.write(function if in_class else target)
            )
            call = calls.function_call(callee, self._arguments(frame, function, skip=0))
        opened.call = call = calls.finished(call, code.co_flags)
        if wanted and self._codebase.source_path(code.co_filename):
            opened.seed = self._keep((*call.needs, call.text), exact)

    def _arguments(self, frame: types.FrameType, function: Any, skip: int) -> list[Code]:
        written: list[Code] = []
        parameters = list(inspect.signature(function, follow_wrapped=False).parameters.values())[skip:]
        values = frame.f_locals
        starred = any(part.kind is part.VAR_POSITIONAL and values[part.name] for part in parameters)
        for parameter in parameters:
            value = values[parameter.name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                written += [self._note(parameter.name, item) for item in value]
            elif parameter.kind is parameter.VAR_KEYWORD:
                written += [combined(f"{name}={{}}", self._note(name, item)) for name, item in value.items()]
            elif parameter.kind is parameter.POSITIONAL_ONLY or (
                parameter.kind is parameter.POSITIONAL_OR_KEYWORD
                and (starred or parameter.default is parameter.empty)
            ):
                written.append(self._note(parameter.name, value))
            elif value is not parameter.default:
                written.append(combined(f"{parameter.name}={{}}", self._note(parameter.name, value)))
        return written

    def _note(self, parameter: str, value: object) -> Code:
        code = self._writer.write(value)
        if size((*code.needs, code.text)) < 400:
            self._values.setdefault(parameter, {})[code] = None
            if type(value).__module__ != "builtins":
                self._values.setdefault(f"type {type(value).__name__}", {})[code] = None
        return code

    def _leave(self, opened: _Open, result: Any) -> None:
        frame, call = opened.frame, opened.call
        if call is None:
            return
        if opened.extends:
            own = set(self._writer.variable(opened.extends).needs)
            opened.extends.history.append(
                Code(call.text, tuple(need for need in call.needs if need not in own))
            )
        if not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN"):
            return
        if frame.f_code.co_name == "__init__":
            result = opened.receiver
        if (
            isinstance(result, (*SCALARS, list, tuple, dict, set, type))
            and type(result).__module__ == "builtins"
        ):
            return
        earlier = self._writer.known.get(id(result))
        if earlier and (earlier.name or not any(map(uses_private, earlier.made.needs))):
            return
        if frame.f_code.co_flags & _RESUMABLE or self._writer.name(result):
            return
        self._writer.known[id(result)] = _Recipe(result, call)
        if inspect.isfunction(result):
            self._closures[result.__code__] = result
        if size((*call.needs, call.text)) < 400:
            for kind in type(result).__mro__[:-1]:
                self._values.setdefault(f"type {kind.__name__}", {})[call] = None


def _lookup(module: dict[str, Any], path: list[str]) -> Any:
    found = module.get(path[0])
    for name in path[1:]:
        found = inspect.getattr_static(found, name, None)
    return found


def _function_with(member: Any, code: types.CodeType, depth: int = 0) -> Any:
    """The function that has this code, beneath any decorators and descriptors."""
    if inspect.isfunction(member) and member.__code__ is code:
        return member
    if member is not None and depth < 5:
        for link in ("__wrapped__", "__func__", "fget", "fset", "func"):
            if found := _function_with(getattr(member, link, None), code, depth + 1):
                return found
    return None
