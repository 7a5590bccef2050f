"""Time a command without disturbing it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import psutil

from benchmarks import processes

POLL_SECONDS = 0.025


@dataclass
class Timing:
    code: int | None = None
    """None if it was stopped."""
    output: str = ""
    seconds: float = 0.0
    marked_at: float | None = None
    """When the marker appeared in the output."""
    resident: list[tuple[float, int]] = field(default_factory=list)
    """Times, with the first process's resident bytes."""

    @property
    def peak_mb(self) -> float:
        return max((size for _, size in self.resident), default=0) / 2**20

    def mb_at(self, seconds: float) -> float:
        return min(self.resident, key=lambda sample: abs(sample[0] - seconds))[1] / 2**20


def timed(
    command: Sequence[str | Path],
    cwd: Path,
    environment: Mapping[str, str],
    marker: str = "",
    should_stop: Callable[[Timing], bool] = lambda timing: False,
) -> Timing:
    timing, wanted, searched = Timing(), marker.encode(), 0

    def probe(first: psutil.Process, output: IO[bytes], usage: processes.Usage) -> None:
        nonlocal searched
        timing.seconds = usage.seconds
        with suppress(psutil.Error):
            timing.resident.append((usage.seconds, first.memory_info().rss))
        if wanted and timing.marked_at is None:
            new = os.pread(output.fileno(), processes.OUTPUT_TAIL, searched)
            searched += max(0, len(new) - len(wanted))
            timing.marked_at = usage.seconds if wanted in new else None

    ended = processes.run(
        command, cwd, environment, lambda _: should_stop(timing), poll_seconds=POLL_SECONDS, probe=probe
    )
    timing.code, timing.output, timing.seconds = ended.code, ended.output, ended.usage.seconds
    if wanted and timing.marked_at is None and marker in ended.output:
        timing.marked_at = timing.seconds
    return timing
