"""What a campaign demands less of than it did in the previous record."""

from collections.abc import Iterator, Sequence

from oracle_audit.records.claims import is_subject
from oracle_audit.records.evidence import Evidence, Lane, MutantResult
from oracle_audit.records.orc import Row
from oracle_audit.render.text import count


def weakened(before: Evidence, now: Evidence) -> Iterator[str]:
    mutants = {mutant["name"]: mutant for mutant in now["mutants"]}
    for mutant in before["mutants"]:
        yield from (
            f"mutant `{mutant['name']}` {how}" for how in _mutant(mutant, mutants.pop(mutant["name"], None))
        )
    yield from (
        f"new mutant `{name}` declared equivalent"
        for name, new in mutants.items()
        if "equivalent" in new["declared"]
    )
    lanes = {_key(lane): lane for lane in now["lanes"]}
    for lane in before["lanes"]:
        if changes := ", ".join(_lane(lane, lanes.get(_key(lane)))):
            yield f"{lane['lane']} lane of `{lane['oracle']}`: {changes}"
    if gone := set(before["passed"]) - set(now["passed"]) - {lane["test"] for lane in before["lanes"]}:
        yield f"{count(len(gone), 'test')} no longer run, such as `{min(gone)}`"
    old, new = before["claims"], now["claims"]
    if old["law"] and old["law"].split() != new["law"].split():
        yield "the law was reworded"
    for path in now["content"]:
        if is_subject(path, old) and not is_subject(path, new):
            yield f"`{path}` left the subject"
    yield from (f"a model may now use `{name}`" for name in new["shared"] if name not in old["shared"])


def _mutant(before: MutantResult, now: MutantResult | None) -> Iterator[str]:
    if now is None:
        yield "removed"
        return
    old, new = before["declared"], now["declared"]
    if "equivalent" in new:
        if "equivalent" not in old:
            yield "declared equivalent"
        return
    for key in ("checkpoint", "killed_by", "witness"):
        if key in old and old[key] != new.get(key):
            yield f"has {'another' if key in new else 'lost its'} `{key}`"
    if _edit(before) != _edit(now):
        yield "is another edit"
    if now["problem"] and not before["problem"]:
        yield "no longer dies as declared"


def _edit(mutant: MutantResult) -> list[str]:
    lines = (line for line in mutant["diff"].split("\n") if not line.startswith(("--- a/", "+++ b/")))
    return ["".join(line.split()) for line in lines if line.startswith(("-", "+"))]


def _key(lane: Lane) -> tuple[str, str, str]:
    return lane["oracle"], lane["driver"], lane["lane"]


def _lane(before: Lane, now: Lane | None) -> Iterator[str]:
    if now is None:
        yield "removed"
        return
    sizes = [lane["budget"] or sum(lane["tally"]["cases"].values()) for lane in (before, now)]
    if sizes[1] < sizes[0]:
        yield f"histories cut from {sizes[0]} to {sizes[1]}"
    yield from (
        f"checkpoint `{name}` removed" for name in before["checkpoints"] if name not in now["checkpoints"]
    )
    cells = 0
    for state, old in before["tally"]["reach"].items():
        minimum = now["tally"]["reach"].get(state, {}).get("minimum", 0)
        if minimum < old["minimum"] and old["cell"]:
            cells += 1
        elif minimum < old["minimum"]:
            yield f"reach minimum of `{state}` lowered from {old['minimum']} to {minimum}"
    if cells:
        yield f"reach minimum lowered for {count(cells, 'cell')}"


def lost_passes(before: Sequence[Row], now: Sequence[Row]) -> Iterator[str]:
    """Rules that were waived. Those that now fail or are unresolved head the record anyway."""
    for old, new in zip(before, now, strict=True):
        if new["verdict"] == "not triggered" and old["verdict"] in ("pass", "fail"):
            yield f"{new['rule']} went from {old['verdict']} to not triggered"
