"""The reducer, on failures that can be read at a glance. test_command.py gives it a wrong Stepper."""

import pytest

from oracle.delivery.schedules import each, first, relay, schedule, view
from subjects.delivery.sim.reduce import preserve, reduce
from subjects.delivery.sim.trace import Step
from subjects.delivery.sim.trace_file import load

CRASH = first("publish", "crash-after")


def crash_then_view(trace):
    actors = [step.actor for step in trace.steps if step.actor == "view" or CRASH in step.faults]
    return "crash, then view" if actors[:2] == ["relay", "view"] else None


def test_only_what_the_failure_needs_is_kept():
    noise = [relay(), Step("redeliver")] * 3
    crash = relay(*each("pending", "abort", (1, 2)), CRASH, first("receipt-write", "abort"))
    trace = schedule(*noise, crash, *noise, view(first("view-write", "abort")), *noise)
    assert reduce(trace, crash_then_view) == schedule(relay(CRASH), view())


def test_another_failure_is_not_the_same_failure():
    trace = schedule(relay(CRASH), view(), view())
    assert reduce(trace, lambda candidate: f"failed in {candidate.steps}") == trace


def test_a_trace_that_passes_is_left_alone():
    trace = schedule(relay(), view())
    assert reduce(trace, crash_then_view) is trace


def test_windows_slide_by_one_and_halve():
    tried = []

    def needs_every_step(candidate):
        tried.append("".join(str(step.offset) for step in candidate.steps))
        return "failed" if len(candidate.steps) == 6 else None

    reduce(schedule(*(Step("redeliver", offset=n) for n in range(6))), needs_every_step)
    assert " ".join(tried) == "012345 45 05 01 2345 0345 0145 0125 0123 12345 02345 01345 01245 01235 01234"


def test_the_original_is_saved_before_anything_is_tried(tmp_path):
    def interrupted(candidate):
        raise TimeoutError

    trace = schedule(relay(CRASH), view())
    with pytest.raises(TimeoutError):
        preserve(trace, interrupted, tmp_path, "case")
    assert load(tmp_path / "case.json") == trace
