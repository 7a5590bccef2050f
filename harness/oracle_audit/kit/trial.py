"""One history, put through the model and the driver."""

import copy
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pytest

from oracle_audit.kit.errors import Mismatch, OracleError, Rejection

if TYPE_CHECKING:
    from oracle_audit.kit.oracle import Oracle


type Observations = Mapping[str, object] | Iterable[tuple[str, object]]
"""What a model or a driver gives: values by checkpoint, as a dict or as yielded pairs."""

FAILURES = (Exception, pytest.fail.Exception, SystemExit)
# pytest leaves this module out of tracebacks, which are about the subject and the oracle.
__tracebackhide__ = True


class Where:
    """A prediction that any value meets for which `holds` is true. It may be nested in another."""

    def __init__(self, description: str, holds: Callable[[Any], object]) -> None:
        self._description = description
        self._holds = holds

    def __eq__(self, observed: object) -> bool:
        return bool(self._holds(observed))

    def __repr__(self) -> str:
        return f"<{self._description}>"


NOTHING = Where("nothing", lambda _: False)


class Run:
    """The driver's handle on the history in progress."""

    def __init__(self) -> None:
        self._reached: set[str] = set()
        self._cleanups: list[Callable[[], object]] = []

    def reach(self, *states: str) -> None:
        """Say that this history reached these states. It counts once for each."""
        self._reached.update(states)

    def cleanup(self, action: Callable[[], object]) -> None:
        """Call `action` when the history ends, last registered first. Its error hides no other failure."""
        self._cleanups.append(action)

    def enter[T](self, manager: AbstractContextManager[T]) -> T:
        """Enter a context manager, and leave it as a cleanup."""
        entered = manager.__enter__()
        self.cleanup(lambda: manager.__exit__(None, None, None))
        return entered


@dataclass
class Trial:
    reached: set[str]
    comparisons: Counter[str] = field(default_factory=Counter)
    error: BaseException | None = None
    """The first failure."""
    cleanup_errors: list[BaseException] = field(default_factory=list)

    @property
    def identity(self) -> dict[str, str | None] | None:
        """What two failures share if they are the same one."""
        return None if self.error is None else identity_of(self.error)


def identity_of(error: BaseException) -> dict[str, str | None]:
    checkpoint = error.checkpoint if isinstance(error, Rejection) else None
    return {"checkpoint": checkpoint, "error": type(error).__name__}


def attempt[T](oracle: Oracle[T], history: T) -> Trial:
    run = Run()
    trial = Trial(run._reached)
    try:
        compare(oracle, history, run, trial.comparisons)
    except FAILURES as error:
        trial.error = error
    finally:
        while run._cleanups:
            try:
                run._cleanups.pop()()
            except FAILURES as error:
                trial.cleanup_errors.append(error)
    if trial.error is None and trial.cleanup_errors:
        trial.error = trial.cleanup_errors[0]
    return trial


def compare[T](oracle: Oracle[T], history: T, run: Run, comparisons: Counter[str]) -> None:
    expected = predictions(oracle, history)
    observations = oracle.driver(own_copy(history), run)
    try:
        for checkpoint, observed in pairs(oracle, "driver", observations):
            comparisons[checkpoint] += 1
            prediction = expected[checkpoint].popleft() if expected[checkpoint] else NOTHING
            if prediction is NOTHING or not prediction == observed:
                raise Mismatch(checkpoint, observed, prediction)
    finally:
        if isinstance(observations, Generator):
            # A driver stopped midway has `finally` blocks to run. They are the first cleanup.
            run.cleanup(observations.close)
    for checkpoint, unobserved in expected.items():
        if unobserved:
            raise Mismatch(checkpoint, NOTHING, unobserved[0])


def predictions[T](oracle: Oracle[T], history: T) -> defaultdict[str, deque[object]]:
    expected: defaultdict[str, deque[object]] = defaultdict(deque)
    for checkpoint, prediction in pairs(oracle, "model", oracle.model(own_copy(history))):
        expected[checkpoint].append(prediction)
    return expected


def pairs(oracle: Oracle[Any], part: str, observations: Observations) -> Iterator[tuple[str, object]]:
    entries = observations.items() if isinstance(observations, Mapping) else observations
    for entry in entries if isinstance(entries, Iterable) else [entries]:
        if not (isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], str)):
            raise OracleError(
                f"The {part} of {oracle.name} gave {entry!r}. "
                "Return {checkpoint: value}, or yield checkpoint, value."
            )
        if entry[0] not in oracle.checkpoints:
            raise OracleError(
                f"The {part} of {oracle.name} names the checkpoint {entry[0]!r}, which is not declared. "
                f"Use one of {list(oracle.checkpoints)}, or add it to `checkpoints`."
            )
        yield entry


def own_copy[T](history: T) -> T:
    """Neither the model nor the driver may change what the other gets, or what a failure reports."""
    try:
        hash(history)
    except TypeError:
        return copy.deepcopy(history)
    return history
