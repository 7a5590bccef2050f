import os
import sys

import psutil

from benchmarks.hunts import FIRST_VERDICT
from benchmarks.stopwatch import timed

WAIT = """
import subprocess
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
print(child.pid, "ready", flush=True)
child.wait()
"""


def test_a_command_stopped_at_its_marker_leaves_no_process(tmp_path):
    command = [sys.executable, "-c", WAIT]
    timing = timed(command, tmp_path, os.environ, "ready", lambda timing: timing.marked_at is not None)
    assert timing.code is None
    assert 0 < timing.marked_at <= timing.seconds
    assert timing.peak_mb > 1
    children = [process for process in psutil.process_iter() if process.pid == int(timing.output.split()[0])]
    _, alive = psutil.wait_procs(children, timeout=0.5)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_audit_prints_the_marker_of_its_first_verdict(project):
    test = "import shop\ndef test_same():\n    assert shop.add(2, 3) == 6\n"
    run = project({"shop.py": "def add(a, b):\n    return a + b + 1\n", "test_shop.py": test}).mutate(
        "--jobs=1"
    )
    assert f"1/{len(run.mutants)}{FIRST_VERDICT}" in run.output
