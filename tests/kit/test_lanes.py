import pickle
import re
from dataclasses import replace

import pytest
from hypothesis import strategies as st

from oracle_audit.kit import AtLeast, Grammar, Mismatch, OracleError, Shortfall, Where, journal
from tests.kit.shop import ORACLE, Order, driver, facts, failing, grammar, passing, wrong_from


def histories_of(lane, **changes):
    seen = []

    def recording(order, run):
        seen.append(order)
        return driver(order, run)

    return seen, passing(lane, driver=recording, **changes)


def test_the_fixed_lane_runs_each_cell_in_order_and_then_the_pins():
    seen, found = histories_of("fixed", budget=1)
    cells = [Order(tier, express) for tier in ("basic", "gold") for express in (False, True)]
    assert seen == [*cells, Order("gold", False, 4000)]
    assert found["tally"]["cases"] == {
        "enumerated": 4,
        "pinned": 1,
        "generated": 0,
        "top-up": 0,
        "replayed": 0,
    }
    assert found["tally"]["comparisons"] == {"price": 5}
    assert found["tally"]["values"]["amount"] == {"distinct": 2, "seen": [10, 4000], "min": 10, "max": 4000}


@pytest.mark.parametrize("lane", ["seeded", "seedless"])
def test_a_generated_lane_spends_its_whole_budget_on_drawn_histories(lane):
    seen, found = histories_of(lane)
    assert len(seen) == found["tally"]["cases"]["generated"] == found["lane"]["budget"] == 20


def test_the_seedless_lane_differs_each_time_and_its_seed_repeats_it(monkeypatch):
    seen, found = histories_of("seedless")
    seeded = histories_of("seeded")[0]
    assert seeded == histories_of("seeded")[0] != seen
    monkeypatch.setenv("AUDIT_SEED", str(found["lane"]["seed"]))
    assert histories_of("seeded")[0] == seen != histories_of("seedless")[0]


def test_the_budget_can_be_raised_from_outside(monkeypatch):
    monkeypatch.setenv("AUDIT_BUDGET", "35")
    assert len(histories_of("seeded")[0]) == 35


@pytest.mark.parametrize("lane", ["fixed", "seeded"])
def test_no_lane_runs_an_excluded_history(lane):
    narrow = grammar(exclude={"no express for basic": lambda order: order.express and order.tier == "basic"})
    seen, _ = histories_of(lane, grammar=narrow, reach=narrow.cells())
    assert {(order.tier, order.express) for order in seen} == {
        ("basic", False),
        ("gold", False),
        ("gold", True),
    }


def test_a_mismatch_reports_both_values_and_the_history():
    error, found = failing(Mismatch, driver=wrong_from(100))
    assert str(error) == "price: observed 4001, expected 4000"
    assert error.__notes__[0] == "history: Order(tier='gold', express=False, amount=4000) (large)"
    assert found["failure"].items() >= {"checkpoint": "price", "observed": 4001, "expected": 4000}.items()
    assert found["failure"]["history"] == {"tier": "gold", "express": False, "amount": 4000}
    assert (found["failure"]["origin"], found["failure"]["assertion"]) == ("pinned", True)
    assert found["tally"]["passed"] is False
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.observed) == (str(error), 4001)


def test_a_mismatch_points_at_the_part_that_differs():
    with pytest.raises(Mismatch, match=r"price\['lines'\]\[1\]: observed 3, expected <even>"):
        replace(
            ORACLE,
            model=lambda _: {"price": {"lines": [1, Where("even", lambda n: n % 2 == 0)]}},
            driver=lambda *_: {"price": {"lines": [1, 3]}},
        ).check(Order("gold", True))


@pytest.mark.parametrize(
    ("observed", "message"),
    [
        ([1], "observed <nothing>, expected 2"),
        ([1, 2, 2], "observed 2, expected <nothing>"),
        ([2, 1], "observed 2, expected 1"),
    ],
)
def test_a_repeated_checkpoint_shows_gaps_duplicates_and_order(observed, message):
    error, _ = failing(
        Mismatch,
        model=lambda _: [("price", 1), ("price", 2)],
        driver=lambda *_: [("price", value) for value in observed],
    )
    assert message in str(error)


def test_a_driver_stops_at_its_first_mismatch_and_cleanup_errors_come_second():
    steps = []

    def messy(order, run):
        observed = [0]
        run.cleanup(lambda: steps.append("outer"))
        run.cleanup(lambda: 1 / 0)
        run.cleanup(observed.clear)
        try:
            yield "price", observed
            steps.append("went on")
        finally:
            raise OSError("in finally")

    error, found = failing(Mismatch, driver=messy)
    assert steps == ["outer"]
    assert found["failure"]["observed"] == [0]
    assert found["failure"]["cleanup_errors"] == [
        "OSError: in finally",
        "ZeroDivisionError: division by zero",
    ]
    assert "cleanup also failed: OSError: in finally" in error.__notes__


