"""Options that several commands share."""

import math
import os
import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import click

lazy from oracle_audit.evidence.store import Store


class OutputFile(click.Path):
    """A file to write, checked before the work whose result it will hold."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, readable=False, writable=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        if value in ("", "-"):
            self.fail("give a file's name; /dev/stdout is standard output.", param, ctx)
        path = Path(os.fsdecode(super().convert(value, param, ctx))).absolute()
        nearest = next(folder for folder in path.parents if folder.exists())
        if not (path.exists() or (nearest.is_dir() and os.access(nearest, os.W_OK))):
            self.fail(f"cannot write {path}: {nearest} is not a folder that you can write to.", param, ctx)
        return path


class Number(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def output_beside(path: Path | None) -> AbstractContextManager[object]:
    """Messages go to standard error while standard output is the file to write."""
    return redirect_stdout(sys.stderr) if path == Path("/dev/stdout") else nullcontext()


def complete_ids(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    here = Path.cwd()
    roots = (folder for folder in (here, *here.parents) if (folder / ".audit").is_dir())
    return sorted(mutant for mutant in Store(next(roots, here)).origins() if mutant.startswith(incomplete))


jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Run N mutants at once. The default follows the CPU quota and free memory.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), metavar="N", help="Seed Hypothesis and --sample with N."
)
sample_option = click.option(
    "--sample", type=click.IntRange(min=1), metavar="N", help="Take a seeded sample of N mutants."
)
json_option = click.option(
    "--json", "json_path", type=OutputFile(), metavar="FILE", help="Write the results to FILE."
)
fail_under_option = click.option(
    "--fail-under",
    type=Number(0, 100),
    metavar="PERCENT",
    help="Pass at this score or above, even with survivors.",
)
