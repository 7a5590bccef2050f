"""Storage in SQLite. It outlives the process, and its sink is atomic by a transaction."""

import sqlite3

from subjects.courier.storage import CrashPoint, Parcel, Passing

SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS effects (id INTEGER PRIMARY KEY, key TEXT, payload TEXT, time REAL);
CREATE TABLE IF NOT EXISTS ledgers (
    name TEXT, key TEXT, payload TEXT, time REAL, PRIMARY KEY (name, key)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_age ON ledgers (name, time);
COMMIT;
"""


def open_storage(database: sqlite3.Connection) -> tuple[SqliteLedger, SqliteSink]:
    """The receipts and the sink. The caller closes the connection, and uses it for nothing else."""
    # Each statement commits by itself, unless a transaction was begun by name.
    database.isolation_level = None
    database.executescript(SCHEMA)
    return SqliteLedger(database, "receipts"), SqliteSink(database)


class SqliteLedger:
    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._execute = database.execute
        self._name = name

    def get(self, key: str) -> Parcel | None:
        query = "SELECT key, payload, time FROM ledgers WHERE name = ? AND key = ?"
        row = self._execute(query, (self._name, key)).fetchone()
        return Parcel(*row) if row else None

    def add(self, parcel: Parcel) -> None:
        row = self._name, parcel.key, parcel.payload, parcel.time
        self._execute("INSERT INTO ledgers VALUES (?, ?, ?, ?)", row)

    def forget_before(self, time: float) -> None:
        self._execute("DELETE FROM ledgers WHERE name = ? AND time < ?", (self._name, time))

    def keys(self) -> set[str]:
        return {key for (key,) in self._execute("SELECT key FROM ledgers WHERE name = ?", (self._name,))}


class SqliteSink:
    """An effect is a row. One outside the database, such as an email, could not share the commit."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.ledger = SqliteLedger(database, "sink")
        self._database = database

    def apply(self, parcel: Parcel) -> None:
        row = parcel.key, parcel.payload, parcel.time
        self._database.execute("INSERT INTO effects (key, payload, time) VALUES (?, ?, ?)", row)

    def apply_once(self, parcel: Parcel, passing: Passing) -> Parcel | None:
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            if first := self.ledger.get(parcel.key):
                return first
            self.apply(parcel)
            passing(CrashPoint.MID_COMMIT)
            self.ledger.add(parcel)
        return None

    def effects(self) -> list[Parcel]:
        rows = self._database.execute("SELECT key, payload, time FROM effects ORDER BY id")
        return [Parcel(*row) for row in rows]
