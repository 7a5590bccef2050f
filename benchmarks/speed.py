"""How fast `audit` is: beside other tools, beside plain pytest, and at scale."""

import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from benchmarks import campaigns, chart, cold, commands, reruns, routes, scale, tables
from benchmarks.corpus import CHECKOUT, Corpus, Installed, Release, call, corpus_options, select
from benchmarks.hunts import Checkout
from benchmarks.made import made_project
from benchmarks.measurements import Measurement, Measurements
from benchmarks.peers import PEERS, Peer
from benchmarks.sheets import output_option
from benchmarks.yardstick import YardstickError
from oracle_audit.files import write_atomically

PARTS = (*PEERS, "shared", "whole", "reruns", "commands", "generation", "scale", "campaigns", "routes")
SETUP, TABLES = "setup", "tables"
SAMPLED_SHARE = 0.01
"""Of the large project's default run, all of which takes hours."""


@dataclass(frozen=True)
class Step:
    part: str
    subject: str
    expected_seconds: float
    """Roughly, on two idle cores."""
    measure: Callable[[], Measurement]


@dataclass(frozen=True)
class Bench:
    corpus: Corpus
    releases: Sequence[Release]
    results: Measurements
    scratch: Path
    mutmut_cap: float
    peer_cap: float
    shares: Sequence[float]
    audit_cap: float
    sample: int

    @property
    def large(self) -> Installed:
        return self.corpus.install(select(["large"])[0])

    def steps(self) -> Iterator[Step]:
        corpus, scratch = self.corpus, self.scratch
        for release in self.releases:
            for peer in PEERS.values():
                cap = self.mutmut_cap if peer.name == "mutmut" else self.peer_cap
                yield Step(
                    peer.name, release.name, 10 + min(cap, 70), partial(self._peer, peer, release, cap)
                )
            yield Step("shared", release.name, 20, partial(self._shared, release))
            yield Step("whole", release.name, 40, partial(self._whole, release))
            yield Step("reruns", release.name, 15, partial(self._reruns, release))
        yield Step("commands", "commands", 25, partial(commands.measure, corpus, scratch))
        yield Step("generation", "large", 30, lambda: scale.generation(self.large, scratch))
        yield Step(
            "generation", "long-file", 8, lambda: scale.generation(scale.long_file(corpus, scratch), scratch)
        )
        yield Step("scale", "plain", 25, lambda: cold.plain_run(self.large, scratch))
        yield Step("scale", "sample", 200, partial(self._scale, scale.sample, SAMPLED_SHARE))
        for share in self.shares:
            expected = min(self.audit_cap, 60 + 5000 * share)
            yield Step("scale", f"{share:g}", expected, partial(self._scale, scale.share, share))
        for name in campaigns.names():
            yield Step("campaigns", name, 30, partial(campaigns.measure, corpus, scratch, name, self.sample))
        for route in routes.ROUTES:
            yield Step("routes", route, 6, partial(routes.measure, corpus, scratch, route, self.sample))

    def _peer(self, peer: Peer, release: Release, cap: float) -> Measurement:
        return peer.drive(peer.trial(self.corpus.install(release), self.scratch, cap))

    def _shared(self, release: Release) -> Measurement:
        return cold.shared(self.corpus.install(release), self.scratch, self._earlier("mutmut", release.name))

    def _whole(self, release: Release) -> Measurement:
        return cold.whole(self.corpus.install(release), self.scratch, self.audit_cap)

    def _reruns(self, release: Release) -> Measurement:
        return reruns.measure(self.corpus.install(release))

    def _scale(self, measure: Callable[..., Measurement], share: float) -> Measurement:
        return measure(self.large, self.scratch, share, self.audit_cap)

    def _earlier(self, part: str, subject: str) -> Measurement:
        if found := self.results.successful(part).get(subject):
            return found
        raise click.ClickException(f"This needs the result of the part {part} for {subject}. Run that first.")

    def set_up(self) -> None:
        """Install everything, and let pytest compile its plugins, so that no timing includes either."""
        for installed in [*map(self.corpus.install, self.releases), self.large]:
            Checkout.make(installed, self.scratch).pytest("--collect-only", "-q")
        for installed in map(self.corpus.install, self.releases):
            for peer in PEERS.values():
                peer.trial(installed, self.scratch, 0).run("python", "-m", "pytest", "--collect-only", "-q")
        files = {"test_nothing.py": "import hypothesis\n\ndef test_nothing(): ...\n"}
        for environment in {routes.environment(self.corpus, route) for route in routes.ROUTES}:
            Checkout.make(made_project("empty", files, environment, self.scratch), self.scratch).pytest()
        commands.prepare(self.corpus)

    def take(self, step: Step) -> bool:
        started = time.monotonic()
        try:
            found = step.measure()
        except (click.ClickException, YardstickError, subprocess.CalledProcessError) as error:
            found = {"failure": str(error)}
        self.results.save(step.part, step.subject, found)
        shown = found.get("failure") or ", ".join(
            f"{name} {round(value, 2)}" for name, value in found.items() if isinstance(value, int | float)
        )
        click.echo(f"{step.part} {step.subject} ({time.monotonic() - started:.0f} s): {shown}", err=True)
        return "failure" not in found


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([SETUP, *PARTS, TABLES]), metavar="[PART]...")
@click.option("--project", "-p", "names", multiple=True, default=["corpus"], help="A project or a group.")
@click.option("--only", multiple=True, help="Take only the subjects whose names start with this.")
@click.option("--mutmut-cap", default=300.0, show_default=True, help="Seconds of testing for mutmut.")
@click.option("--peer-cap", default=120.0, show_default=True, help="Seconds of testing for each other tool.")
@click.option("--share", "shares", multiple=True, default=[0.1, 1.0], help="Of the large project.")
@click.option("--audit-cap", default=7200.0, show_default=True, help="Seconds for a whole run or a share.")
@click.option("--sample", default=40, show_default=True, help="Plain pytest runs for a campaign or route.")
@click.option("--dry-run", is_flag=True, help="Print the expected times, and stop.")
@corpus_options
@output_option
@click.pass_context
def main(
    context: click.Context,
    /,
    parts: Sequence[str],
    names: Sequence[str],
    only: tuple[str, ...],
    dry_run: bool,
    cache: Path,
    python: str,
    output: Path,
    **limits: Any,
) -> None:
    """Measure each PART (default: all), and write speed.md and performance.svg from all saved results.

    \b
    setup       install everything; measures nothing
    mutmut, irradiate, fermut, pytest-gremlins
                that tool, cold
    shared      audit on the mutants that mutmut tested; needs `mutmut`
    whole       audit's default run: its rate, floor and memory
    reruns      unchanged, after an edit, after a new test; quick after `whole`
    commands    --help, show and report on 10,000 mutants
    generation  making the mutants of the large project, and of a long file
    scale       a sample of the large project, and shares of its function bodies
    campaigns   this repository's campaigns, against plain pytest
    routes      each route, against plain pytest
    tables      only write the tables and the chart
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parts = parts or (SETUP, *PARTS)
    scratch = Path(context.with_resource(tempfile.TemporaryDirectory(prefix="speed-"))).resolve()
    corpus = Corpus(cache, python)
    results = Measurements(output / "speed")
    bench = Bench(corpus, select(names), results, scratch, **limits)
    steps = [step for step in bench.steps() if step.part in parts and step.subject.startswith(only or "")]
    for part in dict.fromkeys(step.part for step in steps):
        seconds = sum(step.expected_seconds for step in steps if step.part == part)
        click.echo(f"{part}: about {seconds / 60:.1f} min", err=True)
    if dry_run:
        return
    if steps:  # An installed package has its bytecode.
        call(corpus.python, "-m", "compileall", "-q", CHECKOUT / "harness")
    if SETUP in parts:
        bench.set_up()
    failed = [step for step in steps if not bench.take(step) and step.part not in PEERS]
    text = tables.markdown(results)
    write_atomically(output / "speed.md", text)
    write_atomically(output / "performance.svg", chart.svg(results))
    click.echo(text if TABLES in parts else f"The tables and the chart are in {output}.")
    if failed:
        raise click.ClickException(f"Failed: {', '.join(f'{step.part} {step.subject}' for step in failed)}.")


if __name__ == "__main__":
    main()
