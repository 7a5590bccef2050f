from dataclasses import replace

from oracle_audit.engine.verdict import Outcome
from tests.cli.conftest import entry


def named(name, outcome=Outcome.SURVIVED, **fields):
    """The entry of a campaign's mutant."""
    generated = entry(name, outcome, **fields)
    return replace(generated, mutant=replace(generated.mutant, operator="named"))
