"""A large project: growing shares of its mutants, and the time that making mutants takes."""

import ast
import math
import re
from pathlib import Path
from typing import Any

from benchmarks import cold
from benchmarks.corpus import Corpus, Installed, call
from benchmarks.hunts import Checkout, Row, only
from benchmarks.made import made_project
from benchmarks.matching import Function
from benchmarks.measurements import JOBS, Measurement
from benchmarks.readings import digest

LONG_MODULE = "_pydecimal"
"""Real code of more than 5,000 lines that comes with Python."""


def generation(installed: Installed, scratch: Path) -> Measurement:
    checkout = Checkout.make(installed, scratch)
    first, second = (checkout.succeed(installed.audit("list")) for _ in range(2))
    mutants = re.findall(r"^([\d,]+) mutants? in ", first.output, re.MULTILINE)[-1]
    files = (checkout.root / installed.release.source).rglob("*.py")
    return {
        "lines": sum(len(path.read_bytes().splitlines()) for path in files),
        "mutants": int(mutants.replace(",", "")),
        "seconds": first.seconds,
        "cached_seconds": second.seconds,
    }


def long_file(corpus: Corpus, scratch: Path) -> Installed:
    path = call(corpus.python, "-c", f"import {LONG_MODULE} as module; print(module.__file__)").strip()
    files = {"shop/__init__.py": Path(path).read_text()}
    return made_project(LONG_MODULE, files, corpus.environment("plain"), scratch)


def sample(installed: Installed, scratch: Path, part: float, cap: float) -> Measurement:
    """Of the default run."""
    mutants = math.ceil(part * len(Checkout.make(installed, scratch).listed()))
    return _hunt(installed, scratch, cap, f"--sample={mutants}") | {"asked": mutants, "share": part}


def share(installed: Installed, scratch: Path, part: float, cap: float) -> Measurement:
    """Of the mutants in function bodies. Whole functions are drawn, since neighbours help each other."""
    listing = Checkout.make(installed, scratch)
    rows = sorted(
        in_bodies(listing.root, listing.listed()), key=lambda row: digest(row["path"], row["scope"])
    )
    chosen = rows[: math.ceil(part * len(rows))]
    found = _hunt(installed, scratch, cap, *only(chosen))
    return found | {"asked": len(chosen), "share": part, "in_bodies": True}


def in_bodies(root: Path, rows: list[Row]) -> list[Row]:
    places = {
        (path, line)
        for path in {row["path"] for row in rows}
        for node in ast.walk(ast.parse((root / path).read_bytes()))
        if isinstance(node, Function)
        for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1)
    }
    return [row for row in rows if (row["path"], row["line"]) in places]


def _hunt(installed: Installed, scratch: Path, cap: float, *selection: str) -> dict[str, Any]:
    return cold.figures(Checkout.make(installed, scratch).hunt(JOBS, f"--max-time={cap}", *selection))
