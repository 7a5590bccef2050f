import os
import sys

import psutil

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
