"""A throwaway PostgreSQL server on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

USER = "shop"


@contextmanager
def server() -> Iterator[int]:
    """Gives its port. `USER` needs no password."""
    search = os.pathsep.join([os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")])
    if not (initdb := shutil.which("initdb", path=search)):
        raise click.ClickException("PostgreSQL is not installed. On Debian: apt-get install postgresql")
    programs = Path(initdb).resolve().parent
    owner = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if owner:
            shutil.chown(folder, owner)
        run("initdb", "-U", USER, "--auth=trust", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k '' -F", "start")
        try:
            yield port
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
