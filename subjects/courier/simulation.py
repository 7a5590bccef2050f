"""A courier in memory, crashed on demand."""

import math

from subjects.courier.courier import Courier, Mode, Outcome
from subjects.courier.memory import MemoryLedger, MemorySink
from subjects.courier.storage import CrashPoint, Parcel


class Crash(BaseException):
    """No handler for ordinary errors gets to tidy up after it."""


class Simulation:
    def __init__(self, mode: Mode, horizon: float = math.inf) -> None:
        self.receipts = MemoryLedger()
        self.sink = MemorySink()
        self.trace: list[str] = []
        self._courier = Courier(mode, self.receipts, self.sink, horizon=horizon, log=self.trace.append)

    def deliver(self, parcel: Parcel, crash: CrashPoint | None = None) -> Outcome | None:
        """The sender's answer: None if the courier got as far as `crash`, and died there."""
        fatal = CrashPoint(crash) if crash else None

        def passing(point: CrashPoint) -> None:
            if point is fatal:
                raise Crash

        self._courier.passing = passing
        try:
            return self._courier.deliver(parcel)
        except Crash:
            self.trace.append(f"crash-{crash}")
            return None


def simulate(mode: Mode, crash: CrashPoint | None, first: Parcel, *later: Parcel) -> Simulation:
    """Crash the first delivery, and let the later ones run to their end."""
    simulation = Simulation(mode)
    simulation.deliver(first, crash)
    for parcel in later:
        simulation.deliver(parcel)
    return simulation
