import json
import shutil

from tests.cli.conftest import outcomes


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
