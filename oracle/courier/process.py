"""A courier on a SQLite file, in a process that is really killed."""

import multiprocessing
import os
import signal
import sqlite3
import sys
from contextlib import closing

from subjects.courier import Courier
from subjects.courier.sqlite import open_storage

# A fork is many times cheaper than a new interpreter, but macOS's libraries do not survive one.
PROCESSES = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def connect(path):
    database = sqlite3.connect(path)
    # What a killed process has written is kept without a flush. Only a loss of power needs one.
    database.execute("PRAGMA synchronous = OFF")
    return database


def deliver(path, mode, horizon, parcel, crash, pipe):
    """One life of a courier. It sends what it logs, and its answer if it lives to give one."""

    def passing(point):
        if point == crash:
            os.kill(os.getpid(), signal.SIGKILL)

    with closing(connect(path)) as database:
        courier = Courier(mode, *open_storage(database), horizon=horizon, log=pipe.send, passing=passing)
        pipe.send(courier.deliver(parcel))


class Site:
    """Starts a new courier for each delivery, and then opens the file to see what it left."""

    def __init__(self, path, mode, horizon):
        self._path, self._mode, self._horizon = path, mode, horizon
        self.trace = []
        self._open()

    def _open(self):
        self._database = connect(self._path)
        self.receipts, self.sink = open_storage(self._database)

    def close(self):
        self._database.close()

    def deliver(self, parcel, crash):
        self.close()  # A connection must not be carried across a fork.
        reader, writer = PROCESSES.Pipe(duplex=False)
        with reader, writer:
            arguments = self._path, self._mode, self._horizon, parcel, crash, writer
            if crash:
                killed = was_killed(PROCESSES.Process(target=deliver, args=arguments))
            else:
                killed = False
                deliver(*arguments)
            while reader.poll():
                self.trace.append(reader.recv())
        self._open()
        if killed:
            self.trace.append(f"crash-{crash}")
            return None
        return self.trace.pop()


def was_killed(process):
    with closing(process):
        process.start()
        process.join()
        if process.exitcode not in (0, -signal.SIGKILL):
            raise ChildProcessError(f"The courier failed with exit code {process.exitcode}.")
        return process.exitcode != 0
