"""Examples with their answers stated. The laws are in the other files."""

import json
import math
import runpy
import sqlite3
from contextlib import closing
from dataclasses import FrozenInstanceError

import pytest

from subjects.courier import Courier, CrashPoint, Mode, Parcel, Simulation, simulate
from subjects.courier.sqlite import open_storage

FIRST = Parcel("order-7", '{"cents":500}', time=0)
OTHER = Parcel("order-7", '{"cents":900}', time=1)


def test_the_command_prints_the_five_results(capsys):
    runpy.run_module("subjects.courier", run_name="__main__")
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == [
        {"mode": mode, "crash": crash, "effects": effects, "trace": trace.split()}
        for mode, crash, effects, trace in [
            ("after", "none", 1, "effect receipt-hit"),
            ("after", "after-effect", 2, "effect crash-after-effect effect"),
            ("before", "before-effect", 0, "crash-before-effect receipt-hit"),
            ("sink", "before-effect", 1, "crash-before-effect effect"),
            ("sink", "after-effect", 1, "effect crash-after-effect sink-hit"),
        ]
    ]


def test_a_conflict_is_visible_at_the_sink_and_then_at_the_receipt():
    run = simulate(
        Mode.SINK, CrashPoint.AFTER_EFFECT, FIRST, OTHER, OTHER, Parcel(FIRST.key, FIRST.payload, 2)
    )
    assert run.trace == ["effect", "crash-after-effect", "conflict", "conflict", "receipt-hit"]
    assert run.sink.effects() == [FIRST]


@pytest.mark.parametrize(("retried_at", "effects"), [(60, 1), (61, 2)])
def test_a_retry_beyond_the_horizon_doubles_the_effect(retried_at, effects):
    run = Simulation(Mode.SINK, horizon=60)
    run.deliver(FIRST, CrashPoint.AFTER_EFFECT)
    run.deliver(Parcel(FIRST.key, FIRST.payload, retried_at))
    assert len(run.sink.effects()) == effects


def test_storage_stays_within_the_horizon_of_a_steady_stream():
    run = Simulation(Mode.SINK, horizon=9)
    for tick in range(200):
        run.deliver(Parcel(f"key-{tick}", "{}", tick))
    assert run.receipts.keys() == run.sink.ledger.keys() == {f"key-{tick}" for tick in range(190, 200)}


@pytest.mark.parametrize("horizon", [-1, math.nan])
def test_a_horizon_is_not_negative(horizon):
    with pytest.raises(ValueError, match=f"^horizon is {horizon}. Give 0 or more, or leave it out"):
        Simulation(Mode.SINK, horizon)


def test_a_misspelled_mode_or_crash_point_is_refused():
    with pytest.raises(ValueError, match="'snik' is not a valid Mode"):
        Simulation("snik")
    with pytest.raises(ValueError, match="'later' is not a valid CrashPoint"):
        Simulation(Mode.SINK).deliver(FIRST, "later")


def test_a_stored_parcel_cannot_be_changed_by_its_sender():
    with pytest.raises(FrozenInstanceError):
        FIRST.payload = OTHER.payload


def test_sqlite_keeps_keys_as_they_are_and_for_ever_by_default():
    keys = ["a", "A", "1", "01", "1.0", "", "é", "a\0b", "'; DROP TABLE effects; --"]
    with closing(sqlite3.connect(":memory:")) as database:
        courier = Courier(Mode.SINK, *open_storage(database))
        assert {courier.deliver(Parcel(key, "1", 0)) for key in keys} == {"effect"}
        assert {courier.deliver(Parcel(key, "1", 1e12)) for key in keys} == {"receipt-hit"}
        assert {courier.deliver(Parcel(key, "1.0", 1e12)) for key in keys} == {"conflict"}


def test_the_stored_format_stays_as_existing_databases_have_it():
    with closing(sqlite3.connect(":memory:")) as database:
        Courier(Mode.SINK, *open_storage(database)).deliver(FIRST)
        rows = database.execute("SELECT name, key, payload, time FROM ledgers ORDER BY name").fetchall()
    assert rows == [(name, "order-7", '{"cents":500}', 0) for name in ("receipts", "sink")]


def test_an_error_in_mid_commit_leaves_neither_effect_nor_key():
    def fail(point):
        raise OSError("disk full")

    with closing(sqlite3.connect(":memory:")) as database:
        _, sink = open_storage(database)
        with pytest.raises(OSError, match="disk full"):
            sink.apply_once(FIRST, fail)
        assert (sink.effects(), sink.ledger.keys()) == ([], set())
