"""A real Dask scheduler and workers, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def dask_cluster(folder, workers, environment):
    """Gives a client and the processes of the workers, which start in `folder`, away from any project."""
    from distributed import Client

    folder.mkdir()
    file = folder / "scheduler.json"
    with ExitStack() as running:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", file]
            log = running.enter_context((folder / "log").open("a"))
            variables = environment | {"TMPDIR": str(folder)}
            process = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
            running.callback(process.wait)
            running.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        processes = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(workers)]
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
            yield client, processes


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
