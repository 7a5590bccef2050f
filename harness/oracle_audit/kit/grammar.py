"""Which histories can occur."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

from hypothesis import strategies as st

from oracle_audit.kit import drawing
from oracle_audit.kit.errors import OracleError
from oracle_audit.kit.reach import AtLeast, Cell
from oracle_audit.kit.values import fields_of, plain


class Case[H](NamedTuple):
    history: H
    origin: str
    name: str | None = None


class Grammar[H]:
    """The histories of an oracle: instances of `history`, usually a frozen dataclass of inputs.

    `axes` gives the values of finite fields. The fixed lane runs each combination (a cell), with
    defaults for the other fields, and then the `pinned` cases. The generated lanes run any cell with
    the `drawn` fields, or else whole histories from `strategy`. No lane runs a history for which
    one of `exclude` holds. `near_misses` are histories that the grammar must refuse.
    """

    def __init__(
        self,
        history: Callable[..., H],
        doc: str = "",
        *,
        axes: Mapping[str, Iterable[Any]] | None = None,
        drawn: Mapping[str, st.SearchStrategy[Any]] | None = None,
        strategy: st.SearchStrategy[H] | None = None,
        exclude: Mapping[str, Callable[[H], object]] | None = None,
        pinned: Mapping[str, H] | None = None,
        near_misses: Iterable[H] = (),
    ) -> None:
        self.history = history
        self.doc = doc
        self.axes = {name: axis_values(name, values) for name, values in (axes or {}).items()}
        self.drawn = dict(drawn or {})
        self.strategy = strategy
        self.exclude = dict(exclude or {})
        self.pinned = named(pinned or {}, "pinned", "{'what it shows': history}")
        self.near_misses = tuple(near_misses)
        self.declared_at = declaring_line()
        self._check_generator()

    def _check_generator(self) -> None:
        if self.drawn and self.strategy is not None:
            raise OracleError("Give a grammar `drawn` (for fields) or `strategy` (for histories), not both.")
        for name, strategy in self.drawn.items():
            if name in self.axes:
                raise OracleError(f"{name!r} is both an axis and drawn. Keep it in one of the two.")
            if not isinstance(strategy, st.SearchStrategy):
                raise OracleError(
                    f"drawn[{name!r}] is {strategy!r}, not a Hypothesis strategy. Finite values go in `axes`."
                )
        if not (self.generates or self.pinned):
            raise OracleError(
                "The grammar has no histories. Give it `axes`, `drawn`, `strategy` or `pinned`."
            )

    @property
    def generates(self) -> bool:
        return bool(self.axes or self.drawn) or self.strategy is not None

    def cells(self) -> dict[str, int | AtLeast]:
        """Reach that asks the fixed lane for every cell that is not excluded."""
        return {self.cell_of(history): AtLeast(fixed=1) for history in self.enumerated()}

    def cell_of(self, history: H) -> Cell:
        return Cell(", ".join(f"{name}={plain(field(history, name))}" for name in self.axes))

    def refusal(self, history: H) -> str | None:
        """Why this is no history of the grammar, or None if it is one."""
        for name, values in self.axes.items():
            value = field(history, name)
            # The type counts too, since 0 == False.
            if not any(type(value) is type(other) and (value is other or value == other) for other in values):
                return f"{name}={value!r} is not on its axis"
        return self._exclusion(history)

    def _exclusion(self, history: H) -> str | None:
        return next((why for why, holds in self.exclude.items() if holds(history)), None)

    def enumerated(self) -> Iterator[H]:
        for values in itertools.product(*self.axes.values()) if self.axes else ():
            cell = dict(zip(self.axes, values, strict=True))
            try:
                history = self.history(**cell)
            except TypeError as error:
                raise OracleError(
                    f"Cannot build the cell {cell}: {error}. "
                    "Name each axis after a field, and give the other fields defaults."
                ) from error
            if self._exclusion(history) is None:
                yield history

    def fixed_cases(self) -> Iterator[Case[H]]:
        for history in self.enumerated():
            yield Case(history, "enumerated", str(self.cell_of(history)))
        for name, history in self.pinned.items():
            yield Case(history, "pinned", name)

    def histories(self) -> st.SearchStrategy[H]:
        """What the generated lanes draw from."""
        if not self.generates:
            raise OracleError("The grammar has only pinned cases. Run it with lanes('fixed').")
        if self.strategy is None:
            strategy = st.fixed_dictionaries(self._field_strategies()).map(self._build)
        else:
            strategy = self.strategy
        return strategy.filter(self._is_allowed) if self.exclude else strategy

    def can_generate(self, history: H) -> bool | None:
        """Whether the generated lanes could draw this history. None if that cannot be told."""
        if self.strategy is not None:
            return drawing.can_draw(self.strategy, history)
        if not self.generates:
            return None
        strategies = self._field_strategies()
        fields = {name: field(history, name) for name in strategies}
        answers = {drawing.can_draw(strategies[name], value) for name, value in fields.items()}
        if False in answers or fields_of(self._build(fields)) != fields_of(history):
            return False
        return None if None in answers else True

    def _field_strategies(self) -> dict[str, st.SearchStrategy[Any]]:
        return {name: st.sampled_from(values) for name, values in self.axes.items()} | self.drawn

    def _build(self, fields: dict[str, Any]) -> H:
        return self.history(**fields)

    def _is_allowed(self, history: H) -> bool:
        return self._exclusion(history) is None


def declaring_line() -> tuple[str, int]:
    """Where the constructor that calls this was called."""
    caller = sys._getframe(2)
    if caller.f_globals.get("__name__") == "typing":  # As in Grammar[Order](...).
        caller = sys._getframe(3)
    return caller.f_code.co_filename, caller.f_lineno


def field(history: Any, name: str) -> Any:
    return history[name] if isinstance(history, Mapping) else getattr(history, name)


def named[H](entries: Mapping[str, H], argument: str, shape: str) -> dict[str, H]:
    if not isinstance(entries, Mapping):
        raise OracleError(f"`{argument}` is a {type(entries).__name__}. Write it as {shape}.")
    return dict(entries)


def axis_values(name: str, values: Iterable[Any]) -> tuple[Any, ...]:
    if isinstance(values, st.SearchStrategy):
        raise OracleError(f"Axis {name!r} is a strategy. List its values, or move it to `drawn`.")
    # A set has another order in each process, and the order decides what a seed draws.
    is_unordered = isinstance(values, Set) and not isinstance(values, type({}.keys()))
    if is_unordered or isinstance(values, str | bytes):
        raise OracleError(f"Axis {name!r} is a {type(values).__name__}. Give its values in a list.")
    listed = tuple(values)
    if not listed:
        raise OracleError(f"Axis {name!r} has no values, so the grammar has no cells. Give it at least one.")
    return listed