def test_a_cleanup_error_alone_fails_the_lane():
    def leaky(order, run):
        run.cleanup(lambda: 1 / 0)
        return driver(order, run)

    _, found = failing(ZeroDivisionError, driver=leaky)
    assert found["failure"]["checkpoint"] is None


def test_an_interrupt_still_runs_the_cleanups(tmp_path):
    opened = []

    def interrupted(order, run):
        opened.append(run.enter((tmp_path / "log").open("w")))
        raise KeyboardInterrupt

    _, found = failing(KeyboardInterrupt, driver=interrupted)
    assert opened[0].closed
    assert "failure" not in found


def test_a_crash_is_no_assertion_but_can_be_replayed():
    error, found = failing(KeyError, driver=lambda *_: {}["price"])
    assert (found["failure"]["checkpoint"], found["failure"]["assertion"]) == (None, False)
    assert error.__notes__[-1] == f"replay: AUDIT_REPLAY={found['failure']['token']}"


def test_a_driver_cannot_alter_the_history_that_is_reported():
    lists = Grammar(dict, pinned={"one": {"items": [1, 2]}})
    _, found = failing(
        Mismatch,
        grammar=lists,
        model=lambda history: {"price": history["items"]},
        driver=lambda history, _: {"price": history["items"].clear() or history["items"]},
    )
    assert found["failure"]["history"] == {"items": [1, 2]}


def test_keep_going_records_every_failing_fixed_case_and_raises_the_first(monkeypatch):
    monkeypatch.setenv("AUDIT_KEEP_GOING", "1")
    with pytest.raises(Mismatch) as caught:
        replace(ORACLE, driver=lambda order, _: {"price": order.amount * (not order.express)}).run("fixed")
    assert [fact["index"] for fact in journal.drain() if fact["kind"] == "failure"] == [1, 3]
    assert "basic" in caught.value.__notes__[0]


def test_shrinking_keeps_the_failure_that_it_began_with():
    def two_faults(order, run):
        if 0 < order.amount < 40:
            raise ValueError("a simpler history, but another failure")
        return wrong_from(40)(order, run)

    wide = grammar(drawn={"amount": st.integers(0, 10**9)})
    _, found = failing(Mismatch, "seeded", driver=two_faults, grammar=wide)
    shrink = found["failure"]["shrink"]
    assert found["failure"]["source"] == "Order(tier='basic', express=False, amount=40)"
    assert shrink["original"]["amount"] > 40
    assert shrink["before"] == shrink["after"] == {"checkpoint": "price", "error": "Mismatch"}


def test_a_failure_that_does_not_repeat_is_still_reported():
    prices = iter([-1])
    error, found = failing(Mismatch, "seeded", driver=lambda order, _: {"price": next(prices, order.amount)})
    assert (found["failure"]["observed"], found["failure"]["shrink"]["same"]) == (-1, False)
    assert any(note.startswith("not reduced") for note in error.__notes__)


def test_a_shortfall_names_the_missing_states():
    reach = grammar().cells() | {"gold": 1, "basic": 2}
    error, found = failing(Shortfall, reach=reach, fixed_limit=2)
    assert str(error).splitlines() == [
        "reach: 2 cells seen of 4 and 1 states seen of 2",
        "  tier=gold, express=False: reached 0, minimum 1",
        "  tier=gold, express=True: reached 0, minimum 1",
        "  gold: reached 0, minimum 1",
    ]
    assert (found["failure"]["checkpoint"], found["failure"]["observed"]) == (
        "reach",
        {"cells": 2, "states": 1},
    )


def test_each_lane_has_its_own_minimum_and_tally():
    reach = {"gold": AtLeast(fixed=3, generated=21)}
    tally = passing(reach=reach)["tally"]
    assert tally["reach"]["gold"]["by_origin"] == {"enumerated": 2, "pinned": 1}
    assert tally["undeclared"] == {"basic": 2, "express": 2, "slow": 3}
    failing(Shortfall, "seeded", reach=reach)


def test_only_a_state_out_of_reach_fails_the_seedless_lane():
    cases = passing("seedless", reach={"gold": 21})["tally"]["cases"]
    assert cases["generated"] == 20
    assert cases["top-up"] > 0
    failing(Shortfall, "seedless", reach={"platinum": 1}, budget=1)


