"""Each tool's rate on each project, as an SVG dot plot."""

import math
from collections.abc import Iterator
from xml.sax.saxutils import escape

from benchmarks.measurements import WORKERS, Measurements
from benchmarks.peers import PEERS, rate

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = dict(zip(("audit", *PEERS), ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"), strict=True))
WIDTH, LEFT, RIGHT, TOP, ROW, STAGGER = 760, 120, 700, 84, 54, 9


def svg(results: Measurements) -> str:
    runs = {tool: results.successful("whole" if tool == "audit" else tool) for tool in COLOURS}
    projects = sorted({name for found in runs.values() for name in found})
    rates = [rate(one) for found in runs.values() for one in found.values()] or [1.0]
    low, high = math.floor(math.log10(min(rates))), math.floor(math.log10(max(rates))) + 1
    bottom = TOP + ROW * len(projects)

    def x(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(value) - low) / (high - low)

    title = f"Mutants tested a second: a cold run with {WORKERS} workers"
    parts = [f"<title>{title}</title>", f'<rect width="{WIDTH}" height="{bottom + 56}" fill="#fff"/>']
    parts += [_text(20, 30, title, size=16), *_legend()]
    for tick in (step * 10.0**power for power in range(low, high + 1) for step in (1, 3)):
        if tick <= 10.0**high:
            parts += [
                _line(x(tick), TOP, x(tick), bottom),
                _text(x(tick), bottom + 18, f"{tick:g}", "middle"),
            ]
    for number, project in enumerate(projects):
        top = TOP + ROW * number
        parts += [_line(20, top, RIGHT, top), _text(20, top + ROW / 2 + 4, project)]
        for place, (tool, found) in enumerate(runs.items()):
            if one := found.get(project):
                y = top + STAGGER * (place + 1)
                parts.append(_dot(x(rate(one)), y, tool, hollow=one.get("capped", False)))
                parts.append(_text(x(rate(one)) + 9, y + 3.5, f"{rate(one):.3g}", size=10))
    note = "Logarithmic scale. Hollow: a part of the run, without its start-up. The tools' mutants differ."
    parts += [_line(20, bottom, RIGHT, bottom), _text(20, bottom + 42, note, size=11)]
    size = f'width="{WIDTH}" height="{bottom + 56}" viewBox="0 0 {WIDTH} {bottom + 56}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" font-family="sans-serif">'
    return "\n".join([opening, *parts, "</svg>\n"])


def _legend() -> Iterator[str]:
    for place, tool in enumerate(COLOURS):
        yield _dot(LEFT + 110 * place, 60, tool, hollow=False)
        yield _text(LEFT + 110 * place + 10, 64, tool)


def _dot(x: float, y: float, tool: str, hollow: bool) -> str:
    paint = f'fill="{"#fff" if hollow else COLOURS[tool]}" stroke="{COLOURS[tool]}" stroke-width="2"'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" {paint}/>'


def _line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" stroke="#ddd"/>'


def _text(x: float, y: float, text: str, anchor: str = "start", size: int = 13) -> str:
    style = f'font-size="{size}" text-anchor="{anchor}" fill="#222"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'
