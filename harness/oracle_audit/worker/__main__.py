"""The keeper: a worker's first process. It runs no project code, and cleans up if the engine dies."""

import marshal
import shutil
import socket
import sys
from contextlib import suppress

from oracle_audit.worker import processes
from oracle_audit.worker.events import move_high
from oracle_audit.worker.instruments import Instruments
from oracle_audit.worker.messages import Site, Stage, receive
from oracle_audit.worker.redirect import Redirect
from oracle_audit.worker.server import Server
from oracle_audit.worker.unpatched import inside, is_installed, os, path


def main() -> None:
    role, site_file = sys.argv[1:]
    with open(site_file, "rb") as file:
        site: Site = marshal.load(file)
    redirect = Redirect(site["redirects"])
    # As `python -m pytest` has it. We were started without it, so that the project cannot shadow us.
    sys.path.insert(0, site["root"])
    redirect.install()
    instruments = Instruments(site, redirect)
    if role == "fresh":
        Server(instruments).run_fresh()
    if role == "keeper":
        processes.leave_terminal()
        _preload_pytest(site, site_file)
    stage, channel = _keep(site)
    Server(instruments, stage, channel).run()


def _preload_pytest(site: Site, site_file: str) -> None:
    import oracle_audit.worker.session  # noqa: F401

    files = (getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
    if any(inside(file, site["root"]) and not is_installed(file) for file in files):
        # pytest itself imports this project, so each server has to import pytest under watch.
        os.execv(sys.executable, [*sys.orig_argv[:-2], "cold-keeper", site_file])


def _keep(site: Site) -> tuple[Stage, int]:  # noqa: RET503 (os._exit does not return)
    """Returns in each server that the engine asks for."""
    processes.adopt_orphans(site["without"])
    engine = socket.socket(fileno=os.dup(0))
    with engine, suppress(EOFError, ConnectionError):
        while (received := socket.recv_fds(engine, 1, 1))[0]:
            if not received[1]:  # The engine has killed the rest, and cleans up by itself.
                processes.reap()
                os._exit(0)
            channel = move_high(received[1][0])
            stage = receive(channel)
            processes.reap()
            if os.fork() == 0:
                os.dup2(nothing := os.open(os.devnull, os.O_RDONLY), 0)
                os.close(nothing)
                return stage, channel
            os.close(channel)
    processes.kill_descendants(os.getpid(), site["folder"], (), site["without"])
    shutil.rmtree(path.dirname(site["folder"]), ignore_errors=True)
    os._exit(0)


main()
