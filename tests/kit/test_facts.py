"""The journal's facts in full, since records are judged from them."""

import functools
import os
from dataclasses import replace

import hypothesis
import pytest
from hypothesis import strategies as st

from oracle_audit.kit import AtLeast, Grammar, Mismatch, Shortfall, drawing, facts, journal, tokens
from tests.kit.shop import ORACLE, Order, driver, failing, grammar, passing, wrong_from


def test_the_facts_of_a_fixed_lane_that_passes(snapshot, monkeypatch):
    monkeypatch.setenv("AUDIT_MEASURE", "1")
    narrow = grammar(exclude={"no express for basic": lambda order: order.express and order.tier == "basic"})
    reach = narrow.cells() | {"gold": AtLeast(fixed=2), "tin": AtLeast(generated=1)}
    pair = {"amount": (Order("gold", True, 1), Order("gold", True, 2))}
    checkpoints = {"price": "The price.", "tax": "Never compared."}
    found = passing(grammar=narrow, reach=reach, distinguishes=pair, checkpoints=checkpoints)
    assert found["lane"]["parts"]["grammar"].pop("line") == grammar.__code__.co_firstlineno + 7
    for part in ("contract", "model", "driver", "check"):
        assert found["lane"]["parts"][part].pop("line") > 0
    assert found["lane"]["parts"]["model"]["file"] == "tests/kit/shop.py"
    for kind in ("lane", "tally", "measured"):
        snapshot(found[kind])


def test_a_generated_lane_declares_its_seed_and_budget():
    found = passing("seeded", grammar=Grammar(dict, drawn={"a": st.just(1)}), **CONSTANT)
    assert found["lane"].items() >= {"seed": 7, "budget": 20, "fields": ["a"], "drawn": ["a"]}.items()
    assert (found["tally"]["digest"], found["tally"]["grammar"]) == (None, None)


CONSTANT = {"model": lambda _: {"price": 1}, "driver": lambda *_: {"price": 1}}


def crashing(order, run):
    run.cleanup(lambda: {}["key"])
    raise ValueError(f"{object()} broke\nat length")


def asserting(order, run):
    pytest.fail("Not so.")


def only_cleanup_fails(order, run):
    run.cleanup(lambda: {}["key"])
    return driver(order, run)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        (Mismatch, {"driver": wrong_from(0)}),
        (ValueError, {"driver": crashing}),
        (pytest.fail.Exception, {"driver": asserting}),
        (KeyError, {"driver": only_cleanup_fails}),
        (Shortfall, {"reach": {"tin": 2, "gold": 1, "unwanted": 0}}),
    ],
    ids=["mismatch", "crash", "assertion", "cleanup", "shortfall"],
)
def test_the_fact_and_the_notes_of_a_failure(snapshot, kind, changes):
    error, found = failing(kind, **changes)
    token = found["failure"].pop("token")
    snapshot(found["failure"])
    snapshot([note.replace(token, "TOKEN") for note in getattr(error, "__notes__", ())])
    assert found["tally"]["passed"] is False


def test_a_drawn_failure_gives_its_seed_and_is_reduced_unless_that_is_off(monkeypatch):
    error, found = failing(Mismatch, "seeded", driver=wrong_from(100))
    assert error.__notes__[:2] == [
        "history: Order(tier='basic', express=False, amount=100)",
        "seed: 7 (AUDIT_SEED=7 repeats it in the seeded lane)",
    ]
    assert (found["failure"]["origin"], found["failure"]["shrink"]["same"]) == ("generated", True)
    original = found["failure"]["shrink"]["original"]
    monkeypatch.delenv("AUDIT_SHRINK")
    monkeypatch.setattr(drawing, "shrinking_is_allowed", lambda: False)
    failure = failing(Mismatch, "seeded", driver=wrong_from(100))[1]["failure"]
    assert (failure["shrink"], failure["history"]) == (None, original)


