"""`audit mutate` on a new copy of a project: all of its mutants, or those that mutmut tested."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from benchmarks.corpus import Installed
from benchmarks.hunts import Checkout, Hunt
from benchmarks.matching import ids_by_key
from benchmarks.measurements import JOBS, WORKERS, Measurement
from benchmarks.yardstick import DETECTED


def figures(hunt: Hunt) -> dict[str, Any]:
    ended, first = hunt.ended, hunt.ended.marked_at
    if first is None or not hunt.tested:
        raise click.ClickException(f"audit tested no mutant:\n{ended.output[-3000:]}")
    return {
        "mutants": len(hunt.mutants),
        "tested": len(hunt.tested),
        "complete": hunt.report["complete"],
        "seconds": hunt.seconds,
        "floor": hunt.report["floor_seconds"],
        "first_verdict": first,
        "peak_mb": ended.peak_mb,
        "mb_on_the_way": [ended.mb_at(first + share * (hunt.seconds - first)) for share in (0.1, 0.5, 0.9)],
        "outcomes": Counter(row["outcome"] for row in hunt.mutants),
        "routes": Counter(row["route"] for row in hunt.tested),
    }


def plain_run(installed: Installed, scratch: Path) -> Measurement:
    """One run of the project's tests, with their bytecode made."""
    checkout = Checkout.make(installed, scratch / "plain")
    checkout.pytest("--collect-only", "-q")
    ended = checkout.pytest("-q")
    return {"plain_seconds": ended.seconds, "plain_mb": ended.peak_mb}


def whole(installed: Installed, scratch: Path, cap: float) -> Measurement:
    plain = plain_run(installed, scratch)
    return {
        **plain,
        **figures(Checkout.make(installed, installed.kept_copies).hunt(JOBS, f"--max-time={cap}")),
    }


def shared(installed: Installed, scratch: Path, mutmut: Measurement) -> Measurement:
    listing = Checkout.make(installed, scratch)
    ids = ids_by_key(listing.root, listing.listed())
    theirs = {ids[mutant["key"]]: mutant for mutant in mutmut["mutants"] if mutant["key"] in ids}
    if not theirs:
        raise click.ClickException("None of the mutants that mutmut tested is one of ours.")
    hunt = Checkout.make(installed, scratch).hunt(JOBS, *(f"--only={id_}" for id_ in theirs))
    both = [theirs[row["id"]] for row in hunt.tested]
    seconds = mutmut_seconds(mutmut, both)
    return {
        **figures(hunt),
        "mutmut_tested": mutmut["tested"],
        "mutmut_capped": mutmut["capped"],
        "mutmut_seconds": seconds,
        "mutmut_in_timeouts": sum(mutant["seconds"] for mutant in both if mutant["timeout"]) / WORKERS,
        "verdicts_differ": [
            row["id"] for row in hunt.tested if (row["outcome"] in DETECTED) != theirs[row["id"]]["detected"]
        ],
    }


def mutmut_seconds(mutmut: Measurement, chosen: list[Measurement]) -> float:
    """What mutmut would have taken for these alone, going by its own time for each mutant."""
    needed = sum(mutant["seconds"] for mutant in chosen) / WORKERS
    if mutmut["capped"]:  # Its wall time includes mutants that it had only begun.
        return float(mutmut["start_up"] + needed)
    return float(
        mutmut["seconds"] - sum(mutant["seconds"] for mutant in mutmut["mutants"]) / WORKERS + needed
    )
