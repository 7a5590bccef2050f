"""Check verdicts against `git apply` and plain pytest, and against each other."""

import itertools
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

from benchmarks import processes
from benchmarks.agreement import Agreement, settle
from benchmarks.corpus import Corpus, corpus_options, select
from benchmarks.hunts import Checkout, Hunt, Row, only, shuffled
from benchmarks.readings import Readings
from benchmarks.sheets import Sheet, output_option
from benchmarks.yardstick import DETECTED, YardstickError

PARTS = ("landlock", "proc", "fork")


@dataclass(frozen=True)
class Subject:
    checkout: Checkout
    mutants: list[Row]
    """All of them, in the seeded order."""

    @property
    def name(self) -> str:
        return self.checkout.installed.release.name


@dataclass(frozen=True)
class Check:
    subjects: list[Subject]
    scratch: Path
    jobs: int
    output: Path

    def readings(self, subject: Subject, hunt: Hunt | None = None) -> Readings:
        return Readings(subject.checkout.installed, self.scratch, hunt.report["set_aside"] if hunt else ())

    def fill(self, work: Sequence[tuple[Readings, Sequence[Row]]], seconds: float = math.inf) -> None:
        """Take the missing readings, one project after another in turn, so that a cut is fair to all."""
        deadline = time.monotonic() + seconds
        queues = [[(readings, row["diff"]) for row in rows] for readings, rows in work]
        turns = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*queues)))

        def take(turn: tuple[Readings, str]) -> None:
            if time.monotonic() < deadline and not processes.cancelled.is_set():
                turn[0].get(turn[1])

        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                list(pool.map(take, turns))
            except BaseException:
                processes.cancelled.set()
                raise

    def compare(self, sheet: Sheet, hunts: Sequence[tuple[Subject, str, Hunt]], seconds: float) -> None:
        """Add a row for each labelled hunt, save the sheet, and fail on any difference."""
        work = []
        for subject, _, hunt in hunts:
            by_id = {row["id"]: row for row in hunt.mutants}
            rows = [by_id[row["id"]] for row in subject.mutants if row["id"] in by_id]
            work.append((self.readings(subject, hunt), rows))
        self.fill(work, seconds)
        failed = False
        for (subject, label, hunt), (readings, rows) in zip(hunts, work, strict=True):
            counts: Counter[Agreement] = Counter()
            for row in rows:
                if first := readings.known(row["diff"]):
                    agreement, evidence = settle(row, first, readings.take)
                    counts[agreement] += 1
                    if agreement is not Agreement.SAME:
                        shown = [asdict(reading) for reading in evidence]
                        sheet.details.append({"run": label, "agreement": agreement, "plain": shown, **row})
                        plain = ", ".join(reading.result for reading in evidence)
                        sheet.notes.append(
                            f"- {label}, `{row['id']}`: {agreement}. "
                            f"audit: {row['outcome']}; plain pytest: {plain}."
                        )
            if not hunt.report["complete"]:
                sheet.notes.append(f"- {label}: the run was incomplete.")
            failed |= bool(counts[Agreement.DIFFERENT]) or not counts or not hunt.report["complete"]
            totals = {"mutants": len(subject.mutants), "compared": counts.total()}
            sheet.add({"run": label, **totals, **{kind.value: counts[kind] for kind in Agreement}})
            sheet.save(self.output)
        click.echo(sheet.markdown())
        if failed:
            raise click.ClickException("A verdict differs, or a run was incomplete or compared nothing.")


