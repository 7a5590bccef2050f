"""Traces on disk."""

import os
from pathlib import Path

from subjects.delivery.codec import decode, encode, require
from subjects.delivery.sim.trace import Trace
from subjects.delivery.sim.validation import validate

MAX_BYTES = 4_000_000


def load(path: Path) -> Trace:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES)
        require(not file.peek(), "trace", f"more than {MAX_BYTES} bytes")
    trace = decode(Trace, data, "trace")
    validate(trace)
    return trace


def save(trace: Trace, path: Path) -> None:
    """The path holds either what it held before or the whole trace, whenever the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.parent / f".{path.name}.{os.getpid()}"
    try:
        draft.write_text(encode(trace, indent=2) + "\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
