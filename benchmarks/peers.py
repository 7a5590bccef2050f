"""The other mutation testers, each run cold on a copy of a project, in an environment of its own.

A cap counts from the moment at which the tool starts on its mutants. mutmut and pytest-gremlins are
stopped at the cap. irradiate and fermut report only at their end, so they get a random sample of about
that length.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import tomli_w

from benchmarks.corpus import Installed
from benchmarks.matching import keys_of_mutmut
from benchmarks.measurements import WORKERS, Measurement
from benchmarks.stopwatch import Timing, timed

START_UP_LIMIT = 180
SAMPLED_A_SECOND = 5
MUTMUT_UNTESTED = (None, 2, 5, 33, 34)
"""Its exit codes for not checked, interrupted, no tests (two of them) and skipped."""
MUTMUT_TIMEOUT = (36, 24, -24, 152, 255)


@dataclass(frozen=True)
class Trial:
    installed: Installed
    root: Path
    python: Path
    cap: float

    @property
    def pytest_args(self) -> list[str]:
        return [*self.installed.release.pytest_args, *self.installed.release.peer_args]

    @property
    def sample(self) -> int:
        return math.ceil(SAMPLED_A_SECOND * self.cap)

    @property
    def patient(self) -> Trial:
        """For a sample, which is lost if it is stopped."""
        return replace(self, cap=4 * self.cap + 30)

    def run(
        self, program: str, *arguments: str, marker: str = "", may_stop: Callable[[], bool] = lambda: True
    ) -> Timing:
        def should_stop(timing: Timing) -> bool:
            if timing.marked_at is None:
                return timing.seconds > START_UP_LIMIT + self.cap
            return timing.seconds > timing.marked_at + self.cap and may_stop()

        environment = self.installed.environment(self.root, self.python)
        command = [str(self.python.with_name(program)), *arguments]
        return timed(command, self.root, environment, marker, should_stop)


def _measured(timing: Timing, tested: int, survived: int | None, capped: bool) -> dict[str, Any]:
    if not tested or timing.marked_at is None:
        ending = "was stopped" if timing.code is None else "ended"
        raise click.ClickException(f"It {ending} before it reported on a mutant:\n{timing.output[-3000:]}")
    times = {"seconds": timing.seconds, "start_up": timing.marked_at}
    return {
        "tested": tested,
        "survived": survived,
        "capped": capped,
        **times,
        "output": timing.output[-3000:],
    }


def rate(measurement: Measurement) -> float:
    """Mutants a second. A capped run is not charged its start-up, which a whole run would spread wider."""
    spared = measurement["start_up"] if measurement.get("capped") else 0
    return float(measurement["tested"] / (measurement["seconds"] - spared))


def mutmut(trial: Trial) -> Measurement:
    release, scratch = trial.installed.release, trial.root / "mutants"
    source, arguments = release.source, [*trial.pytest_args, *release.mutmut_args]
    others = [path.name for path in trial.root.iterdir() if path.name not in (".git", Path(source).parts[0])]
    settings = {"source_paths": [source], "also_copy": others, "pytest_add_cli_args": arguments}
    with (trial.root / "pyproject.toml").open("a") as file:
        file.write("\n" + tomli_w.dumps({"tool": {"mutmut": {**settings, **release.mutmut_settings}}}))
    files: dict[Path, Any] = {}

    def read() -> bool:
        try:
            files.update({path: json.loads(path.read_bytes()) for path in scratch.rglob("*.py.meta")})
        except ValueError:  # It rewrites them in place.
            return False
        return True

    marker = "Running mutation testing"
    timing = trial.run("mutmut", "run", f"--max-children={WORKERS}", marker=marker, may_stop=read)
    if timing.code is not None:
        read()
    mutants = []
    for path, meta in files.items():
        generated = path.with_suffix("")
        keys = keys_of_mutmut(generated.relative_to(scratch).as_posix(), generated.read_text())
        mutants += [
            {
                "key": keys.get(name.rpartition(".")[2]),
                "seconds": meta["durations_by_key"][name],
                "detected": code != 0,
                "timeout": code in MUTMUT_TIMEOUT,
            }
            for name, code in meta["exit_code_by_key"].items()
            if code not in MUTMUT_UNTESTED
        ]
    survived = sum(not mutant["detected"] for mutant in mutants)
    return _measured(timing, len(mutants), survived, timing.code != 0) | {"mutants": mutants}


def irradiate(trial: Trial) -> Measurement:
    release = trial.installed.release
    options = [f"--tests-dir={release.tests}", f"--workers={WORKERS}", f"--python={trial.python}"]
    # Patched mutants are slower, and are left out of no sample, so they would lower its rate.
    options += ["--covered-only", "--no-source-patch", f"--sample={trial.sample}"]
    options += [f"--pytest-args={argument}" for argument in trial.pytest_args]
    timing = trial.patient.run(
        "irradiate", "run", release.source, *options, marker="Running mutation testing"
    )
    counts = dict(re.findall(r"^  (Killed|Survived|Timeout): +(\d+)", timing.output, re.MULTILINE))
    sampled = re.search(r"Sampled (\d+) of (\d+)", timing.output)
    capped = sampled is not None and sampled[1] != sampled[2]
    return _measured(timing, sum(map(int, counts.values())), int(counts.get("Survived", 0)), capped)


def fermut(trial: Trial) -> Measurement:
    release, report = trial.installed.release, trial.root.with_name(f"{trial.root.name}.json")
    common = [f"--tests={release.tests}", f"--python={trial.python}"]
    coverage = trial.run("fermut", "coverage", f"--source={release.source}", *common)
    listing = trial.run("fermut", "list", release.source, "--no-ty-filter")
    total = re.search(r"^([1-9]\d*) mutant\(s\) total", listing.output, re.MULTILINE)
    if coverage.code != 0 or not total:
        raise click.ClickException(f"It found no mutant:\n{coverage.output[-2000:]}{listing.output[-1000:]}")
    share = min(1, trial.sample / int(total[1]))
    options = [f"--jobs={WORKERS}", "--no-ty-filter", f"--sample={share}", f"--json={report}"]
    options += [f"--pytest-arg={argument}" for argument in trial.pytest_args]
    timing = trial.patient.run("fermut", "run", release.source, *common, *options, marker="suite is green")
    summary = Counter(json.loads(report.read_bytes())["summary"] if report.exists() else {})
    survived = summary["survived"] + summary["equivalent"]
    found = _measured(timing, survived + summary["killed"] + summary["timed_out"], survived, share < 1)
    return found | {name: found[name] + coverage.seconds for name in ("seconds", "start_up")}


def gremlins(trial: Trial) -> Measurement:
    targets = f"--gremlin-targets={trial.installed.release.source}"
    options = ["--gremlins", targets, f"--gremlin-workers={WORKERS}", *trial.pytest_args]
    timing = trial.run("python", "-m", "pytest", *options, marker="pytest-gremlins: Progress")
    progress = re.findall(r"pytest-gremlins: Progress (\d+)/", timing.output)
    survived = re.search(r"^Survived: (\d+)", timing.output, re.MULTILINE)
    tested = int(progress[-1]) if progress else 0
    return _measured(timing, tested, int(survived[1]) if survived else None, timing.code is None)


@dataclass(frozen=True)
class Peer:
    name: str
    version: str
    drive: Callable[[Trial], Measurement]
    needs: Sequence[str] = ()

    def trial(self, installed: Installed, scratch: Path, cap: float) -> Trial:
        python = installed.with_tool(self.name, [f"{self.name}=={self.version}", *self.needs])
        return Trial(installed, installed.copy(scratch / self.name / installed.release.name), python, cap)


PEERS: Mapping[str, Peer] = {
    peer.name: peer
    for peer in (
        Peer("mutmut", "3.10.0", mutmut),
        Peer("irradiate", "0.4.3", irradiate),
        Peer("fermut", "0.12.0", fermut, needs=["pytest-cov==7.1.0"]),
        Peer("pytest-gremlins", "1.19.0", gremlins),
    )
}
