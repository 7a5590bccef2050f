"""Drawing and shrinking with Hypothesis. All use of its private API by the kit is here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.errors import Flaky, Unsatisfiable
from hypothesis.internal.cache import LRUCache
from hypothesis.internal.conjecture import providers
from hypothesis.internal.conjecture.choice import Hole, Impossible
from hypothesis.internal.constants_ast import Constants

from oracle_audit.kit.errors import OracleError

_NO_CONSTANTS = Constants()
_PERMITTED_CONSTANTS: LRUCache[Any, Any] = LRUCache(1024)


class _Drawing(hypothesis.settings):
    """Phases as a class attribute, which holds even where a test runner has patched `settings`."""

    phases: Any = (Phase.generate,)


class _Shrinking(hypothesis.settings):
    phases: Any = (Phase.generate, Phase.shrink)


class _Found(Exception):
    pass


def draw[T](strategy: st.SearchStrategy[T], seed: int, budget: int) -> list[T]:
    """`budget` values, or all there are. The same arguments always give the same values."""
    values: list[T] = []
    try:
        _search(_Drawing, strategy, seed, budget, values.append)
    except Unsatisfiable:
        raise OracleError(
            "No history could be drawn: the grammar's exclusions or filters refuse them all. Loosen them."
        ) from None
    return values


def shrink[T](strategy: st.SearchStrategy[T], seed: int, budget: int, fails: Callable[[T], bool]) -> list[T]:
    """Draw as `draw` did, and reduce the first failure. Gives each failing value, the simplest last."""
    failing: list[T] = []

    def visit(value: T) -> None:
        if fails(value):
            failing.append(value)
            raise _Found

    with suppress(_Found, Flaky):
        _search(_Shrinking, strategy, seed, budget, visit)
    return failing


def shrinking_is_allowed() -> bool:
    """False where the runner has taken the phase from every test, as a mutation run does."""
    return Phase.shrink in hypothesis.settings(phases=[Phase.generate, Phase.shrink]).phases


def can_draw(strategy: st.SearchStrategy[Any], value: object) -> bool | None:
    """None if Hypothesis cannot run the strategy backwards, as with `map` and `composite`."""
    choices = strategy._invert(value)
    if isinstance(choices, Impossible):
        return False
    return None if any(isinstance(choice, Hole) for choice in choices) else True


def _search[T](
    kind: type[hypothesis.settings],
    strategy: st.SearchStrategy[T],
    seed: int,
    budget: int,
    visit: Callable[[T], None],
) -> None:
    # Every setting is given, so that none comes from the profile in force.
    @kind(
        max_examples=budget,
        derandomize=False,
        database=None,
        verbosity=Verbosity.quiet,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        deadline=None,
        print_blob=False,
        backend="hypothesis",
        observability=False,
    )
    @hypothesis.seed(seed)
    @hypothesis.given(value=strategy)
    def search(value: T) -> None:
        visit(value)

    with _without_local_constants():
        search()


@contextmanager
def _without_local_constants() -> Iterator[None]:
    """Hypothesis mixes in literals from the source files loaded so far, which would defeat a seed."""
    saved = providers._get_local_constants, providers.CONSTANTS_CACHE
    providers._get_local_constants, providers.CONSTANTS_CACHE = lambda: _NO_CONSTANTS, _PERMITTED_CONSTANTS
    try:
        yield
    finally:
        providers._get_local_constants, providers.CONSTANTS_CACHE = saved
