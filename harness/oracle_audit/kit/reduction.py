"""The simplest history that fails as a generated one did."""

from typing import TYPE_CHECKING

from oracle_audit.kit import drawing
from oracle_audit.kit.trial import Trial, attempt
from oracle_audit.kit.values import source

if TYPE_CHECKING:
    from oracle_audit.kit.oracle import Oracle


# A count and not a clock, so that the result is the same on any machine.
MOST_ATTEMPTS = 1000


def reduce_failure[H](
    oracle: Oracle[H], seed: int, budget: int, history: H, failure: Trial
) -> tuple[H, Trial]:
    """The reduced history and a fresh trial of it. A history that fails in another way is never taken."""
    original = source(history)
    known: dict[str, bool] = {}

    def fails(candidate: H) -> bool:
        key = source(candidate)
        if not known and key != original:
            return False  # It was drawn before the failure, and passed.
        if key not in known and len(known) < MOST_ATTEMPTS:
            known[key] = attempt(oracle, candidate).identity == failure.identity
        return known.get(key, False)

    *_, reduced = history, *drawing.shrink(oracle.grammar.histories(), seed, budget, fails)
    return reduced, attempt(oracle, reduced)
