"""Compiles a mutated function by itself, for the warm route."""

import __future__

import ast
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from types import CodeType
from typing import Any

from oracle_audit.engine.outline import COMPILER_LOCK, Function, Outline, Outlines, Unit
from oracle_audit.mutation.mutant import Edit
from oracle_audit.worker.messages import Swap
from oracle_audit.worker.reach import ANNOTATE, nested

RECENT_FILES = 8


def swaps_for(edits: Sequence[Edit], outlines: Outlines) -> list[Swap] | None:
    """None if an edit changes something other than a function's body and its literal defaults."""
    by_unit: defaultdict[tuple[str, Unit], list[Edit]] = defaultdict(list)
    for edit in edits:
        unit = outlines[edit.path].unit_at(edit.line)
        if unit is None or edit.line < unit.opening or edit.end_line > unit.last:
            return None
        by_unit[edit.path, unit].append(edit)
    swaps = [_swap(outlines[path], unit, own) for (path, unit), own in by_unit.items()]
    return None if None in swaps else [swap for swap in swaps if swap is not None]


def _swap(outline: Outline, unit: Unit, edits: list[Edit]) -> Swap | None:
    module, functions = compiled(outline)
    old = functions.get((unit.name, unit.first))
    if old is None:
        return None
    mutated = function_alone(outline, unit, edits)
    try:
        flags = module.co_flags & __future__.annotations.compiler_flag
        code, warned = compiled_with_warnings(mutated, outline.path, flags)
    except SyntaxError:
        return None
    if warned:  # The project's warning filters decide, at import.
        return None
    own = (each for each in nested(code) if each.co_firstlineno >= unit.first and each.co_name != ANNOTATE)
    outer = [each for each in own if "<" not in each.co_qualname]
    if [each.co_qualname for each in outer] != [unit.name]:
        return None
    defaults: dict[int | str, Any] | None = {}
    if any(edit.line <= unit.body for edit in edits) and _may_edit_header(outline, unit, edits):
        defaults = _changed_defaults(function_alone(outline, unit, []), mutated)
    return None if defaults is None else Swap(path=outline.path, old=old, new=outer[0], defaults=defaults)


def _may_edit_header(outline: Outline, unit: Unit, edits: list[Edit]) -> bool:
    return any(edit.line < unit.body for edit in edits) or "def " in outline.lines[unit.body - 1]


@lru_cache(RECENT_FILES)
def compiled(outline: Outline) -> tuple[CodeType, dict[tuple[str, int], CodeType]]:
    module, _ = compiled_with_warnings(outline.text, outline.path)
    return module, {(code.co_qualname, code.co_firstlineno): code for code in nested(module)}


def compiled_with_warnings(text: str, path: str, flags: int = 0) -> tuple[CodeType, list[str]]:
    with COMPILER_LOCK, warnings.catch_warnings(record=True, action="always") as warned:
        code = compile(text, path, "exec", flags=flags, dont_inherit=True)
    return code, [str(each.message) for each in warned]


def function_alone(outline: Outline, unit: Unit, edits: list[Edit]) -> str:
    """The function on its own lines, under headers that keep its qualified name and private names."""
    start = outline.starts[unit.first - 1]
    text = outline.text[start : outline.starts[unit.last]]
    for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
        text = text[: edit.start - start] + edit.replacement + text[edit.end - start :]
    above = [""] * (unit.first - 1)
    for line, header in unit.enclosing:
        above[line - 1] = header
    return "\n".join([*above, text])


def _changed_defaults(original: str, mutated: str) -> dict[int | str, Any] | None:
    before, after = parsed(original), parsed(mutated)
    old, new = _take_defaults(before), _take_defaults(after)
    if old.keys() != new.keys() or _header(before) != _header(after):
        return None
    changed = [name for name in old if ast.dump(old[name]) != ast.dump(new[name])]
    try:
        for name in changed:
            ast.literal_eval(old[name])  # Anything else could have an effect when it is evaluated.
        return {name: ast.literal_eval(new[name]) for name in changed}
    except ValueError, TypeError:
        return None


def parsed(text: str) -> Function:
    with COMPILER_LOCK, warnings.catch_warnings(action="ignore"):
        return next(node for node in ast.walk(ast.parse(text)) if isinstance(node, Function))


def _take_defaults(function: Function) -> dict[int | str, ast.expr]:
    arguments = function.args
    defaults: dict[int | str, ast.expr] = dict(enumerate(arguments.defaults))
    for parameter, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        if default is not None:
            defaults[parameter.arg] = default
    arguments.defaults, arguments.kw_defaults = [], []
    return defaults


def _header(function: Function) -> tuple[str | None, str]:
    docstring = ast.get_docstring(function, clean=False)
    function.body = []
    return docstring, ast.dump(function)
