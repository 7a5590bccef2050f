"""The saved speed results as Markdown tables, each with its method."""

import statistics
from collections.abc import Iterable, Mapping

from benchmarks.measurements import WORKERS, Measurement, Measurements
from benchmarks.peers import PEERS, rate
from benchmarks.sheets import Cell, Sheet, shown

MEAN = "geometric mean"


def markdown(results: Measurements) -> str:
    makers = (_shared, _rates, _floor, _memory, _reruns, _commands, _generation, _scale, _campaigns, _routes)
    return "\n".join(sheet.markdown() for make in makers if (sheet := make(results)).rows)


def _times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 2 else 1}f}\N{MULTIPLICATION SIGN}"


def _mean(ratios: Iterable[float]) -> str:
    listed = list(ratios)
    return _times(statistics.geometric_mean(listed)) if listed else ""


def _marked(name: str, found: Measurement) -> str:
    return name if found["complete"] else f"{name} (incomplete)"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items(), key=lambda item: -item[1]))


def _shared(results: Measurements) -> Sheet:
    sheet = Sheet(
        "Cold, on the mutants that both tools test",
        f"Wall seconds with {WORKERS} workers, start-up included. Mutants are matched by the syntax tree "
        "of the mutated function. mutmut runs all of its own, and its time for those that are not shared is "
        "taken off. Where it was stopped (†), the mutants are those it had finished, which are its quickest, "
        "and its time is its start-up plus its own time for each. mutmut keeps its default timeouts.",
    )
    found = results.successful("shared")
    ratios = {name: one["mutmut_seconds"] / one["seconds"] for name, one in found.items()}
    for name, one in found.items():
        row: dict[str, Cell] = {
            "project": _marked(name, one) + " †" * one["mutmut_capped"],
            "mutants": one["tested"],
            "of mutmut's": one["mutmut_tested"],
            "mutmut": one["mutmut_seconds"],
            "of that, timeouts": one["mutmut_in_timeouts"],
            "audit": one["seconds"],
            "speed-up": _times(ratios[name]),
            "verdicts that differ": len(one["verdicts_differ"]),
        }
        sheet.rows.append(row)
    if ratios:
        sheet.rows.append({"project": MEAN, "speed-up": _mean(ratios.values())})
    return sheet


def _rates(results: Measurements) -> Sheet:
    versions = ", ".join(f"{peer.name} {peer.version}" for peer in PEERS.values())
    sheet = Sheet(
        "Cold, the whole default run",
        f"Mutants tested a second, with {WORKERS} workers, and in brackets how many times as fast audit is. "
        "The tools make different mutants. A tool marked † ran a part of them, and is not charged its "
        "start-up: irradiate and fermut a random sample, the others what they finished within a time cap. "
        f"Versions: {versions}.",
    )
    ratios: dict[str, list[float]] = {peer: [] for peer in PEERS}
    for name, ours in results.successful("whole").items():
        row: dict[str, Cell] = {
            "project": _marked(name, ours),
            "mutants": ours["tested"],
            "audit": rate(ours),
        }
        for peer in PEERS:
            theirs = results.of(peer).get(name)
            if theirs is None or "failure" in theirs:
                row[peer] = "not run" if theirs is None else "no result"
                continue
            ratios[peer].append(rate(ours) / rate(theirs))
            row[peer] = f"{shown(rate(theirs))}{' †' * theirs['capped']} ({_times(ratios[peer][-1])})"
        sheet.rows.append(row)
    if sheet.rows:
        sheet.rows.append({"project": MEAN, **{peer: _mean(found) for peer, found in ratios.items()}})
    return sheet


def _floor(results: Measurements) -> Sheet:
    method = (
        "The floor is start-up, each survivor's tests and one test for each detected mutant, at the "
        "baseline's times, divided by the workers. A survivor that runs at import is charged the whole "
        "suite. The baseline's times include tracing and first-use costs, so the floor errs high. "
        "Tests that sleep can beat it, since they share a core."
    )
    rows: list[Mapping[str, Cell]] = [
        {"project": _marked(name, one), "seconds": one["seconds"], "floor": one["floor"]}
        | {"distance": _times(one["seconds"] / one["floor"]), "routes": _counts(one["routes"])}
        for name, one in results.successful("whole").items()
    ]
    return Sheet("Distance to the floor", method, rows)


def _memory_cells(one: Measurement, plain: Measurement) -> dict[str, Cell]:
    return {
        "peak MB": round(one["peak_mb"]),
        "against pytest": _times(one["peak_mb"] / plain["plain_mb"]),
        "MB at 10, 50, 90%": ", ".join(f"{size:.0f}" for size in one["mb_on_the_way"]),
    }


