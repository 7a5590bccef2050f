import json
import shutil
from dataclasses import replace

import pytest

from oracle_audit.errors import UsageError
from oracle_audit.evidence.merging import merged
from oracle_audit.evidence.results import Basis, Results, Shard
from tests.cli.conftest import entry, outcomes


def test_merged_shards_equal_one_run_and_a_missing_one_is_no_pass(hunted, tmp_path):
    shop, whole = hunted
    files, output = [tmp_path / "1.json", tmp_path / "2.json"], tmp_path / "all.json"
    for number, file in enumerate(files, 1):
        shop.audit("mutate", "--shard", f"{number}/2", "--json", file)
    shutil.rmtree(shop.root / ".audit")

    partial = shop.audit("merge", files[0], "--fail-under", "0")
    assert partial.code == 4
    assert "shard 2/2" in partial.stdout

    run = shop.audit("merge", *files, "--json", output)
    run.json = json.loads(output.read_text())
    assert (run.code, run.json["complete"]) == (1, True)
    assert list(outcomes(run).items()) == list(outcomes(whole).items())
    assert "6 mutants" in shop.audit("show").stdout


def test_an_empty_shard_passes(hunted):
    run = hunted[0].mutate("--shard", "1/50")
    assert (run.code, run.json["complete"], run.mutants) == (0, True, [])


FIRST = Results("c" * 40, True, (entry("a"),), shard=Shard(1, 2), plan="p", basis=Basis({"test_a.py": "1"}))
SECOND = replace(FIRST, entries=(entry("b"),), shard=Shard(2, 2))


@pytest.mark.parametrize(
    ("difference", "words"),
    [
        ({"commit": "d" * 40}, "the commit"),
        ({"plan": "q"}, "the source"),
        ({"basis": Basis({"test_a.py": "2"})}, "content of test_a.py"),
        ({"basis": Basis(seed=3)}, "the seed"),
        ({"basis": Basis(pytest_args=("-k", "x"))}, "arguments for pytest"),
        ({"shard": Shard(2, 3)}, "number of shards"),
        ({"shard": Shard(1, 2)}, "each hold shard 1/2"),
    ],
)
def test_results_that_do_not_belong_together_are_refused(difference, words):
    with pytest.raises(UsageError, match=words):
        merged({"1.json": FIRST, "2.json": replace(SECOND, **difference)})


def test_an_incomplete_shard_leaves_the_whole_incomplete():
    assert merged({"1.json": FIRST, "2.json": SECOND}).complete
    assert not merged({"1.json": FIRST, "2.json": replace(SECOND, complete=False)}).complete
