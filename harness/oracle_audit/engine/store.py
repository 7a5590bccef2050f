"""The cache's storage: SQLite, so that a crash, a full disk or a second run leaves it whole."""

import marshal
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

KEPT_GENERATIONS = 12
WAIT_FOR_OTHER_RUN_SECONDS = 10
SCHEMA = """
pragma journal_mode = wal;
pragma synchronous = off;
create table if not exists generations (name text primary key, used real);
create table if not exists entries (generation text, key text, value blob, primary key (generation, key));
"""
LASTING = ""
"""The generation of entries that outlive changes to the project."""


class Store:
    """It only saves time, so it never fails a run: what cannot be read or written is a miss."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, Lock()
        self._database: sqlite3.Connection | None = None
        for _ in range(2):  # A damaged file is removed, and then a new one is made.
            with self._attempt():
                database = sqlite3.connect(
                    path, timeout=WAIT_FOR_OTHER_RUN_SECONDS, isolation_level=None, check_same_thread=False
                )
                database.executescript(SCHEMA)
                self._database = database
                break

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.OperationalError, ValueError, EOFError:
                pass
            except sqlite3.DatabaseError:
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
                self._database = None

    def use(self, generation: str) -> None:
        """Marks it as recent, and drops the oldest."""
        with self._attempt():
            if database := self._database:
                database.execute("replace into generations values (?, ?)", (generation, time.time()))
                old = "select name from generations order by used desc limit -1 offset ?"
                database.execute(f"delete from entries where generation in ({old})", (KEPT_GENERATIONS,))
                database.execute(f"delete from generations where name in ({old})", (KEPT_GENERATIONS,))

    def get(self, generation: str, key: str) -> Any:
        with self._attempt():
            if database := self._database:
                query = "select value from entries where generation = ? and key = ?"
                row = database.execute(query, (generation, key)).fetchone()
                return marshal.loads(row[0]) if row else None
        return None

    def put(self, generation: str, entries: dict[str, Any]) -> None:
        rows = [(generation, key, marshal.dumps(value)) for key, value in entries.items()]
        with self._attempt():
            if database := self._database:
                with database:
                    database.execute("begin immediate")
                    database.executemany("replace into entries values (?, ?, ?)", rows)

    def close(self) -> None:
        with self._attempt():
            if self._database:
                self._database.close()
            self._database = None
