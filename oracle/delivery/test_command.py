"""python -m subjects.delivery, called in this process."""

import json
import platform
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from oracle.delivery.fixtures import CONFIG
from oracle.delivery.schedules import SCHEDULES
from subjects.delivery.sim import corpus
from subjects.delivery.sim.generate import generate
from subjects.delivery.sim.trace_file import load, save
from subjects.delivery.stepper import Stepper

FAILURES = Path(__file__).parents[2] / "artifacts" / "failures"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and returns its exit code, output and error output."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["delivery", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            runpy.run_module("subjects.delivery")
        return exit.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def blind_view(monkeypatch):
    """A wrong design from the campaign: an unknown view write is repeated without a read."""
    monkeypatch.setattr(Stepper, "_write_view", lambda self, port, *write: port.write_view(*write))


def test_a_saved_seed_replays_to_the_same_report(command):
    code, output, errors = command("--seed", 17, "--save", "trace.json")
    assert (code, json.loads(output)["verdict"], json.loads(output)["seed"], errors) == (0, "PASS", 17, "")
    assert load(Path("trace.json")) == generate(17, "valid")
    assert command("--replay", "trace.json") == (0, output, "")
    assert list(Path().iterdir()) == [Path("trace.json")]


@pytest.mark.parametrize(("seed", "verdict"), [(1, "BLOCKED"), (3, "PASS_WITH_EXCLUSIONS")])
def test_only_a_strict_pass_exits_zero(command, seed, verdict):
    code, output, _ = command("--seed", seed, "--history", "conflict")
    assert (code, json.loads(output)["verdict"]) == (1, verdict)


def test_replay_follows_the_file_and_not_its_seed(command):
    save(replace(SCHEDULES["publish exhausted"], toolchain="another", seed=17), Path("trace.json"))
    code, output, _ = command("--replay", "trace.json")
    report = json.loads(output)
    assert (code, output) == (1, json.dumps(report, indent=2, sort_keys=True) + "\n")
    assert report.pop("before_drain") == report["boundary"]
    assert len(report.pop("boundary")["differences"]) == 5
    assert report.pop("attempts")[1] == {
        "step": {"actor": "relay", "partition": 0, "faults": [], "offset": 0},
        "recovery": False,
        "result": "parked",
        "error": None,
        "faults_used": 0,
    }
    assert report.pop("events")[3] == {
        "attempt": 0,
        "operation": "publish",
        "call": 2,
        "outcome": "abort",
        "applied": False,
        "observation": "unavailable",
        "at_ms": 100,
    }
    assert report == {
        "version": 1,
        "scope": "production-delivery-orchestration; memory I/O and logical time",
        "verdict": "INCOMPLETE",
        "failure": None,
        "seed": 17,
        "config_digest": CONFIG.digest(),
        "trace_toolchain": "another",
        "toolchain": f"{platform.python_implementation()} {platform.python_version()}",
        "logical_ms": 300,
    }


def test_the_corpus_passes_and_reaches_every_legal_pair(command):
    code, output, _ = command("--corpus", "--failures", FAILURES)
    manifest = json.loads(output)
    assert [run for run in manifest["runs"] if run["failure"] is not None] == [], f"traces are in {FAILURES}"
    assert (code, manifest["passed"], manifest["attempts"], manifest["version"]) == (0, True, 48, 1)
    runs = [(run["seed"], run["history"]) for run in manifest["runs"]]
    assert runs == [(seed, history) for seed in range(1, 17) for history in ("valid", "conflict")]
    assert {run["verdict"] for run in manifest["runs"]} == {"PASS", "BLOCKED", "PASS_WITH_EXCLUSIONS"}
    assert len(manifest["calls"]) == 3 * 2 + 3 * 6
    assert manifest["calls"]["publish commit"] == 166, "the calls of the drain are not counted"


def test_a_wrong_stepper_leaves_its_trace_and_a_reduced_one(command, blind_view):
    code, output, _ = command("--seed", 4)
    failure = json.loads(output)["failure"]
    assert (code, failure) == (1, "a view write has a stale frontier")

    original = load(Path("artifacts/failures/delivery-seed-4-valid.json"))
    reduced = load(path := Path("artifacts/failures/delivery-seed-4-valid-reduced.json"))
    assert original == generate(4, "valid") == replace(reduced, steps=original.steps)
    assert [(step.actor, [fault.outcome for fault in step.faults]) for step in reduced.steps] == [
        ("relay", []),
        ("view", ["unknown-committed"]),
    ]
    assert json.loads(command("--replay", path)[1])["failure"] == failure


def test_a_corpus_run_with_the_wrong_verdict_is_a_failure(command, monkeypatch):
    monkeypatch.setattr(corpus, "SEEDS", [1])
    monkeypatch.setitem(corpus.EXPECTED, "conflict", ("PASS",))
    code, output, _ = command("--corpus", "--failures", "kept")
    assert code == 1
    assert [run["failure"] for run in json.loads(output)["runs"]] == [
        None,
        "a conflict history ended BLOCKED",
    ]
    assert load(Path("kept/delivery-seed-1-conflict-reduced.json")).steps == ()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "one of the arguments --seed --replay --corpus is required"),
        ("--seed 1 --corpus", "argument --corpus: not allowed with argument --seed"),
        ("--seed one", "argument --seed: invalid int value: 'one'"),
        (f"--seed {2**63}", "--seed: must fit in 64 bits"),
        ("--corpus --save trace.json", "--history and --save need --seed"),
        ("--corpus --history valid", "--history and --save need --seed"),
        ("--replay missing.json", "[Errno 2] No such file or directory: 'missing.json'"),
        ("--replay empty.json", "trace.version: is missing"),
    ],
)
def test_bad_usage_and_bad_traces_print_no_report(command, arguments, message):
    Path("empty.json").write_text("{}")
    code, output, errors = command(*arguments.split())
    assert (code, output) == (2, "")
    assert errors.endswith(f"error: {message}\n")


def test_help_explains_each_option(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    code, output, _ = command("--help")
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert code == 0
    assert lines[0].startswith("usage: python -m subjects.delivery [-h]")
    assert "Exit codes: 0 for PASS" in output
    assert " ".join(lines).endswith(
        "--seed SEED generate a trace and run it "
        "--replay REPLAY run a trace file "
        "--corpus run the fixed corpus and print its manifest "
        "--history {valid,conflict} with --seed: the source history (default: valid) "
        "--save SAVE with --seed: write the trace to this file "
        "--failures FAILURES the folder for generated traces that fail (default: artifacts/failures)"
    )
