"""A small oracle, and helpers that run its variants."""

import json
from dataclasses import dataclass, replace

import pytest
from hypothesis import strategies as st

from oracle_audit.kit import Grammar, Oracle, journal


@dataclass(frozen=True)
class Order:
    tier: str
    express: bool
    amount: int = 10


def grammar(**changes):
    arguments = {
        "axes": {"tier": ["basic", "gold"], "express": [False, True]},
        "drawn": {"amount": st.integers(0, 5000)},
        "pinned": {"large": Order("gold", False, 4000)},
        "near_misses": [Order("tin", False)],
    }
    return Grammar[Order](Order, "Orders.", **arguments | changes)


def model(order):
    """The amount."""
    return {"price": order.amount}


def driver(order, run):
    """Also the amount."""
    run.reach(order.tier, "express" if order.express else "slow")
    yield "price", order.amount


def wrong_from(threshold):
    return lambda order, run: {"price": order.amount + (order.amount >= threshold)}


ORACLE = Oracle(
    "shop",
    contract="The price is the amount.",
    grammar=grammar(),
    model=model,
    driver=driver,
    checkpoints={"price": "The price."},
    budget=20,
    seed=7,
)


def facts():
    """The first fact of each kind, as a reader of JSON would get it."""
    drained = json.loads(json.dumps(journal.drain(), allow_nan=False))
    assert drained[0]["kind"] == "lane"
    return {fact["kind"]: fact for fact in reversed(drained)}


def passing(lane="fixed", **changes):
    replace(ORACLE, **changes).run(lane)
    return facts()


def failing(expected_error, lane="fixed", **changes):
    with pytest.raises(expected_error) as caught:
        replace(ORACLE, **changes).run(lane)
    return caught.value, facts()
