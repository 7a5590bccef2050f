"""One mutant, run again in a fresh interpreter."""

from collections.abc import Sequence
from typing import NamedTuple

from oracle_audit.campaigns.judgement import Death
from oracle_audit.campaigns.lanes import lanes_in
from oracle_audit.engine.engine import Engine
from oracle_audit.engine.verdict import Outcome
from oracle_audit.mutation.mutant import Mutant


class Replayed(NamedTuple):
    outcome: Outcome
    checkpoint: str
    history: str
    reason: str
    output: str


def replay(engine: Engine, mutant: Mutant, tests: Sequence[str], token: str) -> Replayed:
    """With the kit's token, only that history runs."""
    verdict, output = engine.replay(mutant, tests, {"AUDIT_REPLAY": token})
    for result in verdict.results:
        if result.test == verdict.killed_by:
            failures = (failure for lane in lanes_in(result.test, result.facts) for failure in lane.failures)
            death = Death(result, next(failures, {}))
            return Replayed(verdict.outcome, death.checkpoint, death.history, death.message, output)
    return Replayed(verdict.outcome, "", "", verdict.reason, output)
