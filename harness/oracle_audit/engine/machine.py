"""What this machine offers."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")


def switched_off() -> list[str]:
    """Features to do without (landlock, proc, fork), to try here what other systems do."""
    return os.environ.get("AUDIT_WITHOUT", "").replace(",", " ").split()


def cores() -> int:
    """Containers show more cores than their quota lets them use."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [_numbers("cpu.max"), _numbers("cpu/cpu.cfs_quota_us") + _numbers("cpu/cpu.cfs_period_us")]
    return min([visible, *(math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2)])


def free_memory() -> int:
    return min(
        [
            psutil.virtual_memory().available,
            *_numbers("memory.max"),
            *_numbers("memory/memory.limit_in_bytes"),
        ]
    )


def _numbers(name: str) -> list[int]:
    """The positive numbers in a control group's file; "max" and -1 mean no limit."""
    with suppress(OSError):
        if "proc" not in switched_off():
            return [int(word) for word in (CGROUP / name).read_text().split() if word.isdigit()]
    return []
