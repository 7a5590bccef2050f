"""Write an oracle for your own code, and run it with plain pytest. See docs/kit.md."""

from oracle_audit.kit.errors import Mismatch, OracleError, Shortfall
from oracle_audit.kit.grammar import Grammar
from oracle_audit.kit.lane import LANES
from oracle_audit.kit.oracle import Oracle
from oracle_audit.kit.reach import AtLeast
from oracle_audit.kit.trial import Observations, Run, Where

__all__ = [
    "LANES",
    "AtLeast",
    "Grammar",
    "Mismatch",
    "Observations",
    "Oracle",
    "OracleError",
    "Run",
    "Shortfall",
    "Where",
]
