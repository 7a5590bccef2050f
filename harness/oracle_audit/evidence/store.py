"""The latest verdict of each mutant, kept across runs for the commands that read results."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oracle_audit.engine.verdict import Outcome
from oracle_audit.errors import AuditError, UsageError
from oracle_audit.evidence import accepted, interchange
from oracle_audit.evidence.fingerprints import Checkout
from oracle_audit.evidence.results import Entry, Results, in_reading_order, origin_of
from oracle_audit.project import Project

# The name carries the version: a release with another layout starts a new file.
FILE_NAME = "results-1.db"

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS runs (number INTEGER PRIMARY KEY AUTOINCREMENT, data TEXT)",
    """CREATE TABLE IF NOT EXISTS verdicts (
        id TEXT PRIMARY KEY, run INTEGER, origin TEXT, outcome TEXT, data TEXT, finding TEXT)""",
)


@dataclass(frozen=True, slots=True)
class Stored:
    entry: Entry
    changed: tuple[str, ...]
    """What has changed since the run. The verdict is valid if nothing has."""
    pytest_args: tuple[str, ...]
    seed: int | None


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._path = root / ".audit" / FILE_NAME

    def results(self) -> Results:
        """Every verdict that is still valid."""
        runs, stored = self._load()
        valid = [(number, item.entry) for number, item in stored if not item.changed]
        out_of_date = len(stored) - len(valid)
        if not valid:
            return Results(None, False, (), out_of_date=out_of_date)
        entries = in_reading_order(entry for _, entry in valid)
        sizes = Counter(number for number, _ in valid)
        used = [runs[number] for number in sorted(sizes)]
        largest = runs[max(sizes, key=sizes.__getitem__)]
        known = {entry.mutant.id for entry in entries}
        pending = tuple(dict.fromkeys(name for run in used for name in run.pending if name not in known))
        unparsed = {path: why for run in used for path, why in run.unparsed.items()}
        missing_shards = used[-1].missing_shards
        failed = any(entry.outcome is Outcome.ERROR for entry in entries)
        return Results(
            commit=used[-1].commit,
            complete=not (pending or unparsed or failed or missing_shards),
            entries=entries,
            tests=tuple(dict.fromkeys(test for run in used for test in run.tests)),
            set_aside={test: why for run in used for test, why in run.set_aside.items()},
            skipped=largest.skipped,
            unparsed=unparsed,
            pending=pending,
            missing_shards=missing_shards,
            out_of_date=out_of_date,
            matrix=all(run.matrix for run in used),
            population=largest.population if len(used) == 1 else None,
            basis=replace(
                used[-1].basis, inputs={key: value for run in used for key, value in run.basis.inputs.items()}
            ),
        )

    def some_results(self) -> Results:
        """`results`, for a command that has nothing to do without any."""
        results = self.results()
        if not results.entries:
            cause = (
                "files have changed since the last run" if results.out_of_date else "no mutant has been run"
            )
            raise UsageError(f"There is no valid verdict in {self._root}: {cause}. Run `audit mutate`.")
        return results

    def lookup(self, mutant: str) -> Stored | None:
        _, stored = self._load("WHERE id = ?", mutant)
        return stored[0][1] if stored else None

    def stored(self) -> list[Stored]:
        return [item for _, item in self._load()[1]]

    def origins(self) -> dict[str, str]:
        """Each stored mutant's id, with its file, or its campaign's name and a slash."""
        with self._reading() as database:
            return dict(database.execute("SELECT id, origin FROM verdicts"))

    def save(self, results: Results, existing: Mapping[str, Collection[str]]) -> None:
        """Add a run. `existing` holds every mutant's id for some files and campaigns; others are dropped."""
        try:
            self._save(results, existing)
        except DamagedStoreError:
            self._path.unlink()
            self._save(results, existing)

    def save_findings(self, findings: Mapping[str, Mapping[str, Any]]) -> None:
        with self._writing() as database:
            rows = [(json.dumps(finding), mutant) for mutant, finding in findings.items()]
            database.executemany("UPDATE verdicts SET finding = ? WHERE id = ?", rows)

    def _save(self, results: Results, existing: Mapping[str, Collection[str]]) -> None:
        checkout = Checkout(self._root)
        with self._writing() as database:
            current = {
                number for number, run in _runs(database).items() if not checkout.changed(run.basis.inputs)
            }
            query = "SELECT id, run, origin, outcome, finding FROM verdicts"
            before = {mutant: rest for mutant, *rest in database.execute(query)}
            # A run of other content, such as an old commit, must not displace what holds for the checkout.
            protected = current if checkout.changed(results.basis.inputs) else set()
            head = json.dumps(interchange.run_to_json(results))
            number = database.execute("INSERT INTO runs (data) VALUES (?)", (head,)).lastrowid
            rows = []
            for entry in results.entries:
                run, _, outcome, finding = before.get(entry.mutant.id, (None,) * 4)
                if run not in protected:
                    stands = outcome == entry.verdict.outcome and (run in current or entry.verdict.cached)
                    data = json.dumps(interchange.entry_to_json(replace(entry, accepted=None)))
                    row = (
                        entry.mutant.id,
                        number,
                        origin_of(entry.mutant),
                        entry.verdict.outcome.value,
                        data,
                    )
                    rows.append((*row, finding if stands else None))
            database.executemany("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?)", rows)
            files = {origin for _, origin, _, _ in before.values() if not origin.endswith("/")}
            whole = {path: () for path in files if not (self._root / path).exists()} | dict(existing)
            gone = [
                (mutant,)
                for mutant, (run, origin, _, _) in before.items()
                if origin in whole and mutant not in whole[origin] and run not in protected
            ]
            database.executemany("DELETE FROM verdicts WHERE id = ?", gone)
            database.execute("DELETE FROM runs WHERE number NOT IN (SELECT run FROM verdicts)")

    def _load(self, where: str = "", *values: str) -> tuple[dict[int, Results], list[tuple[int, Stored]]]:
        with self._reading() as database:
            runs = _runs(database)
            query = f"SELECT run, data, finding FROM verdicts {where} ORDER BY rowid"
            rows = database.execute(query, values).fetchall()
        checkout, reviews = Checkout(self._root), accepted.read(self._root)
        changes = {number: checkout.changed(runs[number].basis.inputs) for number in {row[0] for row in rows}}
        stored = []
        for number, data, finding in rows:
            row = json.loads(data) | {"finding": finding and json.loads(finding)}
            entry = accepted.applied(interchange.entry_from_json(row), reviews)
            # A new test can kill a survivor, but cannot undo a kill.
            changed = changes[number]
            if changed and entry.verdict.outcome.detected:
                changed = tuple(key for key in changed if not key.endswith("/"))
            basis = runs[number].basis
            stored.append((number, Stored(entry, changed, basis.pytest_args, basis.seed)))
        return runs, stored

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction(self._path if self._path.exists() else ":memory:", "BEGIN") as database:
            yield database

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        Project(self._root, self._root).state_dir()
        with self._transaction(self._path, "BEGIN IMMEDIATE") as database:
            yield database

    @contextmanager
    def _transaction(self, path: Path | str, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(path, timeout=120, isolation_level=None)) as database, database:
                # Only a power cut can then damage the file, and the next run remakes it.
                database.execute("PRAGMA synchronous = OFF")
                for statement in (*_SCHEMA, begin):
                    database.execute(statement)
                yield database
        except sqlite3.OperationalError as error:
            raise AuditError(
                f"Cannot use {path}: {error}. Put that right and run the command again."
            ) from None
        except sqlite3.DatabaseError as error:
            raise DamagedStoreError(f"{path} is damaged: {error}. `audit mutate` makes it anew.") from None


class DamagedStoreError(UsageError):
    pass


def _runs(database: sqlite3.Connection) -> dict[int, Results]:
    rows = database.execute("SELECT number, data FROM runs")
    return {number: interchange.run_from_json(json.loads(data), ()) for number, data in rows}
