"""Single changes to a program that might reach a mutant or show it, likeliest first."""

import ast
import contextlib
import inspect
import sys
import typing
from collections.abc import Iterator
from typing import Any

from oracle_audit.explain import calls
from oracle_audit.explain.codebase import Codebase
from oracle_audit.explain.example import RESULT
from oracle_audit.explain.hints import PLAIN, parameters_of, plain_type
from oracle_audit.explain.literals import SCALARS, scalar
from oracle_audit.explain.program import (
    MODULE,
    Code,
    Program,
    bound,
    combined,
    is_expression,
    is_import,
    is_private,
    tree,
    variable_for,
)
from oracle_audit.explain.splice import Slot, Splice, removing, replacing, span
from oracle_audit.explain.suggestions import Suggestions

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_Ranked = Iterator[tuple[float, Splice]]


def argument_lists(function: Any, suggestions: Suggestions, count: int) -> list[list[Code]]:
    """A few ways to fill a callable's required parameters."""
    parameters = parameters_of(function)
    if parameters is None:
        return []
    required = [
        part for part in parameters if part.default is part.empty and part.kind is not part.VAR_KEYWORD
    ]
    options = [suggestions.for_parameter(parameter) or [Code("1")] for parameter in required]
    lists: list[list[Code]] = []
    for turn in range(count):
        arguments = []
        for place, (parameter, codes) in enumerate(zip(required, options, strict=True)):
            code = codes[(turn + place * (turn % 2)) % len(codes)]
            if parameter.kind is parameter.KEYWORD_ONLY:
                arguments.append(combined(f"{parameter.name}={{}}", code))
            elif parameter.kind is not parameter.VAR_POSITIONAL or turn != 1:
                arguments.append(code)
        if arguments not in lists:
            lists.append(arguments)
    return lists


def flags_of(function: Any) -> int:
    return inspect.CO_COROUTINE if inspect.iscoroutinefunction(function) else 0


def with_result_named(program: Program, namespace: dict[str, Any]) -> Program:
    """Gives the last result a variable if it is an object, so that more can be done with it."""
    result = namespace.get(RESULT)
    if type(result) in (*SCALARS, list, tuple, dict, set) or not is_expression(program[-1]):
        return program
    if inspect.iscoroutine(result):
        return ("import asyncio", *program[:-1], f"asyncio.run({program[-1]})")
    name = variable_for(type(result), namespace)
    namespace[name] = result
    return (*program[:-1], f"{name} = {program[-1]}")


