"""A small subject, and a sound oracle for it that tests spoil in one way each."""

SUBJECT = """
LIMIT = 10


def fee(weight, express):
    base = 5 if weight <= LIMIT else 9
    return base * 2 if express else base
"""

SOUND = '''
"""Up to 10 kg costs 5, more costs 9, and express doubles it."""
from dataclasses import dataclass

from hypothesis import strategies as st

import fees
from oracle_audit.kit import Grammar, Oracle, Where


@dataclass(frozen=True)
class Parcel:
    weight: int
    express: bool
    copies: int = 1


def model(parcel):
    """The price list."""
    yield "quote", {1: 5, 10: 5, 11: 9}[parcel.weight] * (1 + parcel.express) * parcel.copies


def driver(parcel, run):
    """Asks for each copy's fee."""
    yield "quote", sum(fees.fee(parcel.weight, parcel.express) for _ in range(parcel.copies))


grammar = Grammar(
    Parcel,
    "Weights on both sides of the limit, with and without express.",
    axes={"weight": [1, 10, 11], "express": [False, True]},
    drawn={"copies": st.integers(1, 3)},
    pinned={"batch": Parcel(11, True, 3)},
    near_misses=[Parcel(0, False)],
)
oracle = Oracle(
    __name__,
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={"quote": "The total, once it is quoted."},
    reach=grammar.cells(),
    budget=3,
)
test_fee = oracle.lanes()
'''

MUTANT = """
[[mutant]]
name = "strict-limit"
file = "fees.py"
find = "weight <= LIMIT"
replace = "weight < LIMIT"
checkpoint = "quote"
witness = { weight = 10, express = true }
"""


def spoiled(*changes):
    text = SOUND
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text