@click.group()
@click.option("--project", "-p", "names", multiple=True, default=("corpus", "fidelity"), show_default=True)
@click.option("--seed", default=0, help="Decides the order of mutants, and so each sample.")
@click.option("--jobs", default=os.cpu_count(), type=click.IntRange(1), help="Plain pytest runs at a time.")
@corpus_options
@output_option
@click.pass_context
def main(
    context: click.Context, names: Sequence[str], seed: int, jobs: int, cache: Path, python: str, output: Path
) -> None:
    """Plain pytest's results are kept in the cache, so an interrupted check goes on where it was."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    scratch = Path(context.with_resource(tempfile.TemporaryDirectory(prefix="fidelity-"))).resolve()

    def prepare() -> Check:
        installs = [Corpus(cache, python).install(release) for release in select(names)]
        checkouts = [Checkout.make(installed, scratch) for installed in installs]
        subjects = [Subject(checkout, shuffled(checkout.listed(), seed)) for checkout in checkouts]
        return Check(subjects, scratch, jobs, output)

    context.obj = prepare  # Not yet, so that a subcommand's --help is quick.


def sample_option(default: int | None) -> Callable[..., Any]:
    help_ = "Mutants from each project."
    return click.option("--sample", default=default, type=click.IntRange(1), show_default=True, help=help_)


max_time_option = click.option(
    "--max-time", default=math.inf, help="Seconds for new plain pytest runs. With 0, only kept results count."
)


@main.command()
@sample_option(None)
@max_time_option
@click.pass_obj
def fill(prepare: Callable[[], Check], sample: int | None, max_time: float) -> None:
    """Run plain pytest on the mutants, and keep the results for later checks."""
    check = prepare()
    check.fill([(check.readings(subject), subject.mutants[:sample]) for subject in check.subjects], max_time)


@main.command()
@sample_option(None)
@max_time_option
@click.pass_obj
def compare(prepare: Callable[[], Check], sample: int | None, max_time: float) -> None:
    """Compare each verdict of a default run with plain pytest's."""
    check = prepare()
    hunts = [
        (subject, subject.name, subject.checkout.hunt(*(only(subject.mutants[:sample]) if sample else ())))
        for subject in check.subjects
    ]
    method = "Each verdict against `git apply` and `python -m pytest` in a fresh process."
    check.compare(Sheet("fidelity", method), hunts, max_time)


@main.command()
@sample_option(20)
@max_time_option
@click.pass_obj
def without(prepare: Callable[[], Check], sample: int, max_time: float) -> None:
    """Compare a sample with Landlock, /proc and fork switched off in turn, as they may be on a Mac."""
    check = prepare()
    hunts = []
    for subject, part in itertools.product(check.subjects, PARTS):
        arguments = ("--no-cache", *only(subject.mutants[:sample]))
        hunt = subject.checkout.hunt(*arguments, variables={"AUDIT_WITHOUT": part})
        hunts.append((subject, f"{subject.name} without {part}", hunt))
    method = f"{sample} mutants of each project against plain pytest, with `AUDIT_WITHOUT` set."
    check.compare(Sheet("without", method), hunts, max_time)


@main.command()
@sample_option(100)
@click.option("--runs", default=20, type=click.IntRange(2), show_default=True)
@click.pass_obj
def stability(prepare: Callable[[], Check], sample: int, runs: int) -> None:
    """Repeat uncached runs at 1, 2 and 8 jobs, every fourth under CPU load, and compare them."""
    check = prepare()
    method = f"{runs} uncached runs at 1, 2 and 8 jobs in turn; every fourth beside two busy loops a core."
    sheet = Sheet("stability", method)
    failed = False
    for subject in check.subjects:
        mutants = subject.mutants[:sample]
        outcomes: dict[str, list[str]] = defaultdict(list)
        for number in range(runs):
            with cpu_load(2 * (os.cpu_count() or 1) if number % 4 == 3 else 0):
                hunt = subject.checkout.hunt("--no-cache", f"--jobs={(1, 2, 8)[number % 3]}", *only(mutants))
            given = {row["id"]: row["outcome"] for row in hunt.mutants}
            for row in mutants:
                outcomes[row["id"]].append(given.get(row["id"], "error"))
        unstable = [
            id_
            for id_, seen in outcomes.items()
            if "error" in seen or len({outcome in DETECTED for outcome in seen}) > 1
        ]
        varying = {id_: Counter(seen) for id_, seen in outcomes.items() if len(set(seen)) > 1}
        sheet.details += [{"project": subject.name, "id": id_, **seen} for id_, seen in varying.items()]
        sheet.notes += [f"- {subject.name}, `{id_}`: {dict(Counter(outcomes[id_]))}" for id_ in unstable]
        counts = {"detection varies": len(unstable), "outcome varies": len(varying)}
        sheet.add({"project": subject.name, "mutants": len(mutants), "runs": runs, **counts})
        failed |= bool(unstable)
        sheet.save(check.output)
    click.echo(sheet.markdown())
    if failed:
        raise click.ClickException("The runs disagree.")


@contextmanager
def cpu_load(count: int) -> Iterator[None]:
    # Each loop ends with this process, however that ends.
    loop = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    loops = [subprocess.Popen([sys.executable, "-c", loop]) for _ in range(count)]
    try:
        yield
    finally:
        for process in loops:
            process.kill()
            process.wait()


if __name__ == "__main__":
    try:
        main()
    except YardstickError as error:
        sys.exit(str(error))
