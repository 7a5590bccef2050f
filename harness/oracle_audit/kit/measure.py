"""Measurements of a lane that passed, and controls that show it able to fail. They cost extra runs."""

import dataclasses
import gc
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from oracle_audit.kit import drawing, tokens
from oracle_audit.kit.facts import project_file
from oracle_audit.kit.journal import Fact
from oracle_audit.kit.reach import Reach
from oracle_audit.kit.reduction import reduce_failure
from oracle_audit.kit.trial import Observations, Run, attempt, pairs
from oracle_audit.kit.values import fields_of

if TYPE_CHECKING:
    from oracle_audit.kit.lane import Lane
    from oracle_audit.kit.oracle import Oracle

LARGER_BUDGET = 5


def measure(lane: Lane[Any]) -> Fact:
    grammar = lane.oracle.grammar
    pins = {name: grammar.can_generate(history) for name, history in grammar.pinned.items()}
    return {
        **watch(lane),
        "controls": {
            "corrupted": {name: rejects_corruption(lane, name) for name in lane.first_to_compare},
            "missing_state": misses_a_state(lane.reach),
            **failure_controls(lane),
        },
        "producible": pins if lane.name == "fixed" else None,
        "larger_budget": reached_by_larger_budget(lane) if lane.name == "seeded" else None,
    }


class Calls:
    """The functions that run while it records, each with its caller's file."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, str, str]] = set()

    @contextmanager
    def recording(self) -> Iterator[None]:
        # The profile hook, because coverage tools and the mutation engine hold the trace hook.
        before = sys.getprofile(), threading.getprofile()
        sys.setprofile(self._on_event)
        threading.setprofile(self._on_event)
        try:
            yield
        finally:
            sys.setprofile(before[0])
            threading.setprofile(before[1])

    def _on_event(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            code: CodeType = frame.f_code
            caller = frame.f_back.f_code.co_filename if frame.f_back else "<thread>"
            self._seen.add((caller, code.co_filename, code.co_qualname))

    def by_file(self) -> dict[str, list[str]]:
        names = defaultdict(set)
        for _, filename, name in self._seen:
            if path := project_file(filename):
                names[path].add(name)
        return {path: sorted(names[path]) for path in sorted(names)}

    def across_files(self) -> list[list[str]]:
        calls = {(project_file(caller), project_file(callee), name) for caller, callee, name in self._seen}
        return sorted(
            [caller, callee, name] for caller, callee, name in calls if caller and callee and caller != callee
        )


@contextmanager
def reads_of(kind: type, names: set[str]) -> Iterator[None]:
    """Collect the attributes that are read from instances of a dataclass."""
    own = vars(kind).get("__getattribute__")
    inherited: Any = kind.__getattribute__

    def read(instance: Any, name: str) -> Any:
        names.add(name)
        return inherited(instance, name)

    kind.__getattribute__ = read  # type: ignore[assignment,method-assign]
    try:
        yield
    finally:
        if own is None:
            del kind.__getattribute__
        else:
            kind.__getattribute__ = own  # type: ignore[method-assign]


def watch(lane: Lane[Any]) -> Fact:
    """Run the lane's histories again, and see what the model and the driver do."""
    oracle = lane.oracle
    model_calls, driver_calls = Calls(), Calls()
    read: set[str] = set()
    sample = lane.cases[0].history
    is_watchable = dataclasses.is_dataclass(sample)

    def model(history: Any) -> Observations:
        with model_calls.recording():
            return list(pairs(oracle, "model", oracle.model(history)))

    def driver(history: Any, run: Run) -> Iterator[tuple[str, object]]:
        # Recording pauses at each yield, where the model's own predicates run.
        steps = observations(oracle, history, run)
        while True:
            with reads_of(type(sample), read) if is_watchable else nullcontext(), driver_calls.recording():
                step = next(steps, None)
            if step is None:
                return
            yield step

    watched = dataclasses.replace(oracle, model=model, driver=driver)
    before = resources()
    for case in lane.cases:
        attempt(watched, case.history)
    leaks = {name: max(0, count - before[name]) for name, count in resources().items()}
    unread = [name for name in fields_of(sample) if name not in read and "__dict__" not in read]
    return {
        "model_code": model_calls.by_file(),
        "driver_code": driver_calls.by_file(),
        "driver_calls": driver_calls.across_files(),
        "unread_fields": unread if is_watchable else None,
        "leaks": leaks,
    }


def resources() -> dict[str, int]:
    gc.collect()
    return {"threads": threading.active_count(), "files": len(os.listdir("/dev/fd"))}


def observations(oracle: Oracle[Any], history: Any, run: Run) -> Generator[tuple[str, object]]:
    given = oracle.driver(history, run)
    with closing(given) if isinstance(given, Generator) else nullcontext():
        yield from pairs(oracle, "driver", given)


class Corrupted:
    """An observation that no sound prediction accepts."""


def corrupting(
    oracle: Oracle[Any], checkpoint: str, cleanup: Callable[[], None] | None = None
) -> Oracle[Any]:
    def driver(history: Any, run: Run) -> Iterable[tuple[str, object]]:
        if cleanup:
            run.cleanup(cleanup)
        with closing(observations(oracle, history, run)) as steps:
            for name, observed in steps:
                yield name, Corrupted() if name == checkpoint else observed

    return dataclasses.replace(oracle, driver=driver)


def rejects_corruption(lane: Lane[Any], checkpoint: str) -> bool:
    return attempt(corrupting(lane.oracle, checkpoint), lane.first_to_compare[checkpoint]).error is not None


def misses_a_state(reach: Reach) -> bool | None:
    state = next((state for state, minimum in reach.minimums.items() if minimum), None)
    if state is None:
        return None
    without = Reach(reach.minimums, reach.hits.copy())
    del without.hits[state]
    shortfall = without.shortfall()
    return shortfall is not None and shortfall.missing == [state]


def failure_controls(lane: Lane[Any]) -> Fact:
    """Cause a failure, and see that cleanup, replay and shrinking each keep it."""
    checkpoint, history = next(iter(lane.first_to_compare.items()))
    corrupted = corrupting(lane.oracle, checkpoint)
    failure = attempt(corrupted, history)
    if failure.error is None:
        return {"cleanup": None, "replay": None, "shrink": None}

    injected = RuntimeError("injected")

    def fail_in_cleanup() -> None:
        raise injected

    messy = attempt(corrupting(lane.oracle, checkpoint, fail_in_cleanup), history)
    replay = shrink = None
    if token := tokens.write(lane.address, history):
        (replayed,) = tokens.read(token, lane.address, lane.oracle.grammar.history)
        replay = attempt(corrupted, replayed).identity == failure.identity
    if lane.name != "fixed":
        _, reduced = reduce_failure(corrupted, lane.seed, lane.budget, history, failure)
        shrink = reduced.identity == failure.identity
    cleanup = messy.identity == failure.identity and injected in messy.cleanup_errors
    return {"cleanup": cleanup, "replay": replay, "shrink": shrink}


def reached_by_larger_budget(lane: Lane[Any]) -> list[str]:
    missed = [state for state in lane.reach.minimums if not lane.reach.count(state)]
    reached: set[str] = set()
    if missed:
        for history in drawing.draw(lane.oracle.grammar.histories(), lane.seed, lane.budget * LARGER_BUDGET):
            reached |= lane.states_of(history, attempt(lane.oracle, history))
    return [str(state) for state in missed if state in reached]