def test_a_failure_while_topping_up_names_the_seed_that_repeats_it(monkeypatch):
    monkeypatch.setattr(os, "urandom", lambda size: (100).to_bytes(size))
    prices = iter([0, 0])
    late = {"driver": lambda order, _: {"price": order.amount + next(prices, 1)}, "reach": {"tin": 1}}
    error, found = failing(Mismatch, "seedless", budget=1, **late)
    assert (found["lane"]["seed"], found["failure"]["origin"]) == (100, "generated")
    assert found["failure"]["shrink"]["same"]
    assert error.__notes__[1].startswith("seed: 102 ")
    assert failing(Shortfall, "seedless", budget=1, reach={"tin": 1})[1]["tally"]["cases"]["top-up"] == 20
    assert passing("seedless", budget=1)["tally"]["cases"]["top-up"] == 0


def test_only_a_fixed_lane_keeps_going_and_not_for_ever(monkeypatch):
    def failures(lane):
        wide = Grammar(Order, axes={"tier": range(101), "express": [False, True]})
        with pytest.raises(Mismatch):
            replace(ORACLE, grammar=wide, driver=wrong_from(0)).run(lane)
        return sum(fact["kind"] == "failure" for fact in journal.drain())

    monkeypatch.setenv("AUDIT_SHRINK", "0")
    assert failures("fixed") == 1
    monkeypatch.setenv("AUDIT_KEEP_GOING", " 1 ")
    assert (failures("fixed"), failures("seeded")) == (200, 1)


def test_a_replay_says_so_and_is_not_measured(monkeypatch):
    token = tokens.write(tokens.Address("shop", "driver", "fixed"), Order("gold", True))
    monkeypatch.setenv("AUDIT_REPLAY", token)
    monkeypatch.setenv("AUDIT_MEASURE", "1")
    found = passing()
    assert (found["lane"]["replay"], list(found)) == (True, ["tally", "lane"])
    with pytest.raises(pytest.skip.Exception, match=r"^AUDIT_REPLAY holds another lane's token$"):
        ORACLE.run("seeded")


def test_values_are_summed_up_by_range_or_by_length(snapshot):
    histories = [
        {"n": n / 2, "text": "ab"[: n % 3], "steps": [0] * (n % 4 + 1), "on": True} for n in range(22)
    ]
    snapshot(facts.values_seen(histories))


def test_a_long_shortfall_is_cut():
    def lines(states):
        return str(failing(Shortfall, reach={f"s{n}": 1 for n in range(states)})[0]).splitlines()

    assert lines(40)[-1] == "  s39: reached 0, minimum 1"
    assert lines(42)[-2:] == ["  s39: reached 0, minimum 1", "  and 2 more"]


class Callable:
    """An object as a part."""

    def __call__(self, order):
        return {}


def test_a_part_is_traced_to_its_own_code():
    wrapper = functools.wraps(driver)(lambda *arguments: driver(*arguments))
    here = {"file": "tests/kit/test_facts.py", "line": Callable.__call__.__code__.co_firstlineno}
    assert facts.function_part(Callable()) == {"name": "Callable", "doc": "An object as a part.", **here}
    there = {"file": "tests/kit/shop.py", "line": driver.__code__.co_firstlineno}
    traced = facts.function_part(functools.partial(functools.partial(wrapper)))
    assert traced == {"name": "driver", "doc": "Also the amount.", **there}
    assert facts.function_part(len).items() >= {"name": "len", "file": None, "line": None}.items()
    foreign = ["<string>", "/elsewhere/a.py", "env/site-packages/a.py", facts.__file__, hypothesis.__file__]
    assert [facts.project_file(name) for name in foreign] == [None] * 5


def test_lanes_make_one_test_with_an_item_for_each():
    for names, expected in [((), ("fixed", "seeded", "seedless")), (("seeded",), ("seeded",))]:
        (mark,) = ORACLE.lanes(*names).pytestmark
        assert mark.args == ("lane", expected)
    ORACLE.lanes()("fixed")
    assert journal.drain()[0]["lane"] == "fixed"
    assert repr(ORACLE) == "<Oracle shop>"


def test_one_history_can_be_checked_alone():
    ORACLE.check(Order("gold", True))
    with pytest.raises(ValueError, match="broke") as raised:
        replace(ORACLE, driver=crashing).check(Order("gold", True))
    assert raised.value.__notes__ == [
        "history: Order(tier='gold', express=True, amount=10)",
        "cleanup also failed: KeyError: 'key'",
    ]
    assert journal.drain() == []