class Variations:
    """`namespace` holds the program's variables after a run; their world must be active."""

    def __init__(
        self, program: Program, namespace: dict[str, Any], suggestions: Suggestions, codebase: Codebase
    ) -> None:
        self._program = program
        self._namespace = namespace
        self._suggestions = suggestions
        self._codebase = codebase
        self._site = suggestions.site
        self._wanted = [name.rpartition(".")[2] for name in (self._site.function, *self._site.users)]
        self.slots: list[Slot] = []
        ranked = list(self._additions())
        steps = [step for step, statement in enumerate(program) if not is_import(statement)]
        for distance, step in enumerate(reversed(steps)):
            ranked += [(rank + min(distance, 6) * 0.3, splice) for rank, splice in self._changes(step)]
        self.splices = list(dict.fromkeys(splice for _, splice in sorted(ranked, key=lambda pair: pair[0])))

    def _changes(self, step: int) -> _Ranked:
        statement = self._program[step]
        root = tree(statement)
        yield 4, Splice(step, 0, len(statement.encode()), Code(""))
        if not bound(statement):
            yield 3, Splice(len(self._program), 0, 0, Code(statement))
        formatted = {
            part
            for node in ast.walk(root)
            if isinstance(node, ast.JoinedStr | ast.TemplateStr)
            for part in ast.walk(node)
        }
        for node in ast.walk(root):
            if node in formatted:
                continue
            if isinstance(node, ast.Constant):
                for place, value in enumerate(self._suggestions.near(node.value)):
                    yield 1 + place * 0.25, replacing(step, statement, node, scalar(value))
                if type(node.value) in PLAIN.values():
                    self.slots.append(
                        Slot(replacing(step, statement, node, Code("{}")), type(node.value), node.value)
                    )
            elif isinstance(node, ast.List | ast.Tuple | ast.Set) and node.elts:
                yield from self._resized(step, node.elts)
            elif isinstance(node, ast.Call):
                yield from self._arguments(step, node)

    def _resized(self, step: int, items: list[ast.expr]) -> _Ranked:
        statement = self._program[step]
        for item in items[:4]:
            yield 4, removing(step, statement, items, item)
        last = items[-1]
        end = span(statement, last)[1]
        yield 4, Splice(step, end, end, Code(f", {ast.unparse(last)}"))
        if isinstance(last, ast.Constant):
            for place, value in enumerate(self._suggestions.near(last.value)[:6]):
                yield 3 + place * 0.5, Splice(step, end, end, Code(f", {value!r}"))
            if isinstance(last.value, str) and self._is_command_line():
                for item in items[:3]:
                    yield 0.5, Splice(step, span(statement, item)[0], end, Code("'--help'"))
                start = span(statement, items[0])[0]
                for option in (text for text in self._suggestions.texts[:6] if text.startswith("-")):
                    yield 0.5, Splice(step, start, start, Code(f"{option!r}, "))
                commands = [text for text in self._suggestions.texts if text.isidentifier()]
                for place, command in enumerate(commands[:6]):
                    for item in items[:2]:
                        asked = Code(f"{command!r}, '--help'")
                        yield 0.6 + place * 0.1, Splice(step, span(statement, item)[0], end, asked)

    def _is_command_line(self) -> bool:
        module = sys.modules.get(self._codebase.module_name(self._site.path))
        return any(hasattr(module, name) for name in ("argparse", "ArgumentParser", "optparse", "click"))

    def _evaluated(self, node: ast.expr) -> Any:
        if all(isinstance(part, ast.Name | ast.Attribute | ast.Load) for part in ast.walk(node)):
            with contextlib.suppress(Exception):
                return eval(ast.unparse(node), self._namespace)
        return None

    def _arguments(self, step: int, call: ast.Call) -> _Ranked:
        statement = self._program[step]
        given: list[Any] = [*call.args, *call.keywords]
        for keyword in call.keywords:
            yield (1 if keyword.arg in self._site.names else 3), removing(step, statement, given, keyword)
        if call.args:
            yield 3, removing(step, statement, given, call.args[-1])
        function = self._evaluated(call.func)
        parameters = parameters_of(function) if self._is_ours(function) else None
        if parameters is None:
            return
        if call.args and any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            yield from self._resized(step, call.args)
        positional = (parameter.name for parameter in parameters if parameter.kind in _POSITIONAL)
        nodes = dict(zip(positional, call.args, strict=False))
        nodes |= {keyword.arg or "": keyword.value for keyword in call.keywords}
        end = span(statement, call)[1] - 1
        for parameter in parameters + self._forwarded(function, parameters):
            rank = 0 if parameter.name.lstrip("_") in self._site.names else 2.5
            if parameter.name in nodes:
                where, rank = replacing(step, statement, nodes[parameter.name], Code("{}")), rank + 1.5
            elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                where = Splice(step, end, end, Code(", " * bool(given) + f"{parameter.name}={{}}"))
            else:
                continue
            codes = self._suggestions.for_parameter(parameter)[:10]
            for place, code in enumerate(
                [*codes, *(self._variables_before(step) if _takes_objects(parameter) else ())]
            ):
                yield rank + place * 0.6, where._replace(code=combined(where.code.text, code))
            if hint := plain_type(parameter.annotation):
                self.slots.append(Slot(where, hint))

    def _variables_before(self, step: int) -> list[Code]:
        earlier = (statement for statement in self._program[:step] if not is_import(statement))
        return [Code(name) for statement in earlier for name in sorted(bound(statement))][-2:]

    def _forwarded(self, function: Any, parameters: list[inspect.Parameter]) -> list[inspect.Parameter]:
        """What `**kwargs` probably passes on: the base classes' parameters, or the names at the mutant."""
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return []
        bases = function.__mro__[1:-1] if isinstance(function, type) else ()
        found = [parameter for base in bases for parameter in parameters_of(base) or ()]
        names = (name for name in self._site.names if name in self._suggestions.seen)
        found += [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]
        known = {parameter.name for parameter in parameters}
        return [parameter for parameter in found if parameter.name not in known]

    def _is_ours(self, thing: Any) -> bool:
        thing = getattr(thing, "func", thing) if type(thing).__name__ == "partial" else thing
        code = getattr(thing, "__code__", None)
        return (
            self._codebase.defines(thing)
            or self._codebase.defines(type(thing))
            or getattr(thing, "__module__", None) == MODULE
            or bool(self._codebase.source_path(getattr(code, "co_filename", "")))
        )

    def _additions(self) -> _Ranked:
        """One more call, on one of the program's objects."""
        own = [
            name
            for statement in self._program
            if not is_import(statement)
            for name in sorted(bound(statement))
        ]
        for distance, name in enumerate(list(dict.fromkeys(reversed(own)))[:5]):
            value = self._namespace.get(name)
            if isinstance(value, Iterator):
                yield 1, Splice(len(self._program), 0, 0, Code(f"list({name})"))
            if isinstance(value, type) or not (self._is_ours(value) or type(value).__name__ == "partial"):
                continue
            for method, function in self._methods(value):
                wanted = method in self._wanted or (
                    method == "__call__" and "<locals>" in self._site.function
                )
                rank = (0 if wanted else 2) + distance * 0.5
                lists = argument_lists(function, self._suggestions, 6 if wanted else 2)
                if wanted and lists and len(lists[0]) == 1:
                    lists.insert(1, [Code(name)])
                for place, arguments in enumerate(lists):
                    call = calls.finished(
                        calls.method_call(Code(name), method, arguments), flags_of(function)
                    )
                    yield rank + place * 0.6 + bool(arguments) * 0.5, Splice(len(self._program), 0, 0, call)

    def _methods(self, value: Any) -> Iterator[tuple[str, Any]]:
        if callable(value):
            yield "__call__", value
        for name in dir(value):
            if (
                name == "__call__"
                or not calls.can_spell(name)
                or (is_private(name) and name != self._wanted[0])
            ):
                continue
            with contextlib.suppress(Exception):
                if isinstance(inspect.getattr_static(value, name), property):
                    continue
                member = getattr(value, name)
                inherited = isinstance(value, typing.MutableMapping) and name in ("pop", "get", "clear")
                if callable(member) and not isinstance(member, type) and (inherited or self._is_ours(member)):
                    yield name, member


def _takes_objects(parameter: inspect.Parameter) -> bool:
    return plain_type(parameter.annotation) is None and not isinstance(
        parameter.default, int | float | str | bytes
    )
