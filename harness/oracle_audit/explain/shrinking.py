"""Makes a program shorter and plainer while it still shows a difference."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

from oracle_audit.explain.program import Code, Program, is_import, size, tree, without
from oracle_audit.explain.splice import Splice, removing, replacing, spliced

_Shows = Callable[[Program], bool]


def fewer_statements(program: Program, shows: _Shows) -> Program:
    """What is left still makes the same calls with the same values."""
    steps = [step for step, statement in enumerate(program[:-1]) if not is_import(statement)]
    from_end = 0
    if len(steps) > 3:
        smaller = without(program, [step for step in steps if isinstance(tree(program[step]), ast.Expr)])
        program = smaller if smaller != program and shows(smaller) else program
    while from_end < len(program):
        step = len(program) - 1 - from_end
        smaller = without(program, [step])
        if not is_import(program[step]) and smaller and shows(smaller):
            program = smaller
            from_end = min(from_end, max(0, len(program) - step))
        else:
            from_end += 1
    return program


def plainer(program: Program, shows: _Shows) -> Program:
    refused: set[tuple[str, int, int, str]] = set()
    while True:
        for splice in _simplifications(program):
            key = (program[splice.step], splice.start, splice.end, splice.code.text)
            if key not in refused:
                smaller = spliced(program, [splice])
                if size(smaller) < size(program) and shows(smaller):
                    program = smaller
                    break
                refused.add(key)
        else:
            return program


def _simplifications(program: Program) -> Iterator[Splice]:
    for step, statement in enumerate(program):
        for node in ast.walk(tree(statement)):
            if isinstance(node, ast.JoinedStr):
                break
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and len(node.body) > 1:
                for member in node.body:
                    shorter = _without_member(statement, member)
                    yield Splice(step, 0, len(statement.encode()), Code(shorter))
            elif isinstance(node, ast.Call):
                given: list[Any] = [*node.args, *node.keywords]
                for argument in [*node.keywords, *node.args[-1:]]:
                    yield removing(step, statement, given, argument)
            elif isinstance(node, ast.List | ast.Set | ast.Tuple) and len(node.elts) > 1 + isinstance(
                node, ast.Tuple
            ):
                for item in node.elts:
                    yield removing(step, statement, node.elts, item)
            elif isinstance(node, ast.Constant):
                for value in _simpler(node.value):
                    yield replacing(step, statement, node, Code(repr(value)))


def _without_member(statement: str, member: Any) -> str:
    lines = statement.split("\n")
    first = min(part.lineno for part in [member, *getattr(member, "decorator_list", ())])
    return ast.unparse(ast.parse("\n".join(lines[: first - 1] + lines[member.end_lineno :])))


def _simpler(value: Any) -> Iterator[Any]:
    """Short values stay: they are usually the test author's own, and mean something."""
    if isinstance(value, str | bytes) and (len(value) > 24 or "\\" in ascii(value)):
        yield "a" if isinstance(value, str) else b"a"
        for cut in dict.fromkeys((len(value) // 2, len(value) // 4, 1)):
            yield from (value[:-cut], value[cut:])
    elif type(value) in (int, float) and len(repr(value)) > 5:
        yield from (type(value)(1), type(value)(100))
