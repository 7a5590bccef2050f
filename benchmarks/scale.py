"""A large project: growing shares of its mutants, and the time that making mutants takes."""

import re
from pathlib import Path

from benchmarks import cold
from benchmarks.corpus import Corpus, Installed, call
from benchmarks.hunts import Checkout
from benchmarks.made import made_project
from benchmarks.measurements import JOBS, Measurement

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


def share(installed: Installed, scratch: Path, mutants: int, cap: float) -> Measurement:
    hunt = Checkout.make(installed, scratch).hunt(JOBS, f"--sample={mutants}", f"--max-time={cap}")
    return {"asked": mutants, **cold.figures(hunt)}
