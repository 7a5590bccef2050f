"""What the application sees: confirmed values, with pending changes laid over them."""

from collections.abc import Mapping


class Collection:
    def __init__(self) -> None:
        self._confirmed: dict[str, object] = {}
        self._optimistic: dict[str, Mapping[str, object]] = {}

    def rows(self) -> dict[str, object]:
        rows = dict(self._confirmed)
        for changes in self._optimistic.values():
            rows.update(changes)
        return rows

    def show(self, transaction: str, changes: Mapping[str, object]) -> None:
        self._optimistic[transaction] = changes

    def confirm(self, transaction: str) -> None:
        self._confirmed.update(self._optimistic.pop(transaction))

    def drop(self, transaction: str) -> None:
        del self._optimistic[transaction]