def _memory(results: Measurements) -> Sheet:
    method = (
        "Resident memory of the coordinator, with `--json`, and of one plain pytest run. The last column "
        "follows the coordinator from the first verdict to the end."
    )
    rows: list[Mapping[str, Cell]] = [
        {"project": name, "pytest MB": round(one["plain_mb"]), **_memory_cells(one, one)}
        for name, one in results.successful("whole").items()
    ]
    return Sheet("Memory", method, rows)


def _reruns(results: Measurements) -> Sheet:
    method = (
        "Seconds, and in brackets the mutants that were tested again. The edit adds a statement to the "
        "function with the median number of mutants. The new test is a copy of an existing one."
    )
    columns = {"unchanged": "nothing changed", "edited": "one function edited", "added": "one test added"}
    rows: list[Mapping[str, Cell]] = [
        {"project": name, "one collection": one["collection"]}
        | {
            title: f"{shown(one[key]['seconds'])} ({one[key]['retested']:,})"
            for key, title in columns.items()
        }
        for name, one in results.successful("reruns").items()
    ]
    return Sheet("Reruns", method, rows)


def _commands(results: Measurements) -> Sheet:
    sheet = Sheet("Commands", "")
    for one in results.successful("commands").values():
        sheet.method = (
            f"The quickest of three runs, in a generated project with {sum(one['outcomes'].values()):,} "
            f"verdicts ({_counts(one['outcomes'])}). "
            f'`python -c "import pytest"` takes {shown(one["import_pytest"])} s.'
        )
        sheet.rows += [
            {
                "command": f"`{name}`",
                "seconds": seconds,
                "against that": _times(seconds / one["import_pytest"]),
            }
            for name, seconds in one["seconds"].items()
        ]
    return sheet


def _generation(results: Measurements) -> Sheet:
    titles = {"large": "the large project", "long-file": "one file, Python's `_pydecimal.py`"}
    rows: list[Mapping[str, Cell]] = [
        {"source": titles[name], "lines": one["lines"], "mutants": one["mutants"]}
        | {"cold": one["seconds"], "cached": one["cached_seconds"]}
        for name, one in results.successful("generation").items()
    ]
    return Sheet("Making mutants", "Seconds for `audit list`.", rows)


def _scale(results: Measurements) -> Sheet:
    sheet, found = Sheet("Scale", ""), results.successful("scale")
    if not (plain := found.pop("plain", None)):
        return sheet
    sheet.method = (
        "Cold runs of the large project: on the mutants in function bodies, drawn by whole functions, and on "
        f"a `--sample` of all. One plain pytest run takes {shown(plain['plain_seconds'])} s "
        f"and {plain['plain_mb']:.0f} MB."
    )
    for one in sorted(found.values(), key=lambda one: ("in_bodies" not in one, one["share"])):
        first, whole = one["first_verdict"], "function bodies" if "in_bodies" in one else "all"
        row: dict[str, Cell] = {
            "share": _marked(f"{100 * one['share']:g}% of {whole}", one),
            "mutants": f"{one['mutants']:,} of {one['asked']:,}",
            "seconds": one["seconds"],
            "floor": one["floor"],
            "first verdict": f"{shown(first)} s, {first / plain['plain_seconds']:.1f} plain runs",
            "ms a mutant after that": 1000 * (one["seconds"] - first) / one["mutants"],
        }
        sheet.rows.append(row | _memory_cells(one, plain))
    return sheet


BY_HAND = (
    f"against applying each mutant and running `pytest -x`, with {WORKERS} workers on both sides. "
    "Plain pytest's time is the mean of a seeded sample, times the mutants."
)


def _campaigns(results: Measurements) -> Sheet:
    rows: list[Mapping[str, Cell]] = [
        {"campaign": name + " (its gate fails)" * bool(one["exit_code"]), "mutants": one["tested"]}
        | {"sample": one["sampled"], "audit": one["seconds"]}
        | {
            title: f"{shown(one[key])} ({_times(one[key] / one['seconds'])})"
            for key, title in (("in_turn", "`pytest`, in turn"), ("by_hand", "`pytest -x`, in parallel"))
        }
        for name, one in results.successful("campaigns").items()
    ]
    method = (
        "Seconds for a cold campaign, and for applying each mutant and running plain pytest: the mean of a "
        "seeded sample, times the mutants. In brackets is how many times as fast audit is. The last column "
        f"has {WORKERS} workers and stops at the first failure, so it has no result for each lane."
    )
    return Sheet("Campaigns", method, rows)


def _routes(results: Measurements) -> Sheet:
    rows: list[Mapping[str, Cell]] = [
        {"project": _marked(route, one), "mutants": _counts(one["routes"]), "seconds": one["seconds"]}
        | {"speed-up": _times(one["by_hand"] / one["seconds"])}
        for route, one in results.successful("routes").items()
    ]
    method = f"Small generated projects, cold, start-up included. The speed-up is {BY_HAND}"
    return Sheet("Routes", method, rows)
