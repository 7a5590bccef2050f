"""From a whole run of a campaign to its evidence, with the measurements that need more runs."""

import ast
import json
import platform
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from oracle_audit import __version__
from oracle_audit.campaigns.borrowing import Borrowing
from oracle_audit.campaigns.judgement import Judgement
from oracle_audit.campaigns.lanes import LaneRun, baseline_lanes, lanes_in
from oracle_audit.campaigns.replay import narrowed, replay
from oracle_audit.engine.engine import Engine
from oracle_audit.engine.job import Task
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.mutation.diff import readable_diff
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.source import SourceError, Sources
from oracle_audit.records.claims import Claims, is_subject
from oracle_audit.records.evidence import Function, Lane, MutantResult, Replay

PROBE = "oracle_audit.campaigns.probe:measure"
# The kit's controls run a lane about ten times over, under a profiler.
PROBE_SECONDS, PROBE_FACTOR = 30, 200


@dataclass(frozen=True)
class Tried:
    mutant: Mutant
    verdict: Verdict
    """As the engine gave it."""
    judgement: Judgement


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("pytest", "hypothesis")}
    return {
        "oracle-audit": __version__,
        "Python": platform.python_version(),
        **libraries,
        "platform": sys.platform,
    }


def mutant_result(tried: Tried, sources: Sources) -> MutantResult:
    judgement = tried.judgement
    named, death, verdict = judgement.named, judgement.death, judgement.verdict
    declared = {key: getattr(named, key) for key in ("checkpoint", "killed_by", "witness", "equivalent")}
    return MutantResult(
        name=named.name,
        why=named.why,
        paths=list(dict.fromkeys(edit.path for edit in tried.mutant.edits)),
        line=tried.mutant.line,
        diff=readable_diff(tried.mutant, sources, context=2),
        # Through JSON, which has no type for TOML's dates.
        declared=json.loads(
            json.dumps({key: value for key, value in declared.items() if value}, default=str)
        ),
        outcome=verdict.outcome.value,
        problem=judgement.problem,
        killed_by=verdict.killed_by or "",
        checkpoint=death.checkpoint if death else "",
        case=death.pinned_case if death else "",
        history=death.history if death else "",
        message=death.message if death else verdict.reason * verdict.outcome.detected,
        location=death.result.location if death and not death.checkpoint else "",
        token=(death and death.failure.get("token")) or "",
        lanes=judgement.lanes,
    )


def measured_lanes(engine: Engine, sources: Sources, claims: Claims) -> list[Lane]:
    baseline = engine.baseline()
    runs = list(baseline_lanes(baseline))
    tests = {run.test for run in runs}
    tasks = [
        Task(PROBE, test.id, PROBE_SECONDS + PROBE_FACTOR * test.seconds)
        for test in sorted(baseline.tests, key=lambda test: -test.seconds)
        if test.id in tests
    ]
    measured: dict[tuple[str, ...], Any] = {}
    modules: dict[str, str] = {}
    for result in engine.perform(tasks) if tasks else ():
        for report in map(json.loads, result.reports):
            modules |= report["modules"]
            for run in lanes_in(result.task.payload, report["facts"]):
                measured[run.test, run.name, *run.driven_oracle] = run.measured
    borrowing = Borrowing(sources, modules, lambda path: is_subject(path, claims))
    return [_lane(run, measured.get((run.test, run.name, *run.driven_oracle)), borrowing) for run in runs]


def _lane(run: LaneRun, measured: dict[str, Any] | None, borrowing: Borrowing) -> Lane:
    said = run.declaration
    model, grammar = said["parts"]["model"], run.tally["grammar"]
    return Lane(
        test=run.test,
        lane=run.name,
        oracle=said["oracle"],
        driver=said["driver"],
        seed=said["seed"],
        budget=said["budget"],
        parts={name: {**part, "doc": bool(part["doc"].strip())} for name, part in said["parts"].items()},
        checkpoints=said["checkpoints"],
        axes=said["axes"],
        tally={
            **{key: run.tally[key] for key in ("passed", "cases", "comparisons", "reach")},
            "values": {name: _range(seen) for name, seen in run.tally["values"].items()},
            "grammar": grammar
            and {**grammar, "pinned": len(grammar["pinned"]), "near_misses": len(grammar["near_misses"])},
        },
        measured=measured and {key: measured[key] for key in measured if key not in ("kind", "driver_calls")},
        borrowed=borrowing.by_function_at(model["file"], model["line"]) if model["file"] else [],
    )


def _range(seen: dict[str, Any]) -> dict[str, Any]:
    return {key: seen[key] for key in seen if key != "seen"}


def ablation(lanes: Sequence[Lane], tried: Sequence[Tried], claims: Claims) -> dict[str, dict[str, int]]:
    """A kill is lost when no cell with the held value fails. Fixed lanes report all failing cells."""
    failing: dict[str, list[list[Any]]] = {lane["oracle"]: [] for lane in lanes if lane["lane"] == "fixed"}
    for one in tried:
        if one.verdict.outcome is Outcome.KILLED and is_subject(one.mutant.path, claims):
            runs = [run for result in one.verdict.results for run in lanes_in(result.test, result.facts)]
            for oracle, kills in failing.items():
                failures = (
                    failure for run in runs if run.driven_oracle[0] == oracle for failure in run.failures
                )
                cells = [failure["history"] for failure in failures if failure["origin"] == "enumerated"]
                kills += [cells] if cells else []
    axes = {lane["oracle"]: lane["axes"] for lane in lanes}
    return {
        oracle: {
            axis: min(
                sum(all(cell.get(axis) != value for cell in cells) for cells in kills) for value in values
            )
            for axis, values in axes[oracle].items()
        }
        for oracle, kills in failing.items()
    }


def direct_replay(
    engine: Engine, tried: Sequence[Tried], root: Path, selection: Sequence[str]
) -> Replay | None:
    """The first kill that has a token, run again from that token alone in a fresh interpreter."""
    for one in tried:
        death = one.judgement.death
        if death and death.failure.get("token") and not one.judgement.problem:
            arguments = narrowed(root, selection, death.result.test)
            again = replay(engine, one.mutant, arguments, death.failure["token"])
            same = again.outcome is Outcome.KILLED and again.checkpoint == death.checkpoint
            return Replay(mutant=one.judgement.named.name, same=same and again.history == death.history)
    return None


def subject_functions(
    engine: Engine, sources: Sources, paths: Sequence[str], mutants: Sequence[Mutant]
) -> Iterator[Function]:
    for path in paths:
        try:
            tree = ast.parse(sources[path].text)
        except SourceError, SyntaxError, ValueError, RecursionError:
            yield Function(path=path, name="(not readable)", mutated=False, reached=False)
            continue
        edits = [edit for mutant in mutants for edit in mutant.edits if edit.path == path]
        reached = engine.reached_lines(path)
        for name, node in _functions(tree, ""):
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            last = node.end_lineno or first
            yield Function(
                path=path,
                name=name,
                mutated=any(edit.line <= last and first <= edit.end_line for edit in edits),
                reached=any(reached.get(line) for line in range(node.body[0].lineno, last + 1)),
            )


def _functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    """Functions and methods with a body to mutate. A nested function counts as part of the outer one."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            if not all(
                isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant) for line in child.body
            ):
                yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from _functions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _functions(child, prefix)
