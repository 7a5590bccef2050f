"""Decides, from outside, that a test has hung or outgrown its memory.

Neither clock counts time spent waiting for a core, so a busy machine does not make a timeout.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from oracle_audit.engine.trial import Trial
from oracle_audit.engine.verdict import Outcome

IDLE_CPU_SHARE = 0.3


@dataclass(frozen=True)
class Allowance:
    cpu: float
    blocked: float
    """Seconds spent asleep or waiting for something other than a core."""


UNLIMITED = Allowance(float("inf"), float("inf"))


@dataclass(frozen=True)
class Limits:
    allowance: Callable[[Trial], Allowance] = lambda trial: UNLIMITED
    """For what the trial is doing now."""
    memory: float = float("inf")


class Watchdog:
    def __init__(self, trial: Trial, limits: Limits) -> None:
        self._trial, self._limits = trial, limits
        self._step: tuple[int, bool] | None = None
        self._blocked = self._cpu = self._children_cpu_at_step = 0.0
        self._checked = time.monotonic()
        self.is_idle = False

    def should_stop(self) -> bool:
        trial = self._trial
        if trial.refused:
            return True
        try:
            own_cpu, children_cpu, memory, is_running = self._measure()
        except psutil.Error:
            return False
        now, cpu = time.monotonic(), own_cpu + children_cpu
        elapsed, used = now - self._checked, cpu - self._cpu
        self._checked, self._cpu = now, cpu
        self.is_idle = not is_running and used < IDLE_CPU_SHARE * elapsed
        if (step := (len(trial.ran), trial.closing)) != self._step:
            self._step, self._blocked, self._children_cpu_at_step = step, 0.0, children_cpu
        elif not is_running:
            self._blocked += max(elapsed - used, 0)
        if memory > self._limits.memory:
            trial.fail(Outcome.CRASHED, f"stopped by the memory cap of {self._limits.memory / 2**20:.0f} MiB")
            return True
        allowed = self._limits.allowance(trial)
        spent = own_cpu - trial.cpu_at_last_start + children_cpu - self._children_cpu_at_step
        if spent > allowed.cpu or self._blocked > allowed.blocked:
            how = (
                f"{allowed.cpu:.1f} s of CPU time"
                if spent > allowed.cpu
                else f"waiting {allowed.blocked:.1f} s"
            )
            trial.hung = not trial.failures or trial.current not in trial.failures
            trial.fail(Outcome.TIMEOUT, f"not finished after {how}")
            return True
        return False

    def _measure(self) -> tuple[float, float, int, bool]:
        process = psutil.Process(self._trial.process)
        own_cpu, children_cpu, memory, is_running = _sample(process)
        if self._trial.started_processes:
            for child in process.children(recursive=True):
                with suppress(psutil.Error):
                    cpu, reaped_cpu, more_memory, also_running = _sample(child)
                    children_cpu += cpu + reaped_cpu
                    memory += more_memory
                    is_running |= also_running
        return own_cpu, children_cpu, memory, is_running


def _sample(process: psutil.Process) -> tuple[float, float, int, bool]:
    with process.oneshot():
        times = process.cpu_times()
        is_running = process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        reaped = times.children_user + times.children_system
        return times.user + times.system, reaped, process.memory_info().rss, is_running
