import base64
import json
import math
import re
import zlib
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, Flag
from fractions import Fraction
from functools import reduce
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from oracle_audit.kit import Mismatch, OracleError, tokens
from oracle_audit.kit.values import plain, source

ADDRESS = tokens.Address("shop", "driver", "fixed")


class Colour(Enum):
    RED = "red"
    PAIR = (1, 2)


class Mode(Flag):
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Box:
    content: object


class Step(NamedTuple):
    content: object


literals = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(),
    st.binary(),
    st.from_type(Colour),
)
library_values = st.one_of(
    st.datetimes(timezones=st.none() | st.sampled_from([UTC, ZoneInfo("Europe/Oslo")])),
    st.dates(),
    st.times(),
    st.timedeltas(),
    st.decimals(allow_nan=False),
    st.fractions(),
    st.uuids(),
    st.just(Mode.READ | Mode.WRITE),
)


def nested(leaves):
    def grow(inner):
        containers = (
            st.lists(inner) | st.tuples(inner) | st.frozensets(leaves) | st.dictionaries(leaves, inner)
        )
        return containers | st.builds(Box, inner) | st.builds(Step, inner)

    return st.recursive(leaves, grow, max_leaves=6)


@seed(1)
@settings(max_examples=80, deadline=None)
@given(nested(literals | library_values))
def test_a_token_gives_back_its_history(history):
    (again,) = tokens.read(tokens.write(ADDRESS, history), ADDRESS, None)
    assert (again, source(again)) == (history, source(history))
    json.dumps(plain(history), allow_nan=False)


@seed(1)
@settings(max_examples=60, deadline=None)
@given(nested(literals))
def test_a_history_can_be_pasted_as_source(history):
    assert eval(source(history)) == history


def test_a_local_history_class_can_be_replayed():
    @dataclass
    class Local:
        number: int

    assert tokens.read(tokens.write(ADDRESS, Local(3)), ADDRESS, Local) == [Local(3)]


def test_an_arbitrary_object_gets_no_token_and_no_address():
    assert tokens.write(ADDRESS, Box(object())) is None
    assert plain(Box(object())) == {"content": "<object object>"}


def test_a_token_builds_only_records_and_enums(monkeypatch):
    token = tokens.write(ADDRESS, Box(1))
    monkeypatch.setitem(globals(), "Box", dict)
    with pytest.raises(OracleError, match="Box is no dataclass"):
        tokens.read(token, ADDRESS, None)


@dataclass(frozen=True)
class Derived:
    given: int
    computed: int = field(default=0, init=False)


def test_values_as_json_and_as_source(snapshot):
    values = [
        *(
            Colour.RED,
            Colour.PAIR,
            Mode.READ | Mode.WRITE,
            Step(()),
            Derived(1),
            Box,
            b"\xff",
            1.5,
            -math.inf,
        ),
        *((1,), (1, [2, 3]), {"b", "a"}, frozenset({2, 10}), set(), {(1, 2): None, "k": True, Colour.RED: 0}),
    ]
    snapshot([(plain(value), source(value)) for value in values])
    assert source(object()) == "<object object>"


@pytest.mark.parametrize("wrap", [lambda inner: [inner], Box, lambda inner: frozenset([inner])])
def test_a_deep_value_is_cut_off(wrap):
    def depth(levels):
        return json.dumps(plain(reduce(lambda inner, _: wrap(inner), range(levels), 0)))

    assert ("..." in depth(33), '"..."' in depth(34)) == (False, True)


# Records hold tokens, so those of format 1 must stay readable.
STORED_HISTORY = Box(
    [
        *(
            b"\x01",
            timedelta(1, 2, 3),
            date(2020, 1, 2),
            time(3, 4, fold=1),
            1j,
            Decimal("1.10"),
            Fraction(1, 3),
        ),
        *(datetime(2020, 1, 2, tzinfo=ZoneInfo("Europe/Oslo")), UUID(int=1), PurePosixPath("a/b"), Path("c")),
        *({1: (2,)}, {3, 10}, frozenset({4}), Colour.PAIR, Step(None)),
    ]
)
STORED_TOKEN = (
    "v1.eJyNkU1PwzAMhv-Lr2Sb0-3UI18SJybBTlWFutTTwtKmSlw0QPx3nGxjICFEFFXJ09d-Y7uqIG79AAraYF8oyGFj99RCrSoIZ"
    "HxoBTFFjtOd5Wk6PbHfUR-FX_o9qHcwvmfqGcoKnI0MErp-FaUoUOdMbDtqyXEj_7Qq1LxOtG2YRFNggRPUEyy-tCkFzktclIigt"
    "OpH53KI8d3gSFxBP2f1NRnbNS6BqcaMbkNj2Po-sdkcTk6nvGe7R8Qy7wvU2QgV3IzBDzS7j85Ddlyt7q5TIcc1-eVzXIdSl2Ogp"
    "Y92v2x4K4HNbH3g35g5PMoazv2QmkepClRRZ8tIwjVKl-SyCf5Nup3QIt2pH7s_RnLlnR8DnHPqlPU_w3xgGn5MMzX9o65lfwK2k"
    "KR0"
)


def test_a_stored_token_stays_readable():
    (history,) = tokens.read(f" {STORED_TOKEN}\n", ADDRESS, Box)
    assert source(history) == source(STORED_HISTORY)
    assert unpacked(tokens.write(ADDRESS, history)) == unpacked(STORED_TOKEN)


def unpacked(token):
    assert re.fullmatch(r"v1\.[\w-]+", token)
    return zlib.decompress(base64.urlsafe_b64decode(token[3:] + "=="))


def test_a_token_that_is_cut_or_swells_is_refused(monkeypatch, snapshot):
    with pytest.raises(OracleError) as raised:
        tokens.read(STORED_TOKEN[:-8], ADDRESS, Box)
    snapshot(str(raised.value))
    monkeypatch.setattr(tokens, "LARGEST", 100)
    with pytest.raises(OracleError, match="too large"):
        tokens.read(STORED_TOKEN, ADDRESS, Box)


def test_a_mismatch_shows_the_first_difference_and_both_wholes(snapshot):
    pairs = [
        ({"a": [1, 2], "b": 3}, {"a": [1, 9], "b": 9}),
        ({"a": 1}, {"b": 1}),
        ([1], [1, 2]),
        ({"a": 1}, [1]),
        ([1], (1,)),
    ]
    snapshot("\n".join(str(Mismatch("at", *pair)) for pair in pairs))
    assert "..." not in str(Mismatch("at", "x" * 1998, 1))
    assert (
        str(Mismatch("at", "x" * 1999, 1)) == f"at: observed '{'x' * 1999}... (2001 characters), expected 1"
    )
