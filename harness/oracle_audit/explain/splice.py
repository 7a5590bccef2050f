"""Changes to a program's text, which can be combined."""

import ast
from collections.abc import Iterable
from typing import Any, NamedTuple

from oracle_audit.explain.program import Code, Program, bound, is_import, joined, tree, without


class Splice(NamedTuple):
    step: int
    """The statement to change; past the last, to add one."""
    start: int
    end: int
    """In bytes of UTF-8, as `ast` counts."""
    code: Code


class Slot(NamedTuple):
    """A place for any value of a type."""

    splice: Splice
    """With `{}` where the value goes."""
    hint: Any
    value: Any = None

    def filled(self, value: object) -> Splice:
        return self.splice._replace(code=Code(self.splice.code.text.format(repr(value))))


def span(statement: str, node: Any) -> tuple[int, int]:
    lines = statement.encode().split(b"\n")
    start, end = (
        sum(len(line) + 1 for line in lines[: number - 1]) for number in (node.lineno, node.end_lineno)
    )
    return start + node.col_offset, end + node.end_col_offset


def replacing(step: int, statement: str, node: ast.AST, code: Code) -> Splice:
    return Splice(step, *span(statement, node), code)


def removing(step: int, statement: str, items: list[Any], item: Any) -> Splice:
    """Takes an argument or an element out, with its comma."""
    spans = sorted(span(statement, other) for other in items)
    start, end = span(statement, item)
    place = spans.index((start, end))
    if place + 1 < len(spans):
        return Splice(step, start, spans[place + 1][0], Code(""))
    return Splice(step, spans[place - 1][1] if place else start, end, Code(""))


def unaliased(program: Program) -> Program:
    """Calls imported things by their own names, not by those of the fixtures that held them."""
    for step, statement in enumerate(program):
        original, _, alias = statement.partition(" as ")
        if not (statement.startswith("from ") and alias):
            continue
        name = original.rpartition(" ")[2]
        nodes = [(at, node) for at, text in enumerate(program) for node in ast.walk(tree(text))]
        reads = [(at, node) for at, node in nodes if isinstance(node, ast.Name) and node.id == alias]
        rebound = any(getattr(node, "arg", "") == alias for _, node in nodes if isinstance(node, ast.arg))
        others = (text for text in program if text not in (statement, original))
        if not rebound and not any({name, alias} & bound(text) for text in others):
            changes = [replacing(at, program[at], node, Code(name)) for at, node in reads]
            renamed = spliced(program, [*changes, Splice(step, 0, len(statement.encode()), Code(original))])
            return unaliased(renamed) if renamed != program else program
    return program


def spliced(program: Program, splices: Iterable[Splice]) -> Program:
    """Of two that overlap, one is left out. If the result is not Python, the program stays as it is."""
    splices = list(splices)
    statements: Program = ()
    for step, statement in enumerate(program):
        text, limit = statement.encode(), len(statement.encode())
        for splice in sorted((splice for splice in splices if splice.step == step), reverse=True):
            if splice.end <= limit:
                text, limit = (
                    text[: splice.start] + splice.code.text.encode() + text[splice.end :],
                    splice.start,
                )
                statements = joined(statements, splice.code.needs)
        statements += (text.decode(),) if text else ()
    for splice in splices:
        if splice.step >= len(program):
            statements = (*joined(statements, splice.code.needs), splice.code.text)
    try:
        return without(tuple(sorted(statements, key=lambda statement: not is_import(statement))), ())
    except SyntaxError, ValueError:
        return program
