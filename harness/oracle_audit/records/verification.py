"""Checking a record against its evidence and git, and against a new run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import TemplateError

from oracle_audit.evidence import git
from oracle_audit.records import content, orc, record
from oracle_audit.records.evidence import Evidence, Lane, MutantResult
from oracle_audit.records.measures import GAUGES, Review, names
from oracle_audit.records.record import INDEX, BrokenRecordError, Record
from oracle_audit.render import record as render
from oracle_audit.render.words import some


@dataclass
class Check:
    campaign: str
    record: Record | None = None
    faults: list[str] = field(default_factory=list)
    """Why the record is not consistent."""
    notes: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """The files of the checkout that are not as the record names them."""
    differences: list[str] | None = None
    """From a new run, if there was one."""

    @property
    def holds(self) -> bool:
        return not (self.faults or self.differences)

    @property
    def status(self) -> str:
        if self.faults:
            return "does not verify"
        if self.differences is None:
            return "consistent, not rerun"
        return (
            "consistent, but not reproduced on this head" if self.differences else "reproduced on this head"
        )


def check(root: Path, campaign: str) -> Check:
    result, path = Check(campaign), record.markdown_path(campaign)
    try:
        result.record = found = record.load(root, campaign)
        text = record.read_text(root, path)
        if record.text_digest(text) != found["markdown_sha256"]:
            result.faults.append(f"{path} was edited: it does not match the digest in its evidence")
        elif found["renderer"] != render.fingerprint():
            result.notes.append("Another version of the template wrote it, so only its digest was compared.")
        elif record.text_digest(render.markdown(found)) != found["markdown_sha256"]:
            result.faults.append(
                f"{path} is not what its evidence renders to: it was edited, "
                f"or a formatter has reordered the keys of {record.json_path(campaign)}"
            )
        _against_git(root, found, result)
    except BrokenRecordError as error:
        result.faults.append(str(error))
    except (LookupError, TypeError, ValueError, AttributeError, TemplateError) as error:
        # Only a file that was edited and then given a new digest can be of another shape.
        result.record = None
        result.faults.append(f"{record.json_path(campaign)} is malformed ({type(error).__name__}: {error})")
    return result


def _against_git(root: Path, found: Record, result: Check) -> None:
    ran_on = found["evidence"]["content"]
    named = {**ran_on, **found["documents"]}
    for commit, files in {found["executable_commit"]: ran_on, found["commit"]: named}.items():
        if git.find_commit(root, commit) != commit:
            result.notes.append(
                f"Commit {commit[:12]} is not in this clone, so its content was not compared."
            )
        elif different := content.differences(files, content.at_commit(root, commit)):
            result.faults.append(
                f"commit {commit[:12]} does not hold the content named for {names(different)}"
            )
    in_git = git.repository_root(root) is not None
    now = content.in_checkout(root, named) if in_git else git.working_blobs(root, named)
    result.changed = content.differences(named, now)


def index_fault(root: Path, checks: Sequence[Check]) -> str:
    records = [one.record for one in checks if one.record and one.holds]
    if len(records) < len(checks) or not record.is_ours(root, INDEX):
        return ""
    if any(one["renderer"] != render.fingerprint() for one in records):
        return ""
    same = record.text_digest(record.read_text(root, INDEX)) == record.text_digest(render.index(records))
    return "" if same else f"{INDEX} does not match the records"


def differences(recorded: Evidence, fresh: Evidence) -> Iterator[str]:
    """Outcomes, checkpoints and reach. What a seedless lane draws differs by design, and is left out."""
    yield from _compared(
        "mutant", *({m["name"]: _death(m) for m in run["mutants"]} for run in (recorded, fresh))
    )
    yield from _compared(
        "lane", *({_title(lane): _reach(lane) for lane in run["lanes"]} for run in (recorded, fresh))
    )
    yield from _compared("the rule", _measured(recorded), _measured(fresh))


def _death(mutant: MutantResult) -> dict[str, object]:
    lanes = {f"`{one['test']}`": one["outcome"] for one in mutant["lanes"] if one["lane"] != "seedless"}
    return {
        "outcome": mutant["outcome"] + (", not as declared" if mutant["problem"] else ""),
        "checkpoint": f"`{mutant['checkpoint']}`" if mutant["checkpoint"] else "none",
        **lanes,
    }


def _title(lane: Lane) -> str:
    return lane["test"] if lane["lane"] in lane["test"] else f"{lane['test']}, {lane['lane']}"


def _reach(lane: Lane) -> dict[str, object]:
    tally = lane["tally"]
    values: dict[str, object] = {
        f"minimum of `{state}`": one["minimum"] for state, one in tally["reach"].items()
    }
    if lane["lane"] != "seedless":
        values["number of histories"] = sum(tally["cases"].values())
        values |= {
            f"count of comparisons at `{name}`": number for name, number in tally["comparisons"].items()
        }
        values |= {f"reach of `{state}`": one["hits"] for state, one in tally["reach"].items()}
    return values


def _measured(evidence: Evidence) -> dict[str, dict[str, object]]:
    """Whether each rule that the kit measures fails."""
    rows = orc.rows(Review(evidence, "", {}, None))
    failing = {row["rule"]: row["verdict"] == "fail" for row in rows if GAUGES[row["rule"]].needs_kit}
    return {rule: {"measurement": "failing" if fails else "not failing"} for rule, fails in failing.items()}


def _compared(
    kind: str, before: Mapping[str, Mapping[str, object]], now: Mapping[str, Mapping[str, object]]
) -> Iterator[str]:
    for name in {**before, **now}:
        if name not in now:
            yield f"{kind} `{name}` is gone"
        elif name not in before:
            yield f"{kind} `{name}` is not in the record"
        elif before[name] != now[name]:
            old, new = before[name], now[name]
            keys = [key for key in {**old, **new} if old.get(key) != new.get(key)]
            changes = [f"{key} was {old.get(key, 'absent')}, now {new.get(key, 'absent')}" for key in keys]
            yield f"{kind} `{name}`: {some(changes, 4, '; ')}"
