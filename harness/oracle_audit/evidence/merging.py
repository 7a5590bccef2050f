"""Joining the results of shards."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import Results, in_reading_order

_MISSING_NAMED = 20


def merged(files: Mapping[str, Results]) -> Results:
    """`files` holds the results by the name of their file. A missing shard leaves the whole incomplete."""
    _refuse_differences(files)
    parts = sorted(files.values(), key=lambda part: part.shard or (0, 0))
    entries = {entry.mutant.id: entry for part in parts for entry in part.entries}
    missing = _missing(files)
    notes = [note for part in parts for note in part.notes]
    return replace(
        parts[0],
        complete=not missing and all(part.complete for part in parts),
        entries=in_reading_order(entries.values()),
        tests=tuple(dict.fromkeys(test for part in parts for test in part.tests)),
        set_aside={test: why for part in parts for test, why in part.set_aside.items()},
        unparsed={path: why for part in parts for path, why in part.unparsed.items()},
        pending=tuple(name for part in parts for name in part.pending),
        matrix=all(part.matrix for part in parts),
        shard=None,
        missing_shards=missing,
        basis=replace(
            parts[0].basis, inputs={key: value for part in parts for key, value in part.basis.inputs.items()}
        ),
        notes=tuple(dict.fromkeys(notes)),
        seconds=max(part.seconds or 0 for part in parts),
        floor_seconds=max(part.floor_seconds or 0 for part in parts),
    )


def _refuse_differences(files: Mapping[str, Results]) -> None:
    seen: dict[str, tuple[str, object]] = {}
    for name, part in files.items():
        facts: dict[str, object] = {"the commit": part.commit}
        facts |= {f"the content of {key}": value for key, value in part.basis.inputs.items()}
        facts["the number of shards"] = part.shard.of if part.shard else 1
        facts["the seed"] = part.basis.seed
        # A run that was stopped early has no plan, and one with no mutant has not started pytest.
        if part.plan:
            facts["the source, or the choice of mutants"] = part.plan
        if part.entries and not part.entries[0].campaign:
            facts["the arguments for pytest"] = part.basis.pytest_args
        for fact, value in facts.items():
            other, expected = seen.setdefault(fact, (name, value))
            if value != expected:
                raise UsageError(
                    f"{other} and {name} come from different code or runs: they differ in {fact}. "
                    "Run every shard on one commit, with the same options."
                )


def _missing(files: Mapping[str, Results]) -> tuple[str, ...]:
    shards = {name: part.shard or (1, 1) for name, part in files.items()}
    for (number, total), times in Counter(shards.values()).items():
        if times > 1:
            names = " and ".join(name for name, shard in shards.items() if shard == (number, total))
            raise UsageError(f"{names} each hold shard {number}/{total}. Give each shard once.")
    inherited = tuple(shard for part in files.values() for shard in part.missing_shards)
    total, present = next(iter(shards.values()))[1], {number for number, _ in shards.values()}
    absent = (f"{number}/{total}" for number in range(1, total + 1) if number not in present)
    return inherited + tuple(islice(absent, _MISSING_NAMED))
