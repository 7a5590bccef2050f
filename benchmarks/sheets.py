"""A benchmark's results, as Markdown and JSON."""

import json
import os
import platform
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import click
import psutil

from benchmarks.corpus import CHECKOUT

Cell = str | int | float | None


@dataclass
class Sheet:
    name: str
    method: str
    rows: list[Mapping[str, Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    details: list[Mapping[str, Any]] = field(default_factory=list)
    """Kept in the JSON alone."""

    def add(self, row: Mapping[str, Cell]) -> None:
        self.rows.append(row)
        click.echo(", ".join(f"{key}: {shown(value)}" for key, value in row.items()), err=True)

    def markdown(self) -> str:
        columns = list(dict.fromkeys(key for row in self.rows for key in row))
        body = [[shown(row.get(column)) for column in columns] for row in self.rows]
        table = "\n".join(f"| {' | '.join(line)} |" for line in [columns, ["---"] * len(columns), *body])
        return "\n\n".join([f"## {self.name}", self.method, table, *self.notes]) + "\n"

    def save(self, folder: Path) -> None:
        machine = {
            "system": f"{platform.system()} {platform.machine()}",
            "cores": os.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30),
            "load": os.getloadavg()[0],
        }
        folder.mkdir(parents=True, exist_ok=True)
        content = {"format": 1, "machine": machine, **asdict(self)}
        (folder / f"{self.name}.json").write_text(json.dumps(content, indent=1) + "\n")
        (folder / f"{self.name}.md").write_text(self.markdown())


def shown(value: Cell) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return " ".join((value or "").split()).replace("|", "\\|")


def output_option(command: Callable[..., Any]) -> Callable[..., Any]:
    return click.option(
        "--output",
        type=click.Path(path_type=Path, file_okay=False, resolve_path=True),
        default=CHECKOUT / "artifacts" / "benchmarks",
        help="The folder for the results. Default: artifacts/benchmarks.",
    )(command)
