"""The commands that run no test, on 10,000 stored verdicts, against importing pytest."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.corpus import Corpus
from benchmarks.hunts import Checkout, Row
from benchmarks.made import made_project, price_tests, prices
from benchmarks.measurements import JOBS, Measurement

MUTANTS = 10_000
MODULES, TESTED_MODULES, FUNCTIONS = 50, 15, 10
FORMATS = ("markdown", "html", "json", "junit", "sarif", "github")
REPEATS = 3


def prepare(corpus: Corpus) -> tuple[Checkout, list[Row]]:
    """A project with its verdicts, which are kept while `audit` can read them."""
    files = {"shop/__init__.py": ""} | {f"shop/part_{n}.py": prices(FUNCTIONS) for n in range(MODULES)}
    for n in range(TESTED_MODULES):
        files[f"tests/test_part_{n}.py"] = price_tests(FUNCTIONS, f"from shop import part_{n} as shop")
    installed = made_project("verdicts", files, corpus.environment("plain"), corpus.cache / corpus.version)
    checkout = Checkout(installed, installed.kept_copies / installed.release.name)
    mutants = _stored(checkout) if checkout.root.exists() else []
    if len(mutants) < MUTANTS:
        mutants = Checkout.make(installed, installed.kept_copies).hunt(JOBS).mutants
    if len(mutants) < MUTANTS:
        raise click.ClickException(f"The project has {len(mutants):,} verdicts, not {MUTANTS:,}.")
    return checkout, mutants


def _stored(checkout: Checkout) -> list[Row]:
    output = checkout.root.with_name("report.json")
    failed = checkout.run(checkout.installed.audit("report", "--format=json", "--output", output)).code
    return [] if failed else list(json.loads(output.read_bytes())["mutants"])


def measure(corpus: Corpus, scratch: Path) -> Measurement:
    checkout, mutants = prepare(corpus)
    audit = checkout.installed.audit

    def least(command: Sequence[str | Path]) -> float:
        return min(checkout.succeed(command).seconds for _ in range(REPEATS))

    commands = {
        "audit --help": audit("--help"),
        "audit show ID": audit("show", mutants[len(mutants) // 2]["id"]),
        "audit show": audit("show"),
    }
    for form in FORMATS:
        commands[f"audit report --format {form}"] = audit("report", "--format", form, "-o", scratch / form)
    return {
        "outcomes": Counter(row["outcome"] for row in mutants),
        "import_pytest": least([checkout.installed.python, "-c", "import pytest"]),
        "seconds": {name: least(command) for name, command in commands.items()},
    }
