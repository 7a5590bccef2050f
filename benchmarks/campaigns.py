"""This repository's campaigns, on a copy of the checkout."""

import tomllib
from pathlib import Path

from benchmarks import by_hand
from benchmarks.corpus import CHECKOUT, Corpus, call
from benchmarks.hunts import Checkout
from benchmarks.made import made_project
from benchmarks.measurements import JOBS, WORKERS, Measurement


def names() -> list[str]:
    return sorted(path.stem for path in (CHECKOUT / "mutants").glob("*.toml"))


def measure(corpus: Corpus, scratch: Path, name: str, sample: int) -> Measurement:
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    files = {
        path: (CHECKOUT / path).read_bytes() for path in listed.split("\0") if (CHECKOUT / path).is_file()
    }
    installed = made_project(name, files, corpus.environment("plain"), scratch)
    hunt = Checkout.make(installed, scratch).hunt(JOBS, f"--campaign={name}")
    tests = tomllib.loads(files[f"mutants/{name}.toml"].decode())["tests"]
    # A result for each lane takes the whole selection.
    whole = by_hand.against(hunt, installed.suite(*tests, "--maxfail=0"), scratch, sample, at_a_time=1)
    found = by_hand.against(hunt, installed.suite(*tests), scratch, sample)
    return {**found, "in_turn": whole["by_hand"] * WORKERS, "exit_code": hunt.ended.code}
