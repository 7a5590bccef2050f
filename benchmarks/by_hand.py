"""A run of `audit` against the same work by hand: apply each mutant, and run plain pytest."""

import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import cold
from benchmarks.hunts import Hunt, Row, shuffled
from benchmarks.measurements import WORKERS, Measurement
from benchmarks.yardstick import Suite, Yardstick


def against(hunt: Hunt, suite: Suite, scratch: Path, sample: int, at_a_time: int = WORKERS) -> Measurement:
    """Only pytest's time counts, not copying or patching, and workers are taken to share it evenly."""
    found, chosen = cold.figures(hunt), shuffled(hunt.tested, seed=0)[:sample]

    def time_each(rows: Sequence[Row]) -> list[float]:
        yardstick = Yardstick(suite, Path(tempfile.mkdtemp(dir=scratch)))
        return [yardstick.judge(row["diff"]).seconds for row in rows]

    with ThreadPoolExecutor(at_a_time) as pool:
        shares = pool.map(time_each, [chosen[start::at_a_time] for start in range(at_a_time)])
        mean = statistics.mean(seconds for share in shares for seconds in share)
    return found | {"sampled": len(chosen), "by_hand": mean * len(hunt.tested) / WORKERS}
