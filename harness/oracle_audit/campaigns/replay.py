"""One mutant, run again in a fresh interpreter."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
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


def narrowed(root: Path, selection: Sequence[str], test: str) -> list[str]:
    """pytest's arguments, with one test in place of their paths. What follows an option may be its value."""
    kept = (
        argument
        for before, argument in pairwise(["", *selection])
        if (before.startswith("-") and "=" not in before)
        or not os.path.exists(root / argument.partition("::")[0])
    )
    return [*kept, test]


def replay(engine: Engine, mutant: Mutant, pytest_args: Sequence[str], token: str) -> Replayed:
    """With the kit's token, only that history runs."""
    verdict, output = engine.replay(mutant, pytest_args, {"AUDIT_REPLAY": token})
    for result in verdict.results:
        if result.test == verdict.killed_by:
            failures = (failure for lane in lanes_in(result.test, result.facts) for failure in lane.failures)
            death = Death(result, next(failures, {}))
            return Replayed(verdict.outcome, death.checkpoint, death.history, death.message, output)
    return Replayed(verdict.outcome, "", "", verdict.reason, output)
