"""How far a run has come, on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.progress_bar import ProgressBar
lazy from rich.table import Table
lazy from rich.text import Text

from oracle_audit.engine.verdict import Verdict
from oracle_audit.evidence.results import UNDETECTED
from oracle_audit.render.text import duration, is_terminal, printable

SECONDS_TO_TRUST_PACE = 60


class Pace:
    """Counts verdicts, and estimates the time left."""

    def __init__(self, total: int, expected_seconds: float) -> None:
        self.total = total
        self.done: set[str] = set()
        self.undetected: set[str] = set()
        self._cached = 0
        self._expected = expected_seconds
        self._started = time.monotonic()

    def add(self, verdict: Verdict) -> None:
        if verdict.mutant not in self.done and (verdict.cached or not verdict.route):
            self._cached += 1
        self.done.add(verdict.mutant)
        if verdict.outcome in UNDETECTED:
            self.undetected.add(verdict.mutant)
        else:
            self.undetected.discard(verdict.mutant)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        """The engine's estimate at first, giving way to the measured pace as the run goes on."""
        planned = max(0.0, self._expected - self.elapsed)
        ran, left = len(self.done) - self._cached, self.total - len(self.done)
        if not ran:
            return planned if left else 0.0
        measured = self.elapsed / ran * left
        weight = max(ran / (ran + left), min(1.0, self.elapsed / SECONDS_TO_TRUST_PACE)) if planned else 1.0
        return weight * measured + (1 - weight) * planned


@contextmanager
def progress(title: str, total: int, expected_seconds: float) -> Iterator[Callable[[Verdict], None]]:
    """Gives the function to call with each verdict."""
    pace = Pace(total, expected_seconds)
    # With every verdict cached, loading the bar would take longer than the run.
    display = _bar if expected_seconds and is_terminal(sys.stderr) else _lines
    with display(printable(title), pace) as advance:
        yield advance


@contextmanager
def _lines(title: str, pace: Pace) -> Iterator[Callable[[Verdict], None]]:
    due = 0.0

    def advance(verdict: Verdict) -> None:
        nonlocal due
        pace.add(verdict)
        if verdict.route and not verdict.cached and pace.elapsed >= due and len(pace.done) < pace.total:
            # Further apart as time passes, so that a long run leaves a short log.
            due = pace.elapsed + min(60.0, max(5.0, pace.elapsed / 4))
            counts = f"{len(pace.done):,}/{pace.total:,} done, {len(pace.undetected):,} undetected"
            print(f"{title}: {counts}, about {duration(pace.seconds_left)} left", file=sys.stderr)

    yield advance


@contextmanager
def _bar(title: str, pace: Pace) -> Iterator[Callable[[Verdict], None]]:
    console = Console(stderr=True)

    def draw() -> Table:
        done = len(pace.done)
        status = f"{done:,}/{pace.total:,}  {duration(pace.seconds_left)} left"
        if console.width >= 60:
            status += f"  {len(pace.undetected):,} undetected"
        width = max(4, min(40, console.width - len(title) - len(status) - 3))
        row = Table.grid(padding=(0, 1))
        row.add_row(Text(title), ProgressBar(pace.total, done, width), Text(status, no_wrap=True))
        return row

    # The display's own thread draws, so a verdict costs no more than its count.
    with Live(console=console, get_renderable=draw, transient=True, refresh_per_second=4):
        yield pace.add
