"""From survivors to findings: record the tests, search near them, and judge what came back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

from oracle_audit.engine.engine import Engine
from oracle_audit.engine.job import Task
from oracle_audit.engine.verdict import Outcome
from oracle_audit.evidence.results import Entry
from oracle_audit.explain.example import Example
from oracle_audit.explain.finding import Kind
from oracle_audit.explain.program import is_import
from oracle_audit.explain.site import locate
from oracle_audit.explain.starting_points import StartingPoints, Target, nearest_reached
from oracle_audit.mutation.source import Sources
from oracle_audit.render.text import count

MUTANTS_PER_TASK = 24
"""Neighbours share the original's runs, and their tests. Fixed, so that results do not depend on --jobs."""


@dataclass(frozen=True)
class Explained:
    entry: Entry
    finding: dict[str, Any]
    example: Example | None = None


def explain(
    engine: Engine,
    entries: Sequence[Entry],
    sources: Sources,
    files: Sequence[str],
    seconds: float,
    histories: Mapping[str, int],
) -> Iterator[Explained]:
    """`files` are the project's own source; `seconds` is the CPU time to search for each mutant.

    `histories` counts those of the kit's grammars that have already failed to tell each mutant apart.
    """
    by_id = {entry.mutant.id: entry for entry in entries}
    targets = {name: _target(engine, entry, sources) for name, entry in by_id.items()}
    starts = StartingPoints(engine, files)
    starts.record(targets.values())
    shared = {"sources": files, "values": starts.values(), "seconds": seconds}
    groups = _groups(list(targets.values()))
    while groups:
        tasks = [_task(group, starts, shared) for group in sorted(groups, key=len, reverse=True)]
        groups = []
        for result in engine.perform(tasks):
            reports = {report["id"]: report for report in result.reports if "id" in report}
            left = [order["id"] for order in result.task.payload["mutants"] if order["id"] not in reports]
            # A search that dies takes the blame, and those after it start again. If none began, none will.
            blamed = left[:1] if result.reports else left
            reports |= {name: {"problems": [f"the search was stopped: {result.stopped}"]} for name in blamed}
            if rest := [targets[name] for name in left if name not in reports]:
                groups.append(rest)
            for name, report in reports.items():
                witness = report.get("witness")
                finding = _finding(report, by_id[name], targets[name], engine, starts, histories.get(name, 0))
                yield Explained(by_id[name], finding, witness and Example.from_plain(witness["example"]))


def _target(engine: Engine, entry: Entry, sources: Sources) -> Target:
    mutant = entry.mutant
    site = locate(sources[mutant.path].text, mutant.edits[0])
    elsewhere = len(mutant.edits) > 1
    on_import = elsewhere or not site.function or (engine.runs_at_import(mutant) and site.lines[0] > 0)
    return Target(mutant, site, on_import, frozenset(engine.tests_reaching(mutant)))


def _groups(targets: Sequence[Target]) -> list[list[Target]]:
    by_file: dict[str, list[Target]] = defaultdict(list)
    for target in sorted(targets, key=lambda target: target.mutant.edits[0].start):
        by_file[target.mutant.path].append(target)
    groups = []
    for neighbours in by_file.values():
        parts = -(-len(neighbours) // MUTANTS_PER_TASK)
        groups += [
            neighbours[len(neighbours) * n // parts : len(neighbours) * (n + 1) // parts]
            for n in range(parts)
        ]
    return groups


def _task(group: Sequence[Target], starts: StartingPoints, shared: Mapping[str, Any]) -> Task:
    orders = [
        {
            "id": target.mutant.id,
            "edits": [astuple(edit) for edit in target.mutant.edits],
            "site": asdict(target.site),
            "on_import": target.on_import,
            "seeds": starts.seeds(target),
        }
        for target in group
    ]
    payload = {**shared, "path": group[0].mutant.path, "mutants": orders}
    return Task(
        "oracle_audit.explain.task:explain", payload, seconds=30 + len(group) * (2 * shared["seconds"] + 2)
    )


def _finding(
    report: Mapping[str, Any],
    entry: Entry,
    target: Target,
    engine: Engine,
    starts: StartingPoints,
    histories: int,
) -> dict[str, Any]:
    if seen := report.get("unasserted"):
        summary = f"{seen['test']} already gets a different result, and does not check it."
        return {"finding": Kind.UNASSERTED, "summary": summary, "test": seen["test"], **_shown(seen)}
    if seen := report.get("witness"):
        summary = "No test checks an input that tells it apart, but there is one."
        return {"finding": Kind.UNTESTED_INPUT, "summary": summary, **_shown(seen)}
    inputs = report.get("inputs", {"recorded": 0, "generated": 0, "compared": 0})
    tried = (
        f"{count(inputs['recorded'] + inputs['generated'], 'input')} "
        f"({inputs['recorded']:,} from the tests, {inputs['generated']:,} generated)"
    )
    if histories:
        summary = f"No difference was found in up to {histories:,} histories of the grammars, or {tried}."
        return {
            "finding": Kind.NO_DIFFERENCE,
            "summary": summary,
            "inputs": inputs | {"histories": histories},
        }
    if inputs["compared"]:
        summary = f"No difference was found in {tried}, of which {inputs['compared']:,} ran the edit."
        return {"finding": Kind.NO_DIFFERENCE, "summary": summary, "inputs": inputs}
    lines = engine.reached_lines(target.mutant.path)
    # A test that only reads the file makes its mutants survivors, though it never runs them.
    only_read = (
        not target.on_import and target.site.lines[0] > 0 and lines.keys().isdisjoint(target.site.lines)
    )
    if (entry.verdict.outcome is Outcome.UNREACHED or only_read) and not report["problems"]:
        finding = {
            "finding": Kind.UNREACHED,
            "summary": f"No test runs it, nor did any of {tried}.",
            "inputs": inputs,
        }
        if line := nearest_reached(target, lines):
            finding["nearest"] = {"path": target.mutant.path, "line": line, "tests": list(lines[line])}
        return finding
    reason = "the tests' calls do not reach it without their mocks and fixtures"
    if report["problems"]:
        reason = report["problems"][0]
    elif obstacle := starts.obstacle(target.site):
        reason = f"its input holds {obstacle}, which cannot be written as source"
    summary = f"The original and the mutant cannot be compared: {reason}."
    return {"finding": Kind.NOT_COMPARABLE, "summary": summary, "reason": reason}


def _shown(seen: Mapping[str, Any]) -> dict[str, Any]:
    program = Example.from_plain(seen["example"]).program
    call = "\n".join(statement for statement in program if not is_import(statement))
    return {"call": call, "original": seen["original"], "mutant": seen["mutant"], "public": seen["public"]}
