import json
import re
import signal
import subprocess
import sys

import pytest

from tests.cli.conftest import SHOP, ids, outcomes

EXPECTED = {"double": "killed", "is_adult": "survived", "unused": "unreached"}

SLOW = {
    "pytest.ini": "[pytest]\n",
    "slow.py": f"def total():\n    return [{', '.join(map(str, range(40)))}]\n",
    "test_slow.py": """
        import time
        from slow import total

        def test_total():
            time.sleep(0.3)
            assert total() == list(range(40))
    """,
}


def test_a_hunt_reports_its_gaps_and_fails_the_gate(hunted):
    shop, run = hunted
    assert run.code == 1, run.output
    assert {(mutant["scope"], mutant["outcome"]) for mutant in run.mutants} == set(EXPECTED.items())
    assert (run.json["format"], run.json["complete"]) == (1, True)
    assert run.json["commit"] == shop.git("rev-parse", "HEAD")
    assert shop.git("status", "--porcelain") == ""
    for words in (
        "Expected time",
        "shop.py:6  survived",
        "+ return age > 18",
        "2 killed, 0 crashed",
        "33.3%",
    ):
        assert words in run.stdout
    assert "\x1b" not in run.output


def test_only_reruns_and_the_other_verdicts_stay_stored(hunted):
    shop, first = hunted
    killed = ids(first, "killed")[0]
    run = shop.mutate(*["--only", killed] * 1000)
    assert run.code == 0, run.output
    assert [(mutant["id"], mutant["cached"]) for mutant in run.mutants] == [(killed, False)]
    assert f"{len(first.mutants)} mutants" in shop.audit("show").stdout


def test_only_refuses_an_id_whose_code_was_edited(hunted):
    shop, first = hunted
    shop.write({"shop.py": SHOP["shop.py"].replace("age >= 18", "not age")})
    run = shop.mutate("--only", ids(first, "survived")[0])
    assert (run.code, run.json) == (2, None)
    assert "out of date" in run.stderr


def test_fail_under_gates_on_the_score_from_a_subfolder_with_pytest_arguments(hunted):
    shop, _ = hunted
    (shop.root / "docs").mkdir()
    arguments = ("../shop.py", "--fail-under", "33", "--", "../test_shop.py::test_double")
    run = shop.mutate(*arguments, cwd=shop.root / "docs")
    assert run.code == 0, run.output
    assert run.json["tests"] == ["test_shop.py::test_double"]
    assert "../shop.py:6  unreached" in run.stdout


def test_since_takes_changed_lines_new_files_and_changed_killers(hunted):
    shop, _ = hunted
    nothing = shop.mutate("--since", "HEAD")
    assert (nothing.code, nothing.mutants) == (0, [])
    assert "Nothing to mutate" in nothing.stdout

    shop.write({"shop.py": SHOP["shop.py"].replace("x + 1", "x + 5"), "new.py": "def f(x):\n    return -x\n"})
    assert {mutant["scope"] for mutant in shop.mutate("--since", "HEAD").mutants} == {"unused", "f"}

    shop.commit()
    shop.write({"test_shop.py": re.sub(r" == \d+", "", SHOP["test_shop.py"])})
    weakened = shop.mutate("--since", "HEAD")
    assert {mutant["outcome"] for mutant in weakened.mutants if mutant["scope"] == "double"} == {"survived"}
    assert "unused" not in {mutant["scope"] for mutant in weakened.mutants}


def test_commit_runs_that_commit_and_leaves_the_checkout_alone(hunted):
    shop, first = hunted
    shop.write({"shop.py": "broken("})
    run = shop.mutate("--commit", "HEAD", "--no-cache")
    assert outcomes(run) == outcomes(first)
    assert (shop.root / "shop.py").read_text() == "broken("


def test_a_sample_gives_an_interval(hunted):
    shop, first = hunted
    run = shop.mutate("--sample", "3", "--seed", "4")
    assert len(run.mutants) == 3
    assert outcomes(run).items() <= outcomes(first).items()
    low, high = run.json["interval"]
    assert low <= run.json["score"] <= high
    assert "95% interval" in run.stdout


def test_matrix_names_every_killer_and_the_tests_that_kill_nothing(hunted):
    shop, first = hunted
    run = shop.mutate("--matrix")
    assert run.json["kills"] == {
        "test_shop.py::test_double": ids(first, "killed"),
        "test_shop.py::test_double_again": ids(first, "killed"),
        "test_shop.py::test_adult": [],
    }
    assert run.json["tests_that_kill_nothing"] == ["test_shop.py::test_adult"]
    assert "test_double_again: 2 mutants, 0 by it alone" in run.stdout
    assert ids(first, "killed")[0] in shop.audit("show", "--matrix").stdout


def test_a_file_that_does_not_parse_makes_the_run_incomplete(hunted):
    shop, _ = hunted
    run = shop.write({"broken.py": "def ("}).mutate("--fail-under", "0")
    assert (run.code, run.json["complete"], list(run.json["unparsed"])) == (4, False, ["broken.py"])
    assert "broken.py" in run.stdout


def test_nothing_to_mutate_is_no_success(hunted):
    shop, _ = hunted
    run = shop.write({"empty.py": "import os\n"}).mutate("empty.py")
    assert run.code == 2
    assert "Nothing to mutate in empty.py" in run.stderr


def test_max_time_is_never_a_pass(hunted):
    shop, first = hunted
    run = shop.mutate("--max-time", "0.001", "--no-cache", "--fail-under", "0")
    assert (run.code, run.json["complete"]) == (4, False)
    assert sorted(ids(run) + run.json["pending"]) == sorted(ids(first))


@pytest.mark.parametrize("number", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
def test_an_interrupted_run_keeps_its_verdicts(project, tmp_path, number):
    slow, report = project(SLOW), tmp_path / "out.json"
    command = [sys.executable, "-m", "oracle_audit", "mutate", "--jobs", "1", "--json", report]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=slow.root, env=slow.environment(), **pipes) as process:
        assert " done" in process.stderr.readline()
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    results = json.loads(report.read_text())
    assert (process.returncode, results["complete"]) == (130, False)
    assert results["pending"]
    finished = results["mutants"][0]["id"]
    assert "killed" in slow.audit("show", finished).stdout
    resumed = slow.mutate("--jobs", "1", "--max-time", "0.001")
    assert finished in [mutant["id"] for mutant in resumed.mutants if mutant["cached"]]
