"""The search's use of Hypothesis: strings that match a pattern, and combinations of changes to a program."""

import contextlib
import string
from collections.abc import Callable, Sequence
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import HypothesisException

from oracle_audit.explain.program import Program
from oracle_audit.explain.splice import Slot, Splice, spliced

_READABLE = string.ascii_lowercase + string.digits + string.ascii_uppercase + " _-.,:/+%"


class Enough(BaseException):
    """Hypothesis would take an `Exception` for a result."""


def prepare(scratch: str) -> None:
    """Loads Hypothesis's tables at no mutant's cost, while the run's cache of them can be written."""
    matches(r"\d")
    set_hypothesis_home_dir(scratch)


def _settings(examples: int) -> settings:
    return settings(
        max_examples=examples,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=True,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )


def matches(pattern: str) -> tuple[str, ...]:
    """A few short strings that a regular expression matches; none if it is not one."""
    found: set[str] = set()
    alphabet = _READABLE + "".join(sorted(set(pattern) - set(_READABLE)))
    if pattern.startswith("(?i)"):
        pattern, alphabet = pattern.removeprefix("(?i)"), string.ascii_lowercase + "_"

    @_settings(12)
    @given(st.from_regex(pattern, fullmatch=True, alphabet=alphabet))
    def collect(text: str) -> None:
        found.add(text.rstrip("\n"))

    with contextlib.suppress(Exception):
        collect()
    return tuple(sorted((text for text in found if len(text) < 30), key=lambda text: (len(text), text))[:6])


def _values(slot: Slot, texts: Sequence[str], numbers: Sequence[Any]) -> st.SearchStrategy[Any]:
    pieces = st.sampled_from(
        [*texts, *_READABLE[:3], *"01AX _-.\N{LATIN SMALL LETTER E WITH ACUTE}"]
    ) | st.sampled_from(_READABLE)
    if slot.hint in (str, bytes):
        start = slot.value.decode("latin-1") if isinstance(slot.value, bytes) else slot.value or ""
        places = st.integers(0, len(start))
        words = st.lists(pieces, max_size=5).map("".join)
        edited = st.builds(
            lambda at, cut, new: start[:at] + new + start[at + cut :], places, st.integers(0, 3), words
        )
        return (words | edited).map(
            lambda text: text if slot.hint is str else text.encode("latin-1", "ignore")
        )
    if slot.hint is int:
        return (
            st.integers(-3, 12) | st.integers(-200, 1100) | st.sampled_from([0, *(int(n) for n in numbers)])
        )
    if slot.hint is float:
        return st.integers(-40, 400).map(lambda n: n / 4) | st.sampled_from([0.0, *map(float, numbers)])
    return st.from_type(slot.hint)


def _place(splice: Splice) -> object:
    """Two values for one keyword would not compile."""
    return splice.step, splice.start, splice.code.text.partition("=")[0]


def search(
    options: Sequence[tuple[Program, Sequence[Splice], Sequence[Slot]]],
    texts: Sequence[str],
    numbers: Sequence[Any],
    attempt: Callable[[Program], None],
) -> None:
    """Gives `attempt` programs with up to four changes each, until it raises `Enough`."""

    def variants(
        base: Program, splices: Sequence[Splice], slots: Sequence[Slot]
    ) -> st.SearchStrategy[Program]:
        changes = [st.sampled_from(part) for part in (splices[:25], splices) if part]
        changes += (
            [st.one_of([_values(slot, texts, numbers).map(slot.filled) for slot in slots])] if slots else []
        )
        return st.lists(st.one_of(changes), min_size=1, max_size=4, unique_by=_place).map(
            lambda chosen: spliced(base, chosen)
        )

    @_settings(5_000)
    @given(st.one_of([variants(*option) for option in options]))
    def explore(program: Program) -> None:
        attempt(program)

    with contextlib.suppress(Enough, HypothesisException):
        explore()
