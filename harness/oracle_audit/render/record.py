"""Audit records and their index, as Markdown. The same record always gives the same bytes."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2

from oracle_audit.campaigns.lanes import LANES
from oracle_audit.explain import finding
from oracle_audit.records.digest import digest
from oracle_audit.records.evidence import Evidence, Lane, MutantResult, is_kill, lane_outcomes, oracles_of
from oracle_audit.records.record import SIGNATURE, Record
from oracle_audit.render import escape
from oracle_audit.render.campaign import lane_word, tally
from oracle_audit.render.text import count
from oracle_audit.render.words import clipped, witness_text

HERE = Path(__file__).parent
CELL_LENGTH = 110
_SOURCES = (
    *("templates/record.md.j2", "templates/index.md.j2", "record.py", "campaign.py", "escape.py", "text.py"),
    *("words.py", "../records/evidence.py", "../explain/finding.py"),
)


@cache
def fingerprint() -> str:
    """Changes whenever the same record might render to other bytes."""
    return digest([(HERE / name).read_text(encoding="utf-8") for name in _SOURCES])[:16]


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(
        text=escape.text,
        prose=escape.prose,
        code=escape.code,
        fenced=escape.fenced,
        cell=lambda value: escape.prose(value, in_cell=True),
        cell_code=lambda value: escape.cell_code(clipped(" ".join(value.split()), CELL_LENGTH)),
        paragraphs=_paragraphs,
        short=lambda commit: escape.code(commit[:12]),
        counted=count,
        url=quote,
        lane_word=lane_word,
        lane_outcomes=lane_outcomes,
        witness=witness_text,
        details=finding.details,
        tally=tally,
    )
    templates.globals.update(signature=SIGNATURE, rules=_rules, only_attested=_only_attested)
    return templates


def markdown(record: Record) -> str:
    evidence = record["evidence"]
    mutants = evidence["mutants"]
    oracles = oracles_of(evidence["lanes"])
    survivors = sorted(mutants, key=lambda mutant: finding.rank(record["findings"].get(mutant["name"])))
    context = {
        "record": record,
        "evidence": evidence,
        "claims": evidence["claims"],
        "mutants": mutants,
        "by_name": {mutant["name"]: mutant for mutant in mutants},
        "problems": [mutant for mutant in survivors if mutant["problem"]],
        "lanes": [name for name in LANES if any(lane["lane"] == name for lane in evidence["lanes"])],
        "oracles": [_OracleView.of(name, lanes) for name, lanes in oracles.items()],
        "generated_alone": _generated_alone(mutants),
        "unmeasurable": [
            row["rule"] for row in record["orc"] if not row["measurable"] and not row["attested"]
        ],
        "selection": shlex.join(["pytest", *evidence["selection"], *evidence["extra_args"]]),
        "commands": "\n".join(_commands(record, evidence)),
    }
    return _templates().get_template("record.md.j2").render(context)


def index(records: Sequence[Record]) -> str:
    return _templates().get_template("index.md.j2").render(records=records)


def _paragraphs(value: str) -> str:
    lines = "\n".join(line.strip() for line in value.splitlines())
    return "\n\n".join(escape.prose(paragraph) for paragraph in lines.split("\n\n") if paragraph.strip())


def _rules(record: Record, verdict: str) -> list[str]:
    return [row["rule"] for row in record["orc"] if row["verdict"] == verdict]


def _only_attested(record: Record, verdict: str) -> list[str]:
    return [row["rule"] for row in record["orc"] if row["verdict"] == verdict and not row["measured"]]


def _generated_alone(mutants: Sequence[MutantResult]) -> dict[str, int]:
    kills = (lane_outcomes(mutant) for mutant in mutants if is_kill(mutant))
    return Counter(lane for outcomes in kills for lane, outcome in outcomes.items() if outcome == "killed")


def _commands(record: Record, evidence: Evidence) -> Iterator[str]:
    name, at = record["campaign"], ["--commit", record["commit"]]
    seed = [] if evidence["seed"] is None else ["--seed", str(evidence["seed"])]
    extra = ["--", *evidence["extra_args"]] if evidence["extra_args"] else []
    yield "# The whole campaign, on the reviewed commit"
    yield shlex.join(["audit", "mutate", "--campaign", name, *at, "--no-cache", *seed, *extra])
    yield "# One mutant on its recorded history, with pytest's output"
    yield shlex.join(["audit", "replay", f"{name}/{evidence['mutants'][0]['name']}", *at])
    yield "# This record against its evidence, and against a new run on your checkout"
    yield shlex.join(["audit", "verify", "--rerun", name])


class _State(NamedTuple):
    name: str
    """Empty for the row that sums up a grammar's cells."""
    minimum: str
    hits: list[str]
    """Enumerated, pinned, seeded, seedless."""


class _OracleView(NamedTuple):
    name: str
    lanes: dict[str, Lane]
    comparisons: Counter[str]
    checkpoints: dict[str, str]
    states: list[_State]
    ranges: list[str]
    larger_budget: list[str]

    @classmethod
    def of(cls, name: str, group: Sequence[Lane]) -> _OracleView:
        lanes = {lane["lane"]: lane for lane in group}
        comparisons: Counter[str] = Counter()
        for lane in group:
            comparisons.update(lane["tally"]["comparisons"])
        reach = group[0]["tally"]["reach"]
        cells = [state for state in reach if reach[state]["cell"]]
        states = [_state(lanes, "", cells)] if cells else []
        states += [_state(lanes, state, [state]) for state in reach if state not in cells]
        measured = lanes["seeded"]["measured"] if "seeded" in lanes else None
        later = [state for state in (measured or {}).get("larger_budget") or () if state not in cells]
        return cls(name, lanes, comparisons, group[0]["checkpoints"], states, list(_ranges(group)), later)


def _state(lanes: dict[str, Lane], name: str, states: list[str]) -> _State:
    def tallies(lane: str) -> list[dict[str, Any]]:
        reach = lanes[lane]["tally"]["reach"] if lane in lanes else {}
        return [reach[state] for state in states if state in reach]

    def hits(lane: str, origin: str = "") -> str:
        found = [one["by_origin"].get(origin, 0) if origin else one["hits"] for one in tallies(lane)]
        return "-" if not found else f"{found[0]:,}" if name else f"{sum(map(bool, found))} of {len(states)}"

    fixed, drawn = tallies("fixed"), tallies("seeded") or tallies("seedless")
    minimum = " / ".join(str(side[0]["minimum"]) if side else "-" for side in (fixed, drawn))
    origins = [hits("fixed", "enumerated"), hits("fixed", "pinned"), hits("seeded"), hits("seedless")]
    return _State(name, minimum, origins)


def _ranges(lanes: Sequence[Lane]) -> Iterator[str]:
    axes = lanes[0]["axes"]
    for field in lanes[0]["tally"]["values"]:
        seen = [lane["tally"]["values"].get(field, {}) for lane in lanes]
        text = f"{max(one.get('distinct', 0) for one in seen)} distinct"
        for suffix, unit in (("", ""), ("_length", " long")):
            if bounds := [one[key] for one in seen for key in (f"min{suffix}", f"max{suffix}") if key in one]:
                text = f"{min(bounds)} to {max(bounds)}{unit}"
        yield f"`{field}` " + (f"(axis of {len(axes[field])})" if field in axes else text)
