"""What one whole run of a campaign showed, as the JSON that `reports/NAME.json` holds."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from oracle_audit.engine.verdict import Outcome
from oracle_audit.files import write_atomically
from oracle_audit.project import Project
from oracle_audit.records.claims import Claims
from oracle_audit.records.content import Content
from oracle_audit.records.digest import digest

FORMAT = 1
RUNS_KEPT = 50
LINE_LENGTH = 240


class Lane(TypedDict):
    """One lane of a kit oracle, with no mutant. docs/kit.md describes the facts."""

    test: str
    lane: str
    oracle: str
    driver: str
    seed: int | None
    budget: int | None
    parts: dict[str, dict[str, Any]]
    checkpoints: dict[str, str]
    axes: dict[str, list[Any]]
    tally: dict[str, Any]
    measured: dict[str, Any] | None
    borrowed: list[str]
    """The subject's names that the model's source uses."""


class LaneResult(TypedDict):
    test: str
    lane: str
    seed: int | None
    outcome: str
    checkpoint: str


class MutantResult(TypedDict):
    name: str
    why: str
    paths: list[str]
    line: int
    diff: str
    declared: dict[str, Any]
    """Those of `checkpoint`, `killed_by`, `witness` and `equivalent` that the campaign gives."""
    outcome: str
    problem: str
    """How it failed to do as declared; empty if it did."""
    killed_by: str
    checkpoint: str
    case: str
    """The name of the pinned case that it died on, if any."""
    history: str
    message: str
    location: str
    token: str
    lanes: list[LaneResult]


class Function(TypedDict):
    path: str
    name: str
    mutated: bool
    reached: bool


class Replay(TypedDict):
    mutant: str
    same: bool


class Evidence(TypedDict):
    campaign: str
    head: str | None
    """The commit that was checked out, or exported, for the run."""
    uncommitted: list[str]
    """The executable files that differed from it."""
    versions: dict[str, str]
    seed: int | None
    selection: list[str]
    extra_args: list[str]
    """What followed `--` on the command line."""
    addopts: str
    confirmed: bool
    claims: Claims
    passed: list[str]
    skipped: list[str]
    flaky: dict[str, str]
    lanes: list[Lane]
    mutants: list[MutantResult]
    ablation: dict[str, dict[str, int]]
    """By oracle and axis: the fewest kills lost when the axis is held at one value."""
    replay: Replay | None
    functions: list[Function]
    content: Content


def is_kill(mutant: MutantResult) -> bool:
    return mutant["outcome"] == "killed" and not mutant["problem"]


def oracles_of(lanes: Sequence[Lane]) -> dict[str, list[Lane]]:
    """The lanes of each oracle. An oracle with several drivers is listed once for each."""
    drivers = Counter(oracle for oracle, _ in {(lane["oracle"], lane["driver"]) for lane in lanes})
    grouped: dict[str, list[Lane]] = {}
    for lane in lanes:
        name = lane["oracle"] + (f" ({lane['driver']})" if drivers[lane["oracle"]] > 1 else "")
        grouped.setdefault(name, []).append(lane)
    return grouped


def lane_outcomes(mutant: MutantResult) -> dict[str, str]:
    """For each kind of lane that ran, the strongest result among the oracles."""
    strongest_last = sorted(mutant["lanes"], key=lambda lane: -list(Outcome).index(Outcome(lane["outcome"])))
    return {lane["lane"]: lane["outcome"] for lane in strongest_last}


def sealed(value: dict[str, Any]) -> str:
    """JSON that ends with a digest of the rest."""
    return _laid_out(value | {"digest": digest(value)}, "") + "\n"


def _laid_out(value: object, indent: str) -> str:
    """Small values take one line each, which keeps the file short and its diffs readable."""
    line, inner = json.dumps(value), indent + " "
    if len(line) <= LINE_LENGTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, dict):
        items = [f"{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
    else:
        items = [_laid_out(item, inner) for item in value]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{line[-1]}"


def is_intact(value: dict[str, Any]) -> bool:
    return bool(value.get("digest") == digest({key: value[key] for key in value if key != "digest"}))


class Shelf:
    """The evidence of recent runs in `.audit/`: for each campaign, the latest run on each content."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.home / ".audit" / f"evidence-{FORMAT}"

    def campaigns(self) -> list[str]:
        return sorted({path.parent.name for path in self._folder.glob("*/*.json")})

    def runs(self, campaign: str) -> list[Evidence]:
        """Newest first. A damaged or edited file is no evidence."""
        runs = []
        for path in self._files(campaign):
            try:
                value = json.loads(path.read_bytes())
            except OSError, ValueError, RecursionError:
                continue
            if isinstance(value, dict) and is_intact(value):
                runs.append(value["evidence"])
        return runs

    def put(self, evidence: Evidence) -> None:
        self._project.state_dir()
        path = self._folder / evidence["campaign"] / f"{digest(evidence['content'])[:32]}.json"
        write_atomically(path, sealed({"evidence": evidence}))
        for old in self._files(evidence["campaign"])[RUNS_KEPT:]:
            old.unlink(missing_ok=True)

    def _files(self, campaign: str) -> list[Path]:
        files = (self._folder / campaign).glob("*.json")
        return sorted(files, key=lambda path: (path.stat().st_mtime_ns, path.name), reverse=True)
