"""Cuts a failing schedule down, in one pass. The source history stays as it is."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from subjects.delivery.sim.trace import Trace
from subjects.delivery.sim.trace_file import save

Failure = Callable[[Trace], str | None]
"""Runs a trace, and says how it failed."""


def preserve(trace: Trace, failure: Failure, folder: Path, name: str) -> None:
    """Save the original first, so that it survives whatever happens during the reduction."""
    save(trace, folder / f"{name}.json")
    save(reduce(trace, failure), folder / f"{name}-reduced.json")


def reduce(trace: Trace, failure: Failure) -> Trace:
    """Drop steps, then single faults, for as long as the failure stays the same to the letter."""
    wanted = failure(trace)
    if wanted is None:
        return trace

    width = len(trace.steps) // 2 + 1
    while width:
        start = 0
        while start + width <= len(trace.steps):
            shorter = replace(trace, steps=trace.steps[:start] + trace.steps[start + width :])
            if failure(shorter) == wanted:
                trace = shorter
            else:
                start += 1
        width //= 2

    for index, step in enumerate(trace.steps):
        for fault in step.faults:
            steps = list(trace.steps)
            steps[index] = replace(step, faults=tuple(kept for kept in steps[index].faults if kept != fault))
            milder = replace(trace, steps=tuple(steps))
            if failure(milder) == wanted:
                trace = milder
    return trace
