"""The command, on examples with their answers stated. The laws are in the other files."""

import hashlib
import json
import runpy
import sys

import pytest

from subjects.projection import replay
from subjects.projection.cli import EXAMPLE

RECORDED = EXAMPLE.with_name("example-report.json")


def test_the_module_prints_the_recorded_report_byte_for_byte(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["projection", "--check-expected"])
    with pytest.raises(SystemExit) as stop:
        runpy.run_module("subjects.projection", run_name="__main__")
    assert (stop.value.code, *capsys.readouterr()) == (0, RECORDED.read_text(), "")


def test_the_example_recovers_in_seven_minutes_and_e9_is_stale(command):
    outcome = command().report["outcome"]
    assert outcome["episodes"] == [
        {
            "opened_by": "e3",
            "repeats": ["e4"],
            "start_minutes": 3,
            "duration_minutes": 7,
            "right_censored": False,
            "recovery_event": "e6",
        }
    ]
    assert (outcome["current_revision"], outcome["reported_ci"]) == ("r2", {"event": "e7", "result": "pass"})
    assert outcome["checks"][-1] == {"event": "e9", "superseded": True, "stale_on_arrival": True}


def test_cut_at_sequence_5_and_minute_9_it_is_censored_at_six_minutes(command):
    (episode,) = command("--cutoff-sequence", "5", "--cutoff-minutes", "9").report["outcome"]["episodes"]
    assert (episode["start_minutes"], episode["duration_minutes"]) == (3, 6)
    assert (episode["right_censored"], episode["recovery_event"]) == (True, None)


def test_the_library_gives_what_the_command_prints(command):
    assert replay(EXAMPLE.read_bytes()) == command().report


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_another_way_to_save_the_file_changes_only_the_hash(command, example, encoding):
    example["events"][2]["elapsed_minutes"] = example["events"][2]["sequence"] = 3.0
    data = json.dumps(example, indent=1, sort_keys=True).replace("\n", "\r\n").encode(encoding)
    ours, theirs = (hashlib.sha256(content).hexdigest() for content in (EXAMPLE.read_bytes(), data))
    assert command(on=data).out == command().out.replace(ours, theirs)


@pytest.mark.parametrize(
    ("minute", "printed"), [("8.1", "5.1"), ("8.1234567894", "5.123456789"), ("9.0", "6")]
)
def test_a_duration_is_printed_as_a_person_would_work_it_out(command, minute, printed):
    assert (
        f'"duration_minutes": {printed},' in command("--cutoff-sequence=5", f"--cutoff-minutes={minute}").out
    )


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("current_revision", "r1"),
        ("ci_event", "e9"),
        ("stale_on_arrival", ["e2", "e9"]),
        ("recovery_minutes", [6]),
        ("last_progress_minutes", 14),
        ("permission", "denied"),
    ],
)
def test_each_wrong_answer_is_a_mismatch(command, example, name, wrong):
    right, example["expected"][name] = example["expected"][name], wrong
    result = command("--check-expected", on=example)
    assert (result.code, result.err) == (1, f"not as expected: {name}\n")
    assert result.report["expected_check"]["mismatches"] == {name: {"expected": wrong, "projected": right}}
    assert command(on=example).code == 0


def test_a_censored_episode_is_no_recovery(command, example):
    result = command("--check-expected", on=example | {"cutoff_sequence": 5})
    assert result.report["expected_check"]["mismatches"]["recovery_minutes"]["projected"] == []
    assert result.err.startswith("not as expected: current_revision, ci_event, ")


def test_an_empty_log_has_answers_too(command, example):
    example |= {"events": [], "cutoff_sequence": 0}
    example["expected"] |= dict.fromkeys(["current_revision", "ci_event", "last_progress_minutes"])
    example["expected"] |= {"stale_on_arrival": [], "recovery_minutes": []}
    assert command("--check-expected", on=example).code == 0


def test_true_is_not_one_minute(command, example):
    example["events"][0]["elapsed_minutes"] = example["cutoff_sequence"] = 1
    example["expected"]["last_progress_minutes"] = True
    assert "last_progress_minutes" in command("--check-expected", on=example).err


def test_the_fixtures_own_cutoff_may_be_spelled_out(command):
    assert (
        command("--check-expected", "--cutoff-sequence=10", "--cutoff-minutes=16").out == RECORDED.read_text()
    )


def test_help(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setenv("NO_COLOR", "1")
    with pytest.raises(SystemExit):
        command("--help")
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0].startswith("usage: python -m subjects.projection [-h]")
    assert {
        "fixture a JSON file (default: the bundled example)",
        "--check-expected compare with the fixture's six answers",
        "--cutoff-sequence N the last event that counts (default: the fixture's)",
        "--cutoff-minutes M when the watch ends (default: at that event)",
    } <= set(lines)
