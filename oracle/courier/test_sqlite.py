"""The oracle of test_dedupe.py, with its premise made real: the sink is a SQLite transaction, and
a crash is a SIGKILL. Only the driver and the budget differ.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from oracle.courier import test_dedupe as dedupe
from oracle.courier.process import Site
from oracle_audit.kit import AtLeast

# Under pytest-xdist there are other threads. The child takes none of their locks.
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")


def on_sqlite(history, run):
    """A new database for each history. A delivery that is to crash runs in a process of its own."""
    folder = run.enter(tempfile.TemporaryDirectory())
    site = Site(Path(folder, "courier.db"), history.mode, history.horizon)
    run.cleanup(site.close)
    return dedupe.play(history, run, site)


# Processes are dear, so few histories are drawn: the fixed lane alone must reach every state.
reach = dict.fromkeys(dedupe.oracle.reach, AtLeast(fixed=1)) | {"effect": 1, "crash-after-effect": 1}

test_sqlite = replace(dedupe.oracle, driver=on_sqlite, reach=reach, budget=10).lanes()
