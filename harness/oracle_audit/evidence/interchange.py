"""Results as JSON: the `--json` file, and the rows of the store."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oracle_audit import __version__
from oracle_audit.engine.verdict import Outcome, TestResult, Verdict
from oracle_audit.errors import UsageError
from oracle_audit.evidence.gate import interval
from oracle_audit.evidence.results import Acceptance, Basis, Entry, Results, Shard
from oracle_audit.evidence.shape import RUN, check_shape
from oracle_audit.mutation.mutant import Edit, Mutant

FORMAT = 1
"""Fields may be added without a new format: the reader passes over those that it does not know."""
MAX_BYTES = 1_000_000_000
Json = dict[str, Any]


def dumps(results: Results) -> str:
    """One line for each mutant, which suits `grep` and `diff`."""
    tally = results.tally
    head = run_to_json(results) | {
        "score": tally.score,
        "interval": interval(results),
        "counts": {**{outcome.value: n for outcome, n in tally.counts.items()}, "accepted": tally.accepted},
    }
    if results.matrix:
        head["kills"] = results.kills
        head["tests_that_kill_nothing"] = [test for test, kills in results.kills.items() if not kills]
    fields = "".join(f"{json.dumps(key)}: {json.dumps(value)},\n " for key, value in head.items())
    mutants = ",".join(f"\n  {json.dumps(entry_to_json(entry))}" for entry in results.entries)
    return f'{{{fields}"mutants": [{mutants}]}}\n'


def read(path: Path) -> Results:
    advice = "Pass a file that `audit mutate --json` wrote."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Use more shards.")
        data = json.loads(path.read_bytes(), parse_float=_finite, parse_constant=_finite)
        if data["format"] != FORMAT:
            raise UsageError(
                f"{path} has format {data['format']!r}, and this version reads {FORMAT}. {advice}"
            )
        check_shape(data, RUN)
        return run_from_json(data, tuple(entry_from_json(row) for row in data["mutants"]))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {advice}") from None
    except KeyError as error:
        raise UsageError(f"{path} lacks the field {error}. {advice}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{path} does not hold results: {error}. {advice}") from None


def _finite(written: str) -> float:
    if math.isfinite(number := float(written)):
        return number
    raise ValueError(f"{written:.60} is not a finite number")


def run_to_json(results: Results) -> Json:
    shard = results.shard
    return {
        "format": FORMAT,
        "version": __version__,
        "commit": results.commit,
        "complete": results.complete,
        "seconds": results.seconds,
        "floor_seconds": results.floor_seconds,
        "seed": results.basis.seed,
        "pytest_args": results.basis.pytest_args,
        "matrix": results.matrix,
        "population": results.population,
        "shard": shard and {"number": shard.number, "of": shard.of},
        "missing_shards": results.missing_shards,
        "plan": results.plan,
        "out_of_date": results.out_of_date,
        "pending": results.pending,
        "set_aside": dict(results.set_aside),
        "skipped": dict(results.skipped),
        "unparsed": dict(results.unparsed),
        "notes": results.notes,
        "tests": results.tests,
        "inputs": dict(results.basis.inputs),
    }


def run_from_json(data: Json, entries: tuple[Entry, ...]) -> Results:
    shard = data["shard"]
    if shard and not 1 <= shard["number"] <= shard["of"]:
        raise ValueError(f"there is no shard {shard['number']}/{shard['of']}")
    return Results(
        commit=data["commit"],
        complete=data["complete"],
        entries=entries,
        tests=tuple(data["tests"]),
        set_aside=dict(data["set_aside"]),
        skipped=dict(data["skipped"]),
        unparsed=dict(data["unparsed"]),
        pending=tuple(data["pending"]),
        out_of_date=data["out_of_date"],
        matrix=data["matrix"],
        population=data["population"],
        shard=shard and Shard(shard["number"], shard["of"]),
        missing_shards=tuple(data["missing_shards"]),
        plan=data["plan"],
        basis=Basis(dict(data["inputs"]), tuple(data["pytest_args"]), data["seed"]),
        notes=tuple(data["notes"]),
        seconds=data["seconds"],
        floor_seconds=data["floor_seconds"],
    )


def entry_to_json(entry: Entry) -> Json:
    mutant, verdict = entry.mutant, entry.verdict
    row = {
        "id": mutant.id,
        "path": mutant.path,
        "line": mutant.line,
        "scope": mutant.scope,
        "operator": mutant.operator,
        "outcome": entry.outcome,
        "killed_by": verdict.killed_by,
        "cached": verdict.cached,
        "reason": verdict.reason,
        "input": entry.input,
        "route": verdict.route,
        "seconds": round(verdict.seconds, 5),
        "tests_run": verdict.tests_run,
        "diff": entry.diff,
        "edits": [_fields(edit) for edit in mutant.edits],
        "results": [_fields(result) for result in verdict.results],
    }
    if entry.accepted:
        row["accepted"] = _fields(entry.accepted) | {"outcome": verdict.outcome}
    if entry.finding:
        row["finding"] = entry.finding
    if entry.holds is not None:
        row["holds"] = entry.holds
    return row


def entry_from_json(row: Mapping[str, Any]) -> Entry:
    edits = tuple(Edit(**_known(Edit, edit)) for edit in row["edits"])
    mutant = Mutant(row["id"], row["operator"], row["scope"], edits)
    if not mutant.edits:
        raise ValueError(f"{mutant.id} has no edits")
    accepted = row.get("accepted")
    verdict = Verdict(
        mutant.id,
        Outcome((accepted or row)["outcome"]),
        row["killed_by"],
        row["reason"],
        tuple(_test_result(**_known(TestResult, result)) for result in row["results"]),
        row["tests_run"],
        row["route"],
        row["seconds"],
        row["cached"],
    )
    acceptance = Acceptance(accepted["disposition"], accepted["reason"]) if accepted else None
    return Entry(mutant, row["diff"], verdict, acceptance, row.get("finding"), row.get("holds"))


def _test_result(outcome: str, facts: list[Json], **rest: Any) -> TestResult:
    return TestResult(outcome=Outcome(outcome), facts=tuple(facts), **rest)


def _known(kind: type[Edit | TestResult], values: Json) -> Json:
    return {name: values[name] for name in kind.__dataclass_fields__ if name in values}


def _fields(value: Edit | TestResult | Acceptance) -> Json:
    # `dataclasses.asdict` copies deeply, which is many times slower.
    return {name: getattr(value, name) for name in value.__dataclass_fields__}
