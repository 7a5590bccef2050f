"""Programs made from signatures alone, for code that no test calls."""

import importlib
import inspect
from collections.abc import Iterator
from typing import Any

from oracle_audit.explain import calls
from oracle_audit.explain.literals import Literals
from oracle_audit.explain.program import Code, Program, combined, is_private, joined, variable_for
from oracle_audit.explain.suggestions import Suggestions
from oracle_audit.explain.variations import argument_lists, flags_of


def calls_of(qualname: str, literals: Literals, suggestions: Suggestions) -> Iterator[Program]:
    """Calls of a function of the mutated file, or of the one that it is nested in. Needs an active world."""
    home = literals.codebase.module_name(suggestions.site.path)
    *owners, name = qualname.partition(".<locals>")[0].split(".")
    owner: Any = importlib.import_module(home)
    for part in owners:
        owner = getattr(owner, part, None)
    member = inspect.getattr_static(owner, name, None)
    if member is None or type(member).__module__ == "typing" or (not owners and not callable(member)):
        return
    if not owners and name == "__getattr__":
        for text in ("missing", *suggestions.texts[:4]):
            yield _program(calls.module_attribute(home, Code(repr(text))))
    elif not owners:
        function = literals.name(member) or Code(name, (f"from {home} import {name}",))
        for arguments in argument_lists(member, suggestions, 5):
            yield _program(calls.finished(calls.function_call(function, arguments), flags_of(member)))
    elif isinstance(member, classmethod | staticmethod) and name != "__new__":
        if (kind := literals.name(owner)) and calls.can_spell(name):
            for arguments in argument_lists(getattr(owner, name), suggestions, 5):
                yield _program(
                    calls.finished(calls.method_call(kind, name, arguments), flags_of(member.__func__))
                )
    elif isinstance(owner, type) and (callable(member) or hasattr(member, "__get__")):
        for receiver in _instances(owner, literals, suggestions):
            if not inspect.isfunction(member) and not name.startswith("__"):
                yield _program(combined(f"{{}}.{name}", receiver))
            elif inspect.isfunction(member) and calls.can_spell(name):
                for arguments in argument_lists(member.__get__(object()), suggestions, 3):
                    yield _program(
                        calls.finished(calls.method_call(receiver, name, arguments), flags_of(member))
                    )
            else:
                yield receiver.needs


def reads_of(constant: str, literals: Literals, suggestions: Suggestions) -> Iterator[Program]:
    """Reads a public constant. No one wants a version, an author or a type alias pinned."""
    home = literals.codebase.module_name(suggestions.site.path)
    first, dot, rest = constant.partition(".")
    value = getattr(importlib.import_module(home), first, None)
    if not constant.rpartition(".")[2].startswith("_") and type(value).__module__ != "typing":
        owner = literals.name(value) if dot else None
        yield _program(combined(f"{{}}{dot}{rest}", owner or Code(first, (f"from {home} import {first}",))))


def _program(code: Code) -> Program:
    return (*code.needs, code.text)


def _instances(kind: type, literals: Literals, suggestions: Suggestions) -> Iterator[Code]:
    made = list(suggestions.seen.get(f"type {kind.__name__}", ())[:2])
    family = [kind]
    for member in family:
        family += type.__subclasses__(member)
    usable = [member for member in family if not inspect.isabstract(member) and literals.name(member)]
    for member in sorted(usable, key=lambda member: is_private(member.__name__))[:3]:
        if name := literals.name(member):
            made += [
                calls.function_call(name, arguments) for arguments in argument_lists(member, suggestions, 2)
            ]
    for code in dict.fromkeys(made):
        variable = variable_for(kind)
        yield Code(variable, (*joined(code.needs), f"{variable} = {code.text}"))
