"""The crash gap: a courier writes a receipt and causes an effect, and may die between the two."""

from subjects.courier.courier import Courier, Mode, Outcome
from subjects.courier.simulation import Simulation, simulate
from subjects.courier.storage import CrashPoint, Parcel

__all__ = ["Courier", "CrashPoint", "Mode", "Outcome", "Parcel", "Simulation", "simulate"]
