"""How many survivors the tests written by `audit explain` kill, by plain pytest, and at what cost."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import click

from benchmarks.corpus import Corpus, Installed, corpus_options, select
from benchmarks.yardstick import Yardstick, YardstickError
from oracle_audit.worker.processes import adopt_orphans

FILE_NAME = "test_explained.py"
LEAST_OVERALL, LEAST_EACH, MOST_SECONDS = 1 / 2, 1 / 3, 1.0


@dataclass(frozen=True)
class Measured:
    project: str
    mutants: int
    survivors: int
    killed: int
    """By plain pytest, with the written file alone."""
    refuted: list[str]
    """Mutants that `audit explain` says are killed, and plain pytest does not."""
    private: int
    """Kills that rest on a private name."""
    tests: int
    green: bool
    """Whether the whole suite passes with the written file in it."""
    seconds: float
    cpu_seconds: float
    findings: Mapping[str, int]

    @property
    def share(self) -> float:
        return self.killed / self.survivors


def _cpu_seconds_of(command: Sequence[str], installed: Installed, root: Path) -> float:
    before = os.times()
    done = subprocess.run(command, cwd=root, env=installed.environment(root), capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise click.ClickException(f"{' '.join(command)} failed in {root}:\n{done.stdout}{done.stderr}")
    # Workers end as orphans, and a process's time counts only once it has been waited for.
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def _test_file(root: Path) -> Path:
    folders = Counter(path.parent for path in sorted(root.rglob("test*.py")) if ".audit" not in path.parts)
    return folders.most_common(1)[0][0] / FILE_NAME


def _plain_kills(installed: Installed, written: Path, root: Path, diffs: list[str], jobs: int) -> list[bool]:
    suite = replace(installed.suite(str(written.relative_to(root))), pristine=root)

    def judge(first: int) -> list[bool]:
        with tempfile.TemporaryDirectory() as scratch:
            yardstick = Yardstick(suite, Path(scratch))
            return [yardstick.judge(diff).detected for diff in diffs[first::jobs]]

    with ThreadPoolExecutor(jobs) as pool:
        parts = list(pool.map(judge, range(jobs)))
    return [parts[index % jobs][index // jobs] for index in range(len(diffs))]


def _is_green(installed: Installed, root: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            Yardstick(replace(installed.suite(), pristine=root), Path(scratch))
        except YardstickError as error:
            click.echo(error, err=True)
            return False
    return True


def hunt(installed: Installed, folder: Path, sample: int | None, jobs: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    root = installed.copy(folder / "project")
    options = (f"--json={folder}/hunt.json", f"--jobs={jobs}", *([f"--sample={sample}"] if sample else []))
    _cpu_seconds_of(installed.mutate(*options), installed, root)


def measure(installed: Installed, folder: Path, jobs: int) -> Measured:
    """Explains the survivors of the hunt in `folder`, and leaves the written tests there."""
    root, report = folder / "project", folder / "explain.json"
    written = _test_file(root)
    written.unlink(missing_ok=True)
    mutants = json.loads((folder / "hunt.json").read_text())["mutants"]
    diffs = {row["id"]: row["diff"] for row in mutants if row["outcome"] in ("survived", "unreached")}
    if not diffs:
        raise click.ClickException(f"No mutant of {installed.release.name} survived. Take a larger sample.")

    started = time.monotonic()
    command = installed.audit("explain", f"--jobs={jobs}", "--json", report, "--write-tests", written)
    cpu_seconds = _cpu_seconds_of(command, installed, root)
    seconds = time.monotonic() - started

    rows: list[dict[str, Any]] = json.loads(report.read_text())["mutants"]
    claimed = [row for row in rows if "test_name" in row]
    kills, green = [], True
    if claimed:
        green = _is_green(installed, root)
        kills = _plain_kills(installed, written, root, [diffs[row["id"]] for row in claimed], jobs)
        shutil.move(written, folder / FILE_NAME)
    return Measured(
        project=installed.release.name,
        mutants=len(mutants),
        survivors=len(diffs),
        killed=sum(kills),
        refuted=[row["id"] for row, killed in zip(claimed, kills, strict=True) if not killed],
        private=sum(killed and not row["public"] for row, killed in zip(claimed, kills, strict=True)),
        tests=len({row["test_name"] for row in claimed}),
        green=green,
        seconds=round(seconds, 1),
        cpu_seconds=round(cpu_seconds, 1),
        findings=dict(Counter(row["finding"] for row in rows)),
    )


def _row(one: Measured) -> str:
    counts = (one.project, one.mutants, one.survivors, f"{one.killed} ({one.share:.0%})", one.private)
    checks = (one.tests, len(one.refuted), "yes" if one.green else "NO")
    costs = (f"{spent / one.survivors:.2f}" for spent in (one.seconds, one.cpu_seconds))
    return "| " + " | ".join(map(str, (*counts, *checks, *costs))) + " |"


@click.command()
@click.argument("names", nargs=-1)
@click.option("--sample", type=click.IntRange(min=1), help="Hunt a seeded sample of each project's mutants.")
@click.option("--keep-hunts", is_flag=True, help="Explain the last hunt's survivors, where there was one.")
@click.option("--jobs", type=click.IntRange(min=1), default=2, show_default=True)
@click.option("--json", "json_path", type=click.Path(path_type=Path), help="Also write the figures here.")
@corpus_options
def main(
    names: tuple[str, ...],
    sample: int | None,
    keep_hunts: bool,
    jobs: int,
    json_path: Path | None,
    cache: Path,
    python: str,
) -> None:
    """Measure the projects or groups NAMES (default: corpus and held-out). Exits 1 if a target is missed.

    In a sample, few mutants are neighbours that share work, so each costs more than in a full run.
    """
    if sys.platform != "linux":
        raise click.ClickException("Only Linux lets this count the workers' CPU time.")
    adopt_orphans(without=())
    click.echo(
        "| Project | Mutants | Survivors | Killed | Through a private name | Tests | Refuted | Suite passes "
        "| Seconds each | CPU seconds each |\n" + "|---" * 10 + "|"
    )
    results = []
    for release in select(names or ["corpus", "held-out"]):
        installed = Corpus(cache, python).install(release)
        folder = installed.folder / "explain"
        if not (keep_hunts and (folder / "hunt.json").exists()):
            hunt(installed, folder, sample, jobs)
        results.append(measure(installed, folder, jobs))
        click.echo(_row(results[-1]))
    if json_path:
        json_path.write_text(json.dumps([asdict(one) for one in results]))
    survivors = sum(one.survivors for one in results)
    overall = sum(one.killed for one in results) / survivors
    seconds = sum(one.cpu_seconds for one in results) / survivors
    click.echo(f"\nKilled: {overall:.0%} of {survivors:,} survivors. CPU seconds for each: {seconds:.2f}.")
    click.echo(f"Each project's tests are in {cache}/*/*/explain/{FILE_NAME}.")
    sound = all(one.green and not one.refuted and one.share >= LEAST_EACH for one in results)
    raise SystemExit(0 if sound and overall >= LEAST_OVERALL and seconds <= MOST_SECONDS else 1)


if __name__ == "__main__":
    main()
