"""A second run: with nothing changed, after editing one function, and after adding one test."""

import ast
import secrets
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from benchmarks.corpus import Installed, call
from benchmarks.hunts import Checkout, Hunt, Row
from benchmarks.matching import Function, functions
from benchmarks.measurements import JOBS, Measurement


def measure(installed: Installed) -> Measurement:
    checkout = Checkout(installed, installed.kept_copies / installed.release.name)
    if not checkout.root.exists():
        checkout = Checkout.make(installed, installed.kept_copies)
    call("git", "checkout", "--quiet", ".", cwd=checkout.root)
    before = checkout.hunt(JOBS)
    found = {
        "collection": min(checkout.pytest("--collect-only", "-q").seconds for _ in range(3)),
        "unchanged": _rerun(checkout.hunt(JOBS)),
    }
    # New each time, or the cache would know the edit from the last measurement.
    name = f"again_{secrets.token_hex(4)}"
    path, scope = edit_median_function(checkout.root, before.tested, name)
    found["edited"] = _rerun(checkout.hunt(JOBS))
    nearest_first = sorted(before.tested, key=lambda row: (row["path"], row["scope"]) != (path, scope))
    test = copy_a_test(checkout.root, (row["killed_by"] for row in nearest_first if row["killed_by"]), name)
    return found | {"added": _rerun(checkout.hunt(JOBS)), "function": scope, "test": test}


def _rerun(hunt: Hunt) -> Measurement:
    if not hunt.report["complete"]:
        raise click.ClickException(f"A rerun was incomplete:\n{hunt.ended.output[-3000:]}")
    return {"seconds": hunt.seconds, "retested": sum(not row["cached"] for row in hunt.tested)}


def edit_median_function(root: Path, tested: Iterable[Row], name: str) -> tuple[str, str]:
    """Adds an assignment to the function with the median number of mutants. Returns its file and name."""
    sizes = Counter((row["path"], row["scope"]) for row in tested)
    found = [
        (path, scope, function)
        for (path, scope), _ in sizes.most_common()
        if (function := _function(root / path, scope.split(".")))
        and function.body[-1].lineno > function.lineno
    ]
    path, scope, function = found[len(found) // 2]
    last = function.body[-1]
    _insert(root / path, _first_line(last) - 1, f"{' ' * last.col_offset}{name} = 0\n")
    return path, scope


def copy_a_test(root: Path, tests: Iterable[str], suffix: str) -> str:
    """Repeats, under a new name, the first of these tests that is written where its id says."""
    for test in dict.fromkeys(test.partition("[")[0] for test in tests):
        file, *names = test.split("::")
        if file.endswith(".py") and (function := _function(root / file, names)):
            lines = (root / file).read_text().split("\n")[_first_line(function) - 1 : function.end_lineno]
            text = "\n".join(lines).replace(f"def {function.name}(", f"def {function.name}_{suffix}(", 1)
            _insert(root / file, function.end_lineno or 0, f"\n{text}\n")
            return test
    raise click.ClickException("No killing test is a function in its own file, so none can be copied.")


def _function(path: Path, names: list[str]) -> Function | None:
    found = functions(ast.parse(path.read_bytes()).body)
    return next((node for owner, node in found if [*filter(None, [owner]), node.name] == names), None)


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _insert(path: Path, after_line: int, text: str) -> None:
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:after_line], text.encode(), *lines[after_line:]]))
