"""How many survivors the tests written by `audit explain` kill, by plain pytest, and at what cost."""

import json
import os
import resource
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import click

from benchmarks.corpus import Corpus, Installed, corpus_options, select
from benchmarks.yardstick import Yardstick, YardstickError

FILE_NAME = "test_explained.py"
LEAST_OVERALL, LEAST_EACH, MOST_SECONDS = 1 / 2, 1 / 3, 1.0


@dataclass(frozen=True)
class Measured:
    project: str
    survivors: int
    explained: int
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
        return self.killed / self.explained


def _audit(command: Sequence[str], installed: Installed, root: Path) -> None:
    done = subprocess.run(command, cwd=root, env=installed.environment(root), capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise click.ClickException(f"{' '.join(command)} failed in {root}:\n{done.stdout}{done.stderr}")


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _test_file(root: Path) -> Path:
    folders = Counter(path.parent for path in sorted(root.rglob("test*.py")) if ".audit" not in path.parts)
    return folders.most_common(1)[0][0] / FILE_NAME


def _plain_kills(installed: Installed, written: Path, root: Path, diffs: Sequence[str]) -> list[bool]:
    suite = replace(installed.suite(), pristine=root, pytest_args=(str(written.relative_to(root)),))
    cores = min(os.cpu_count() or 1, 4)

    def judge(first: int) -> list[bool]:
        with tempfile.TemporaryDirectory() as scratch:
            yardstick = Yardstick(suite, Path(scratch))
            return [yardstick.judge(diff).detected for diff in diffs[first::cores]]

    with ThreadPoolExecutor(cores) as pool:
        parts = list(pool.map(judge, range(cores)))
    return [parts[index % cores][index // cores] for index in range(len(diffs))]


def _is_green(installed: Installed, root: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            Yardstick(replace(installed.suite(), pristine=root), Path(scratch))
        except YardstickError as error:
            click.echo(error, err=True)
            return False
    return True


def measure(installed: Installed, folder: Path, sample: int | None) -> Measured:
    """The project's copy stays in `folder`, so that later runs find its hunt cached."""
    root, hunt, report = folder / "project", folder / "hunt.json", folder / "explain.json"
    if not root.exists():
        installed.copy(root)
    written = _test_file(root)
    written.unlink(missing_ok=True)
    _audit(installed.mutate("--json", hunt), installed, root)
    mutants = json.loads(hunt.read_text())["mutants"]
    diffs = {row["id"]: row["diff"] for row in mutants if row["outcome"] in ("survived", "unreached")}

    arguments = ("--json", report, "--write-tests", written, *(("--sample", str(sample)) if sample else ()))
    started, cpu_started = time.monotonic(), _cpu_seconds()
    _audit(installed.audit("explain", *arguments), installed, root)
    seconds, cpu_seconds = time.monotonic() - started, _cpu_seconds() - cpu_started

    rows: list[dict[str, Any]] = json.loads(report.read_text())["mutants"]
    claimed = [row for row in rows if "test_name" in row]
    kills, green = [], True
    if claimed:
        kills = _plain_kills(installed, written, root, [diffs[row["id"]] for row in claimed])
        green = _is_green(installed, root)
        shutil.move(written, folder / FILE_NAME)
    return Measured(
        project=installed.release.name,
        survivors=len(diffs),
        explained=len(rows),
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
    cells = (
        *(
            one.project,
            one.survivors,
            one.explained,
            f"{one.killed} ({one.share:.0%})",
            one.private,
            one.tests,
        ),
        *(len(one.refuted), "yes" if one.green else "NO"),
        *(f"{spent / one.explained:.2f}" for spent in (one.seconds, one.cpu_seconds)),
    )
    return "| " + " | ".join(map(str, cells)) + " |"


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--sample", type=click.IntRange(min=1), help="Explain a seeded sample of each project's survivors."
)
@click.option("--json", "json_path", type=click.Path(path_type=Path), help="Also write the figures here.")
@corpus_options
def main(
    names: tuple[str, ...], sample: int | None, json_path: Path | None, cache: Path, python: str
) -> None:
    """Measure the projects or groups NAMES (default: corpus and held-out). Exits 1 if a target is missed.

    In a sample, few mutants are neighbours that share work, so each costs more than in a full run.
    """
    click.echo(
        "| Project | Survivors | Explained | Killed | Through a private name | Tests | Refuted | Suite passes "
        "| Seconds each | CPU seconds each |\n" + "|---" * 10 + "|"
    )
    results = []
    for release in select(names or ["corpus", "held-out"]):
        installed = Corpus(cache, python).install(release)
        results.append(measure(installed, installed.folder / "explain", sample))
        click.echo(_row(results[-1]))
    if json_path:
        json_path.write_text(json.dumps([asdict(one) for one in results]))
    overall = sum(one.share * one.survivors for one in results) / sum(one.survivors for one in results)
    seconds = sum(one.seconds for one in results) / sum(one.explained for one in results)
    click.echo(f"\nKilled, weighted by survivors: {overall:.0%}. Seconds for each survivor: {seconds:.2f}.")
    click.echo(f"Each project's tests are in {cache}/*/*/explain/{FILE_NAME}.")
    sound = all(one.green and not one.refuted and one.share >= LEAST_EACH for one in results)
    raise SystemExit(0 if sound and overall >= LEAST_OVERALL and seconds <= MOST_SECONDS else 1)


if __name__ == "__main__":
    main()
