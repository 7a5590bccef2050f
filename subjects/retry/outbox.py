"""Transactions that are not yet delivered, as JSON rows in a key-value store."""

import json
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol


class Storage(Protocol):
    """A call returns once its effect is durable."""

    async def keys(self) -> list[str]: ...
    async def read(self, key: str) -> str: ...
    async def write(self, key: str, text: str) -> None: ...
    async def delete(self, key: str) -> None: ...


class MemoryStorage:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}

    async def keys(self) -> list[str]:
        return sorted(self.texts)

    async def read(self, key: str) -> str:
        return self.texts[key]

    async def write(self, key: str, text: str) -> None:
        self.texts[key] = text

    async def delete(self, key: str) -> None:
        del self.texts[key]


@dataclass(frozen=True, order=True)
class Row:
    arrival: int
    """Orders the rows. Creation times can tie, or run backwards."""
    id: str
    changes: dict[str, object]
    created_at: int
    retry_count: int = 0
    next_attempt_at: int = 0
    last_error: dict[str, str] | None = None
    phase: Literal["deletion-pending", "rejection-pending"] | None = None
    """Marks a row that is decided, so that a restart deletes it and does not deliver it again."""


class Outbox:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    async def rows(self) -> list[Row]:
        """Oldest first."""
        keys = await self._storage.keys()
        return sorted([await self._read(key) for key in keys])

    async def add(self, row: Row) -> None:
        await self._storage.write(row.id, json.dumps(vars(row)))

    async def record_retry(self, row: Row, error: Exception, due: int) -> Row:
        return await self._update(
            row.id, retry_count=row.retry_count + 1, next_attempt_at=due, last_error=described(error)
        )

    async def mark(self, row: Row, error: Exception | None) -> None:
        if error is None:
            await self._update(row.id, phase="deletion-pending")
        else:
            await self._update(row.id, phase="rejection-pending", last_error=described(error))

    async def remove(self, row: Row) -> None:
        await self._storage.delete(row.id)

    async def _read(self, key: str) -> Row:
        return Row(**json.loads(await self._storage.read(key)))

    async def _update(self, key: str, **fields: Any) -> Row:
        row = replace(await self._read(key), **fields)
        await self.add(row)
        return row


def described(error: Exception) -> dict[str, str]:
    return {"name": type(error).__name__, "message": str(error)}
