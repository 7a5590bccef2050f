"""Draws the README's picture from a real run."""

import io
import tempfile
from pathlib import Path

import click
from rich.console import Console
from rich.text import Text

from benchmarks.corpus import CHECKOUT, Corpus, corpus_options, select
from benchmarks.hunts import Checkout

PROJECT, FILE, COLUMNS = "itsdangerous", "src/itsdangerous/_json.py", 104
# rich's own template fetches a font.
SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px/{line_height}px Menlo, "DejaVu Sans Mono", monospace; }}
.{unique_id}-title {{ font: bold 18px sans-serif; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


@click.command()
@corpus_options
def main(cache: Path, python: str) -> None:
    """Write docs/run.svg."""
    installed = Corpus(cache, python).install(select([PROJECT])[0])
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"FORCE_COLOR": "1", "COLUMNS": str(COLUMNS)}
        output = Checkout.make(installed, Path(scratch)).run(installed.mutate(FILE), variables).output
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text(f"$ audit mutate {FILE}", style="bold"))
    # On a terminal, progress is a bar that goes away.
    console.print(Text.from_ansi("\n".join(line for line in output.splitlines() if " done, " not in line)))
    console.save_svg(str(CHECKOUT / "docs/run.svg"), title=PROJECT, code_format=SVG, unique_id="run")


if __name__ == "__main__":
    main()
