"""Makes a program shorter and plainer while it still shows a difference."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

from oracle_audit.explain.program import DEFINITIONS, Code, Program, free, is_import, size, tree, without
from oracle_audit.explain.splice import Splice, removing, replacing, spliced

_Shows = Callable[[Program], bool]
_PLAIN = ast.Constant | ast.Name | ast.List | ast.Dict | ast.Tuple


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


def plainer(program: Program, shows: _Shows, familiar: str = "") -> Program:
    """Short literals that occur in `familiar` stay: they are an author's own, and mean something."""
    refused: set[tuple[str, int, int, str]] = set()
    while True:
        for splices in _simplifications(program, familiar):
            step, start, end, code = splices[0]
            if (key := (program[step], start, end, code.text)) not in refused:
                smaller = _without_unused_definitions(spliced(program, splices))
                if size(smaller) < size(program) and shows(smaller):
                    program = smaller
                    break
                refused.add(key)
        else:
            return program


def _without_unused_definitions(program: Program) -> Program:
    used = {name for statement in program for name in free(statement)}
    unused = [
        step
        for step, statement in enumerate(program[:-1])
        if isinstance(node := tree(statement), DEFINITIONS)
        and node.name not in used
        and not node.decorator_list
    ]
    return _without_unused_definitions(without(program, unused)) if unused else program


def _simplifications(program: Program, familiar: str) -> Iterator[list[Splice]]:
    for step, statement in enumerate(program):
        yield from _without_variable(program, step)
        for splice in _smaller_parts(step, statement, familiar):
            yield [splice]


def _without_variable(program: Program, step: int) -> Iterator[list[Splice]]:
    """Drops a name that is never read, and writes a plain value where it is read once."""
    statement, node = program[step], tree(program[step])
    if not (
        isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.targets[0], ast.Name)
    ):
        return
    reads = [
        (later, part)
        for later in range(step + 1, len(program))
        for part in ast.walk(tree(program[later]))
        if isinstance(part, ast.Name) and part.id == node.targets[0].id
    ]
    value = Code(ast.unparse(node.value))
    if not reads:
        yield [replacing(step, statement, node, value)]
    elif len(reads) == 1 and isinstance(node.value, _PLAIN) and len(value.text) < 40:
        ((later, read),) = reads
        yield [replacing(step, statement, node, Code("")), replacing(later, program[later], read, value)]


def _smaller_parts(step: int, statement: str, familiar: str) -> Iterator[Splice]:
    """A helper's logic is left whole, even where it never runs: with parts cut out it reads as nonsense."""
    nodes: list[ast.AST] = [tree(statement)]
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            nodes += [*node.decorator_list, *(part for part in node.body if isinstance(part, DEFINITIONS))]
            if isinstance(node, ast.ClassDef) or node.name == "__init__":
                for member in node.body:
                    yield Splice(step, 0, len(statement.encode()), _without_member(statement, node, member))
        elif not isinstance(node, ast.JoinedStr | ast.TemplateStr | ast.Lambda):
            nodes += ast.iter_child_nodes(node)
        if isinstance(node, ast.Call):
            given: list[Any] = [*node.args, *node.keywords]
            for argument in [*node.keywords, *node.args[-1:]]:
                yield removing(step, statement, given, argument)
            for inner in node.args:
                if isinstance(inner, ast.Call | ast.IfExp):
                    yield replacing(step, statement, node, Code(ast.unparse(inner)))
        elif isinstance(node, ast.IfExp):
            for branch in (node.body, node.orelse):
                yield replacing(step, statement, node, Code(ast.unparse(branch)))
        elif isinstance(node, ast.List | ast.Set | ast.Tuple):
            if len(node.elts) > (2 if isinstance(node, ast.Tuple) else 1):
                yield from (removing(step, statement, node.elts, item) for item in node.elts)
        elif isinstance(node, ast.Constant):
            for value in _simpler(node.value, repr(node.value) in familiar):
                yield replacing(step, statement, node, Code(repr(value)))


def _without_member(statement: str, owner: Any, member: Any) -> Code:
    lines = statement.split("\n")
    first = min(part.lineno for part in [member, *getattr(member, "decorator_list", ())])
    filler = [" " * member.col_offset + "pass"] if len(owner.body) == 1 else []
    return Code(
        ast.unparse(ast.parse("\n".join([*lines[: first - 1], *filler, *lines[member.end_lineno :]])))
    )


def _simpler(value: Any, familiar: bool) -> Iterator[Any]:
    if (
        isinstance(value, str | bytes)
        and len(value) > 1
        and (len(value) > 60 or "\\" in repr(value) or not familiar)
    ):
        yield "a" if isinstance(value, str) else b"a"
        for cut in dict.fromkeys((len(value) // 2, len(value) // 4, 1)):
            yield from (value[:-cut], value[cut:]) if cut else ()
    elif type(value) in (int, float) and len(repr(value)) > 5:
        yield from (type(value)(1), type(value)(100))
