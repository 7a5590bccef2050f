"""From results to an exit code."""

import math

from oracle_audit.errors import Exit
from oracle_audit.evidence.results import Results, Tally

_Z_95 = 1.96


def gate(results: Results, fail_under: float | None) -> Exit:
    if not results.complete:
        return Exit.INCOMPLETE
    if any(entry.campaign and not entry.holds for entry in results.entries):
        return Exit.GATE_FAILED
    hunt = Tally.of(entry for entry in results.entries if not entry.campaign)
    if fail_under is None:
        return Exit.GATE_FAILED if hunt.gaps else Exit.OK
    return Exit.GATE_FAILED if hunt.score is not None and hunt.score < fail_under else Exit.OK


def interval(results: Results) -> tuple[float, float] | None:
    """Wilson's 95% interval, in percent, for the score of the mutants that a sample was drawn from."""
    tally, drawn = results.tally, len(results.entries)
    if not results.population or not tally.scored or drawn >= results.population:
        return None
    # Drawing without replacement: the more of the population is seen, the less is in doubt.
    spread = _Z_95**2 / tally.scored * (results.population - drawn) / (results.population - 1)
    share = tally.detected / tally.scored
    centre = (share + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return max(0.0, 100 * (centre - margin)), min(100.0, 100 * (centre + margin))
