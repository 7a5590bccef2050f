"""The journal's facts that every lane records. docs/kit.md lists their fields."""

import functools
import hashlib
import inspect
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from oracle_audit.kit.errors import Rejection, Shortfall
from oracle_audit.kit.grammar import Case
from oracle_audit.kit.journal import Fact
from oracle_audit.kit.reach import Cell
from oracle_audit.kit.trial import Trial, identity_of, predictions
from oracle_audit.kit.values import ADDRESS, fields_of, plain, source

if TYPE_CHECKING:
    from oracle_audit.kit.lane import Lane
    from oracle_audit.kit.oracle import Oracle

ORIGINS = ("enumerated", "pinned", "generated", "top-up", "replayed")
MOST_VALUES = 20
# Taken at import, before a test can change directory.
ROOT = Path(os.getcwd())
KIT = Path(__file__).resolve().parent


@functools.cache
def project_file(filename: str) -> str | None:
    """The path from the project's root. None for a library, the kit, or code with no file."""
    path = (ROOT / filename).resolve()
    if filename.startswith("<") or not path.is_relative_to(ROOT) or path.is_relative_to(KIT):
        return None
    relative = path.relative_to(ROOT)
    return None if "site-packages" in relative.parts else relative.as_posix()


def unwrapped(function: Callable[..., object]) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.unwrap(function) if inspect.isroutine(function) else function


def name_of(function: Callable[..., object]) -> str:
    inner = unwrapped(function)
    return str(getattr(inner, "__qualname__", type(inner).__qualname__))


def part(name: str, doc: str | None, filename: str, line: int | None) -> Fact:
    return {"name": name, "doc": inspect.cleandoc(doc or ""), "file": project_file(filename), "line": line}


def function_part(function: Callable[..., object]) -> Fact:
    inner = unwrapped(function)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    place = (code.co_filename, code.co_firstlineno) if code else ("<unknown>", None)
    return part(name_of(function), inner.__doc__, *place)


def declaration(lane: Lane[Any]) -> Fact:
    oracle, grammar = lane.oracle, lane.oracle.grammar
    is_fixed = lane.name == "fixed"
    check_prose = "\n".join(f"{name}: {prose}" for name, prose in oracle.checkpoints.items())
    return {
        "lane": lane.name,
        "oracle": oracle.name,
        "driver": lane.address.driver,
        "seed": None if is_fixed else lane.seed,
        "budget": None if is_fixed else lane.budget,
        "replay": bool(lane.replay),
        "parts": {
            "contract": part(oracle.name, oracle.contract, *oracle.declared_at),
            "grammar": part(name_of(grammar.history), grammar.doc, *grammar.declared_at),
            "model": function_part(oracle.model),
            "driver": function_part(oracle.driver),
            "check": part("checkpoints", check_prose * all(oracle.checkpoints.values()), *oracle.declared_at),
        },
        "checkpoints": plain(oracle.checkpoints),
        "fields": list(getattr(grammar.history, "__match_args__", ()) or [*grammar.axes, *grammar.drawn]),
        "axes": plain(grammar.axes),
        "drawn": list(grammar.drawn),
        "generates": grammar.generates,
    }


def grammar_controls(oracle: Oracle[Any]) -> tuple[Fact, list[str]]:
    """What the grammar makes of the oracle's own examples, and each way in which that is wrong."""
    grammar = oracle.grammar
    pins = [(name, history, grammar.refusal(history)) for name, history in grammar.pinned.items()]
    misses = [(history, grammar.refusal(history)) for history in grammar.near_misses]
    distinguishes = {
        name: plain(predictions(oracle, one)) != plain(predictions(oracle, other))
        for name, (one, other) in oracle.distinguishes.items()
    }
    cells = sum(1 for _ in grammar.enumerated())
    fact = {
        "cells": cells,
        "excluded_cells": math.prod(map(len, grammar.axes.values())) - cells if grammar.axes else 0,
        "pinned": [{"name": name, "history": plain(pin), "accepted": not why} for name, pin, why in pins],
        "near_misses": [{"history": plain(miss), "refused": bool(why), "why": why} for miss, why in misses],
        "exclusions": list(grammar.exclude),
        "distinguishes": distinguishes,
    }
    return fact, [
        *(f"the grammar refuses the pinned case {name!r}: {why}" for name, _, why in pins if why),
        *(f"the grammar accepts the near miss {source(miss)}" for miss, why in misses if not why),
        *(
            f"the model does not tell apart the histories of {n!r}"
            for n in distinguishes
            if not distinguishes[n]
        ),
    ]


def headline(error: BaseException) -> str:
    first_line = ADDRESS.sub("", str(error).partition("\n")[0])
    return first_line if isinstance(error, Rejection) else f"{type(error).__name__}: {first_line}"


def failure(error: BaseException) -> Fact:
    return {
        **identity_of(error),
        "assertion": isinstance(error, AssertionError | pytest.fail.Exception),
        "message": headline(error),
        "observed": error.observed if isinstance(error, Rejection) else None,
        "expected": error.expected if isinstance(error, Rejection) else None,
        "missing": list(map(str, error.missing)) if isinstance(error, Shortfall) else [],
        "cleanup_errors": [],
        **dict.fromkeys(("origin", "case", "index", "history", "source", "token", "shrink")),
    }


def failing_case(case: Case[Any], trial: Trial) -> Fact:
    return {
        "origin": "generated" if case.origin == "top-up" else case.origin,
        "case": case.name,
        "history": plain(case.history),
        "source": source(case.history),
        "cleanup_errors": [headline(error) for error in trial.cleanup_errors],
    }


def tally(lane: Lane[Any], passed: bool, with_digest: bool) -> Fact:
    reach = lane.reach
    origins = Counter(case.origin for case in lane.cases)
    histories = [case.history for case in lane.cases]
    return {
        "passed": passed,
        "cases": {origin: origins[origin] for origin in ORIGINS},
        "digest": hashlib.sha256(source(histories).encode()).hexdigest()[:16] if with_digest else None,
        "comparisons": {name: lane.comparisons[name] for name in lane.oracle.checkpoints},
        "reach": {
            str(state): {
                "minimum": minimum,
                "hits": reach.count(state),
                "by_origin": dict(reach.hits.get(state, {})),
                "cell": isinstance(state, Cell),
            }
            for state, minimum in reach.minimums.items()
        },
        "undeclared": {
            state: reach.count(state) for state in sorted(reach.hits) if state not in reach.minimums
        },
        "values": values_seen(histories),
        "grammar": lane.grammar_controls,
    }


def values_seen(histories: list[Any]) -> Fact:
    columns = defaultdict(list)
    for history in histories:
        for name, value in fields_of(history).items():
            columns[name].append(value)
    return {name: summary(values) for name, values in columns.items()}


def summary(values: list[Any]) -> Fact:
    distinct = {repr(value): value for value in values}.values()
    scalars = [plain(value) for value in distinct if isinstance(value, str) or not isinstance(value, Sized)]
    fact: Fact = {"distinct": len(distinct), "seen": scalars[:MOST_VALUES]}
    if numbers := [value for value in scalars if type(value) in (int, float)]:
        fact |= {"min": min(numbers), "max": max(numbers)}
    elif lengths := [len(value) for value in distinct if isinstance(value, list | tuple | dict | frozenset)]:
        fact |= {"min_length": min(lengths), "max_length": max(lengths)}
    return fact
