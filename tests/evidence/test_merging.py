from dataclasses import replace

import pytest

from oracle_audit.errors import UsageError
from oracle_audit.evidence.merging import merged
from oracle_audit.evidence.results import Basis, Results, Shard
from tests.cli.conftest import entry
from tests.evidence.support import named

FIRST = Results("c" * 40, True, (entry("a"),), shard=Shard(1, 2), plan="p", basis=Basis({"test_a.py": "1"}))
SECOND = replace(FIRST, entries=(entry("b"),), shard=Shard(2, 2))
DIFFERENCES = {
    "commit": {"commit": "d" * 40},
    "plan": {"plan": "q"},
    "content": {"basis": Basis({"test_a.py": "2"})},
    "seed": {"basis": Basis(seed=3)},
    "arguments": {"basis": Basis(pytest_args=("-k", "x"))},
    "shards": {"shard": Shard(2, 3)},
    "whole run": {"shard": None},
    "same shard": {"shard": Shard(1, 2)},
}


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_results_that_do_not_belong_together_are_refused(difference, snapshot):
    with pytest.raises(UsageError) as raised:
        merged({"1.json": FIRST, "2.json": replace(SECOND, **DIFFERENCES[difference])})
    snapshot(str(raised.value))


def test_shards_add_up_in_their_own_order():
    first = replace(FIRST, tests=("t", "u"), set_aside={"r": "red"}, unparsed={"x.py": "No."}, pending=("p",))
    first = replace(first, entries=(entry("z", path="z.py"),), notes=("n", "o"), matrix=True, floor_seconds=2)
    second = replace(SECOND, tests=("u", "v"), set_aside={"f": "flaky"}, unparsed={"y.py": "No."})
    second = replace(second, pending=("q",), notes=("n",), seconds=0.5, basis=Basis({"b.txt": "2"}))
    assert merged({"2.json": second, "1.json": first}) == Results(
        "c" * 40,
        True,
        second.entries + first.entries,
        tests=("t", "u", "v"),
        set_aside={"r": "red", "f": "flaky"},
        unparsed={"x.py": "No.", "y.py": "No."},
        pending=("p", "q"),
        plan="p",
        basis=Basis({"test_a.py": "1", "b.txt": "2"}),
        notes=("n", "o"),
        seconds=0.5,
        floor_seconds=2,
    )


def test_an_incomplete_shard_leaves_the_whole_incomplete():
    stopped_early = Results("c" * 40, False, (), shard=Shard(2, 2), basis=Basis(pytest_args=("-x",)))
    assert merged({"1.json": FIRST, "2.json": stopped_early}).complete is False


def test_missing_shards_are_named_also_when_a_merge_is_merged_again():
    partial = merged({"2.json": replace(SECOND, shard=Shard(2, 3))})
    assert (partial.complete, partial.missing_shards) == (False, ("1/3", "3/3"))
    assert merged({"all.json": partial}) == partial
    assert len(merged({"1.json": replace(FIRST, shard=Shard(1, 10**12))}).missing_shards) == 20


def test_a_run_without_shards_is_its_own_whole():
    whole = replace(FIRST, shard=None, matrix=True, seconds=0, floor_seconds=0)
    assert merged({"1.json": whole}) == whole
    with pytest.raises(UsageError, match=r"^a and b each hold shard 1/1"):
        merged({"a": whole, "b": replace(whole, shard=Shard(1, 1))})


def test_campaigns_each_have_their_own_tests():
    other = replace(SECOND, entries=(named("d/b"),), basis=Basis(pytest_args=("other",)))
    assert merged({"1.json": replace(FIRST, entries=(named("c/a"),)), "2.json": other}).complete
