"""Names a mutant by the syntax tree of the function that it makes, whichever tool made it."""

import ast
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.hunts import Row
from benchmarks.readings import digest

Function = ast.FunctionDef | ast.AsyncFunctionDef


def functions(body: Iterable[ast.stmt], owner: str = "") -> Iterator[tuple[str, Function]]:
    """The outermost functions, each with the name of its class."""
    for node in body:
        if isinstance(node, Function):
            yield owner, node
        elif isinstance(node, ast.ClassDef):
            yield from functions(node.body, node.name)


def _key(path: str, owner: str, name: str, function: Function) -> str:
    return digest(path, owner, name, [ast.dump(node) for node in (function.args, *function.body)])


def keys_of_mutmut(path: str, generated: str) -> dict[str, str]:
    """By the name of each function that mutmut wrote: `x_f__mutmut_1`, or `xǁClassǁf__mutmut_1`."""
    keys = {}
    for owner, function in functions(ast.parse(generated).body):
        mangled, is_mutant, _ = function.name.rpartition("__mutmut_")
        if is_mutant:
            name = mangled.rpartition("ǁ")[2] if owner else mangled.removeprefix("x_")
            keys[function.name] = _key(path, owner, name, function)
    return keys


def ids_by_key(root: Path, mutants: Iterable[Row]) -> dict[str, str]:
    """For those of our mutants that lie in a function."""
    ids = {}
    for path, rows in itertools.groupby(mutants, key=lambda row: row["path"]):
        source = (root / path).read_bytes()
        text = source.decode()
        starts = [0, *itertools.accumulate(len(line.decode()) for line in source.splitlines(keepends=True))]
        spans = [
            (starts[function.lineno - 1], starts[function.end_lineno or 0], owner, function)
            for owner, function in functions(ast.parse(text).body)
        ]
        for row in rows:
            for start, end, owner, function in spans:
                if all(start <= edit["start"] < end for edit in row["edits"]):
                    mutated = text[start:end]
                    for edit in sorted(row["edits"], key=lambda edit: -edit["start"]):
                        before, after = mutated[: edit["start"] - start], mutated[edit["end"] - start :]
                        mutated = before + edit["replacement"] + after
                    header = f"class {owner}:\n" if owner else ""
                    _, changed = next(functions(ast.parse(header + mutated).body))
                    ids[_key(path, owner, function.name, changed)] = row["id"]
    return ids
