import json
from dataclasses import dataclass
from datetime import UTC
from enum import Enum, Flag
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from oracle_audit.kit import OracleError, tokens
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
