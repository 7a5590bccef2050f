"""The values that a mutant's expression meets as it runs: limits, tables and patterns that have names."""

import contextlib
import enum
import itertools
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

from oracle_audit.explain.codebase import Codebase
from oracle_audit.explain.site import Site

CALLS_WATCHED = 3
MEMBERS = 6
LARGEST = 10**12


@contextlib.contextmanager
def watched(site: Site, codebase: Codebase) -> Iterator[list[Any]]:
    """Gives a list that grows each time the site's function returns."""
    found: list[Any] = []
    calls = itertools.count()

    def on_event(frame: types.FrameType, event: str, result: object) -> None:
        code = frame.f_code
        ends = event == "return" and code.co_firstlineno == site.span[0]
        if ends and codebase.source_path(code.co_filename) == site.path and next(calls) < CALLS_WATCHED:
            for operand in site.operands:
                with contextlib.suppress(Exception):
                    found.extend(_literals(eval(operand, frame.f_globals, dict(frame.f_locals))))

    sys.setprofile(on_event)
    try:
        yield found
    finally:
        sys.setprofile(None)


def _literals(value: Any) -> list[Any]:
    if isinstance(value, re.Pattern) and isinstance(value.pattern, str):
        return ["(?x)" * bool(value.flags & re.VERBOSE) + value.pattern]
    if isinstance(value, enum.Enum) and isinstance(value, int | str):
        value = value.value
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    members = itertools.islice(value, MEMBERS) if isinstance(value, list | tuple | dict) else [value]
    return [
        member
        for member in members
        if type(member) in (str, bytes) or (type(member) in (int, float) and abs(member) < LARGEST)
    ]
