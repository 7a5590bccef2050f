"""Storage in memory. It outlives a simulated crash, and its sink is atomic by assumption."""

import heapq

from subjects.courier.storage import CrashPoint, Parcel, Passing


class MemoryLedger:
    def __init__(self) -> None:
        self._parcels: dict[str, Parcel] = {}
        # A heap, because a receipt that is written late is older than those before it.
        self._by_age: list[tuple[float, str]] = []

    def get(self, key: str) -> Parcel | None:
        return self._parcels.get(key)

    def add(self, parcel: Parcel) -> None:
        self._parcels[parcel.key] = parcel
        heapq.heappush(self._by_age, (parcel.time, parcel.key))

    def forget_before(self, time: float) -> None:
        while self._by_age and self._by_age[0][0] < time:
            _, key = heapq.heappop(self._by_age)
            del self._parcels[key]

    def keys(self) -> set[str]:
        return set(self._parcels)


class MemorySink:
    def __init__(self) -> None:
        self.ledger = MemoryLedger()
        self._effects: list[Parcel] = []

    def apply(self, parcel: Parcel) -> None:
        self._effects.append(parcel)

    def apply_once(self, parcel: Parcel, passing: Passing) -> Parcel | None:
        if first := self.ledger.get(parcel.key):
            return first
        # The assumption: no crash falls between the two writes below.
        passing(CrashPoint.MID_COMMIT)
        self.apply(parcel)
        self.ledger.add(parcel)
        return None

    def effects(self) -> list[Parcel]:
        return list(self._effects)