def test_a_token_replays_one_history_in_its_own_lane_without_the_reach_check(monkeypatch):
    faulty = replace(ORACLE, driver=wrong_from(700), reach={"platinum": 1})
    _, first = failing(Mismatch, "seedless", driver=faulty.driver)
    monkeypatch.setenv("AUDIT_REPLAY", first["failure"]["token"])
    _, again = failing(Mismatch, "seedless", driver=faulty.driver)
    assert again["failure"]["message"] == first["failure"]["message"] == "price: observed 701, expected 700"
    assert again["tally"]["comparisons"] == {"price": 1}
    replace(faulty, driver=wrong_from(701)).run("seedless")
    assert facts()["tally"]["cases"]["replayed"] == 1
    for other, lane in [(faulty, "fixed"), (ORACLE, "seedless"), (replace(faulty, name="other"), "seedless")]:
        with pytest.raises(pytest.skip.Exception):
            other.run(lane)


def test_the_journal_is_bounded_when_nobody_drains_it():
    for number in range(5000):
        journal.record("lane", {"number": number})
    kept = journal.drain()
    assert len(kept) <= 1024
    assert kept[-1]["number"] == 4999
    assert journal.drain() == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: grammar(axes={"tier": {"a", "b"}}), "Axis 'tier' is a set"),
        (lambda: grammar(axes={"tier": "gold"}), "Axis 'tier' is a str"),
        (lambda: grammar(axes={"tier": []}), "has no values"),
        (lambda: grammar(axes={"tier": st.text()}), "move it to `drawn`"),
        (lambda: grammar(axes={"teir": ["a"]}).cells(), "Name each axis after a field"),
        (lambda: grammar(drawn={"amount": [1]}), "not a Hypothesis strategy"),
        (lambda: grammar(drawn={"tier": st.text()}), "both an axis and drawn"),
        (lambda: grammar(strategy=st.none()), "not both"),
        (lambda: grammar(pinned=[Order("gold", True)]), "`pinned` is a list"),
        (lambda: Grammar(Order), "no histories"),
        (lambda: replace(ORACLE, checkpoints={}), "no checkpoints"),
        (lambda: replace(ORACLE, checkpoints={"reach": ""}), "taken by the reach check"),
        (lambda: replace(ORACLE, budget=0), "budget is 0"),
        (lambda: replace(ORACLE, seed=None), "seed is None"),
        (lambda: replace(ORACLE, reach={"gold": -1}), "minimum of 'gold' is -1"),
        (lambda: ORACLE.lanes("random"), "no lane 'random'"),
        (lambda: passing(driver=lambda *_: {"cost": 1}), "checkpoint 'cost', which is not declared"),
        (lambda: passing(driver=lambda *_: None), "The driver of shop gave None"),
        (lambda: passing(model=lambda _: 3), "The model of shop gave 3"),
        (lambda: passing(model=lambda _: {}, driver=lambda *_: {}), "compared nothing"),
        (lambda: passing(grammar=grammar(pinned={"p": Order("gold", 0)})), "express=0 is not on its axis"),
        (lambda: passing(grammar=grammar(near_misses=[Order("gold", True)])), "accepts the near miss"),
        (lambda: passing(grammar=Grammar(Order, strategy=st.none())), "fixed lane of shop has no cases"),
        (lambda: passing("seeded", grammar=Grammar(Order, pinned={"p": 1})), "only pinned cases"),
        (lambda: passing("seeded", grammar=grammar(drawn={}, exclude={"all": bool})), "No history could be"),
        (lambda: passing(distinguishes={"tier": (Order("gold", True), Order("basic", True))}), "tell apart"),
        (lambda: replace(ORACLE, fixed_limit=0), "fixed_limit is 0"),
        (lambda: replace(ORACLE, budget=True), "budget is True"),
        (lambda: replace(ORACLE, checkpoints=["price"]), "`checkpoints` is a list"),
        (lambda: replace(ORACLE, reach=["gold"]), "`reach` is a list"),
        (lambda: ORACLE.run("all"), "no lane 'all'"),
        (lambda: passing(model=lambda _: [(1, 2)]), "The model of shop gave .1, 2"),
        (lambda: passing(model=lambda _: [("price", 1, 2)]), "The model of shop gave .'price'"),
        (lambda: passing(grammar=grammar(exclude={"any": bool}, near_misses=[Order("gold", 1)])), "': any"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_badly_formed_oracle_is_explained(mistake, message, snapshot):
    with pytest.raises(OracleError, match=message) as raised:
        mistake()
    # Python's own words vary with the version.
    snapshot(re.sub(r"Order.__init__.*?\. Name", "... Name", str(raised.value)))


@pytest.mark.parametrize(
    ("variable", "value"),
    [("AUDIT_SEED", "x"), ("AUDIT_BUDGET", "0"), ("AUDIT_REPLAY", "v1.eJyLjlbKV9JR"), ("AUDIT_REPLAY", "é")],
)
def test_a_bad_variable_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(OracleError, match=f"{variable}='{value}'"):
        ORACLE.run("seeded")
