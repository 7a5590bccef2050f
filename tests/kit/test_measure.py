"""Each measurement, on a sound oracle and on one that is built to fail it."""

import os
import sys
import threading
from dataclasses import replace
from functools import partial
from unittest.mock import ANY

import pytest
from hypothesis import strategies as st

from subjects.retry import RetryPolicy
from tests.kit.shop import ORACLE, Order, driver, grammar, passing

POLICY = "subjects/retry/policy.py"


@pytest.fixture(autouse=True)
def measuring(clean_slate, monkeypatch):
    monkeypatch.setenv("AUDIT_MEASURE", "1")


def test_nothing_is_measured_unless_asked(monkeypatch):
    monkeypatch.delenv("AUDIT_MEASURE")
    assert "measured" not in passing()


def test_a_sound_oracle_passes_every_control_and_leaves_no_hook_behind():
    measured = passing("seeded", reach={"gold": 1})["measured"]
    assert measured["controls"] == {
        "corrupted": {"price": True},
        "missing_state": True,
        "cleanup": True,
        "replay": True,
        "shrink": True,
    }
    assert measured["model_code"] == {"tests/kit/shop.py": ["model"]}
    assert (measured["unread_fields"], measured["leaks"]) == ([], {"threads": 0, "files": 0})
    assert sys.getprofile() is None
    assert "__getattribute__" not in vars(Order)


def test_the_five_parts_are_declared_with_their_prose():
    parts = passing(driver=partial(driver))["lane"]["parts"]
    assert {part["file"] for part in parts.values()} == {"tests/kit/shop.py"}
    assert [part["doc"] for part in parts.values()] == [
        "The price is the amount.",
        "Orders.",
        "The amount.",
        "Also the amount.",
        "price: The price.",
    ]
    bare = passing(contract=None, model=lambda order: {"price": order.amount}, checkpoints={"price": ""})
    assert [name for name, part in bare["lane"]["parts"].items() if not part["doc"]] == [
        "contract",
        "model",
        "check",
    ]


def test_subject_code_is_seen_in_the_part_that_ran_it():
    def borrowing_model(order):
        yield "price", RetryPolicy(jitter=None).delay_ms(0)

    def real_driver(order, run):
        yield "price", 1000 * RetryPolicy().should_retry(OSError(), 0)

    measured = passing(model=borrowing_model, driver=real_driver)["measured"]
    assert measured["model_code"][POLICY] == ["RetryPolicy.delay_ms"]
    assert "RetryPolicy.delay_ms" not in measured["driver_code"][POLICY]
    assert measured["driver_calls"] == [["tests/kit/test_measure.py", POLICY, "RetryPolicy.should_retry"]]


def test_a_prediction_that_accepts_anything_fails_the_corruption_control():
    controls = passing(model=lambda _: {"price": ANY})["measured"]["controls"]
    untried = dict.fromkeys(("missing_state", "cleanup", "replay", "shrink"))
    assert controls == {"corrupted": {"price": False}, **untried}


def test_a_field_that_only_the_model_reads_is_listed():
    measured = passing(driver=lambda order, _: {"price": order.amount})["measured"]
    assert measured["unread_fields"] == ["tier", "express"]


def test_leaked_threads_and_files_are_counted():
    done, files = threading.Event(), []

    def leaky(order, run):
        threading.Thread(target=done.wait).start()
        files.append(os.open(os.devnull, os.O_RDONLY))
        return driver(order, run)

    try:
        assert passing(driver=leaky, fixed_limit=2)["measured"]["leaks"] == {"threads": 2, "files": 2}
    finally:
        done.set()
        for file in files:
            os.close(file)


def test_pins_that_the_generator_cannot_draw_are_told_apart():
    pinned = {"in": Order("gold", True, 5000), "out": Order("gold", True, 5001)}

    def producible(**changes):
        return passing(grammar=grammar(pinned=pinned, **changes))["measured"]["producible"]

    assert producible() == {"in": True, "out": False}
    assert producible(drawn={}) == {"in": False, "out": False}
    assert producible(drawn={"amount": st.integers().map(abs)}) == {"in": None, "out": None}
    whole = st.builds(Order, st.just("gold"), st.booleans(), st.integers(0, 5000))
    assert producible(drawn={}, strategy=whole) == {"in": True, "out": False}


def test_states_that_only_a_larger_budget_reaches_are_listed():
    finite = replace(ORACLE, grammar=grammar(drawn={}), budget=1, reach={"basic": 1, "gold": 0, "tin": 0})
    assert passing("seeded", **vars(finite))["measured"]["larger_budget"] == ["gold"]
