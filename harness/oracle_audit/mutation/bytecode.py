"""Finds the edits that do not compile, or that compile to code that is already known."""

import inspect
import marshal
import opcode
from collections.abc import Iterator
from types import CodeType
from typing import Any

import libcst as cst

from oracle_audit.mutation.change import Change
from oracle_audit.mutation.tree import Node, Tree
from oracle_audit.mutation.unit import Unit, narrow_unit, wide_unit

_LOADS_CONSTANT = frozenset(opcode.hasconst)
_STATEMENTS = (cst.BaseSmallStatement, cst.BaseStatement, cst.MatchCase)


class Sieve:
    def __init__(self, tree: Tree, module: CodeType) -> None:
        self._tree = tree
        self._live_lines = {line for code in _nested(module) for _, _, line in code.co_lines()}
        self._has_nonlocal = "nonlocal" in tree.tokens
        self._originals: dict[Unit, int | None] = {}
        self._seen: set[tuple[Unit, int]] = set()

    def reason_to_drop(self, change: Change, around: Node) -> str | None:
        """`around` is the change's `surroundings`."""
        source = self._tree.source
        if not change.replacement.isascii():
            try:
                change.replacement.encode(source.encoding)
            except UnicodeError:
                return "invalid"
        for unit in self._units(change, around):
            if unit not in self._originals:
                self._originals[unit] = _fingerprint(unit.code(source.text))
            if self._originals[unit] is None:
                continue
            mutated = _fingerprint(unit.edited(source.text, change.start, change.end, change.replacement))
            if mutated is None:
                return "invalid"
            if mutated == self._originals[unit]:
                return "unchanged"
            if (unit, mutated) in self._seen:
                return "duplicate"
            self._seen.add((unit, mutated))
            break
        return None

    def _units(self, change: Change, around: Node) -> Iterator[Unit]:
        """What to compile, cheapest first. The first whose original compiles decides."""
        tree = self._tree
        if not self._depends_on_context(change):
            start, end = tree.span(around)
            if not change.replacement and not start < change.start < change.end <= end:
                # One case fewer, or one argument fewer in a very long call, always compiles.
                return
            if start <= change.start and change.end <= end:
                yield narrow_unit(tree, around)
        yield wide_unit(tree, change.node, change.node)
        yield Unit(0, len(tree.source.text))

    def _depends_on_context(self, change: Change) -> bool:
        value = change.node.value
        if isinstance(value, cst.Break):
            # Its `return` needs a function, and is the same code if the loop ends the function.
            return True
        if isinstance(value, cst.Name) and change.replacement.strip() not in ("None", "True", "False"):
            # A new name may clash with a parameter, a keyword or a `global`.
            return change.replacement.strip().isidentifier()
        tokens = self._tree.tokens[change.node.first : change.node.stop]
        if self._has_nonlocal and (":=" in tokens or isinstance(value, cst.MatchCase)):
            return True
        statement = next(node for node in change.node.lineage() if isinstance(node.value, _STATEMENTS))
        # The compiler has found this statement to be dead.
        return self._live_lines.isdisjoint(self._tree.lines(statement)) and not _is_bare_string(statement)


def _is_bare_string(statement: Node) -> bool:
    return isinstance(statement.value, cst.Expr) and isinstance(statement.value.value, cst.BaseString)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _fingerprint(text: str) -> int | None:
    try:
        code = compile(text, "<mutant>", "exec", dont_inherit=True, optimize=0)
    except SyntaxError, ValueError:
        return None
    # marshal tells 1 from 1.0 and True. Its version 2 does not depend on which objects are shared.
    return hash(marshal.dumps(_essence(code), 2))


def _essence(code: CodeType) -> tuple[Any, ...]:
    """All that decides what the code does: not its positions, nor constants that are left unused."""
    instructions = code.co_code
    pairs = zip(instructions[::2], instructions[1::2], strict=True)
    used = {argument for operation, argument in pairs if operation in _LOADS_CONSTANT}
    if code.co_flags & inspect.CO_HAS_DOCSTRING:
        used.add(0)
    constants = [
        _for_marshal(constant)
        for index, constant in enumerate(code.co_consts)
        if index in used or len(code.co_consts) > 256  # An index past 255 takes two instructions.
    ]
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    return instructions, constants, names, code.co_flags, code.co_exceptiontable


def _for_marshal(constant: object) -> object:
    match constant:
        case CodeType():
            return _essence(constant)
        case slice():  # No constant is a list.
            return [constant.start, constant.stop, constant.step]
        case tuple():
            return tuple(map(_for_marshal, constant))
    return constant
