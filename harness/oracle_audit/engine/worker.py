"""The engine's handle on one worker: its workspace, its keeper process, and its current server."""

import marshal
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, cast

from oracle_audit.engine import machine
from oracle_audit.engine.boot import PACKAGE_PARENT, write_boot_files
from oracle_audit.engine.job import Options
from oracle_audit.engine.outline import digest
from oracle_audit.engine.trial import STARTUP, Trial
from oracle_audit.engine.verdict import Outcome
from oracle_audit.engine.watchdog import Limits, Watchdog
from oracle_audit.engine.workspace import Snapshot, Workspace, remove, repository_of
from oracle_audit.errors import AuditError
from oracle_audit.project import Project
from oracle_audit.worker import processes
from oracle_audit.worker.messages import LAST_CALL, Briefing, Order, Site, Stage, receive, send, unframe

POLL_SECONDS = 0.04
OUTPUT_TAIL_BYTES = 4000
MAX_OUTPUT_BYTES = 4 << 20
START = (
    "import sys; sys.path[{0}] = [{1!r}]; import oracle_audit.worker; del sys.path[0]; "
    "import oracle_audit.worker.__main__"
)

BARE = Stage(kind="bare", paths=[], trace=False)
COLLECTED = Stage(kind="collected", paths=[], trace=False)


class Stopped(Exception):
    """The run is over, so the trial was abandoned."""


class WorkerLost(AuditError):
    """A server died."""


@dataclass(frozen=True)
class Setting:
    """What all of a run's workers share."""

    project: Project
    options: Options
    snapshot: Snapshot
    folder: Path
    stop: Event


class Worker:
    def __init__(self, setting: Setting, number: int) -> None:
        self.number, self._setting = number, setting
        self.folder = setting.folder / str(number)
        self.folder.mkdir()
        self.workspace = Workspace(setting.snapshot, self.folder)
        self._site = self._describe_site()
        write_boot_files(self._site)
        self._events = os.open(self._site["events"], os.O_RDWR | os.O_CREAT)
        self._output = os.open(self.folder / "output", os.O_RDWR | os.O_CREAT | os.O_APPEND)
        self._read_to = 0
        self._keeper, self._to_keeper = self._start_keeper()
        self._channel: socket.socket | None = None
        self._server = 0
        self._briefed: Briefing | None = None
        self.stage: Stage | None = None
        self.hazard = ""
        """Why the current server must not be used."""
        self.startup = Trial()
        self.is_idle = False
        self.always_restores = False

    def _describe_site(self) -> Site:
        project, options = self._setting.project, self._setting.options
        home, root = project.home.resolve(), str(self.workspace.root)
        return Site(
            folder=str(self.folder),
            root=root,
            mirror=str(self.workspace.mirror),
            redirects=[(str(real), root) for real in dict.fromkeys([home, project.root.resolve()])],
            protected=str(repository_of(home)),
            events=str(self.folder / "events"),
            handover=str(self.folder / "handover"),
            boot=str(self.folder / "boot"),
            shared=str(self._setting.folder / "shared"),
            run_name=f"a{digest(self._setting.folder)[:8]}",
            arguments=[self.to_copy(argument) for argument in options.pytest_args],
            seed=options.seed,
            without=machine.switched_off(),
        )

    def to_copy(self, text: str) -> str:
        home = str(self._setting.project.home.resolve())
        if text == home:
            return str(self.workspace.root)
        return text.replace(f"{home}/", f"{self.workspace.root}/")

    def locate(self, name: str) -> Path:
        """The file that a note names."""
        return self.folder / name[2:] if name.startswith("~/") else self.workspace.root / name

    def to_real(self, text: str) -> str:
        return text.replace(str(self.workspace.root), str(self._setting.project.home))

    def _start_keeper(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        options, site = self._setting.options, self._site
        site_file = self.folder / "site"
        site_file.write_bytes(marshal.dumps(cast(Any, site)))
        environment = {"PYTHONHASHSEED": "0", **os.environ, **options.environment}
        inherited = environment.get("PYTHONPATH", "")
        search = [self.to_copy(entry) for entry in inherited.split(os.pathsep)] if inherited else []
        environment |= {
            "PWD": site["root"],
            "TMPDIR": str(self.workspace.temp),
            "AUDIT_WORKER": str(self.number),
            processes.MARKER: site["folder"],
            **({"PYTHONPATH": os.pathsep.join(search)} if search else {}),
            **({} if options.seed is None else {"AUDIT_SEED": str(options.seed)}),
        }
        # `-c` puts the working directory first on the path, unless PYTHONSAFEPATH is set.
        start = START.format("0:0" if environment.get("PYTHONSAFEPATH") else "0:1", PACKAGE_PARENT)
        ours, theirs = socket.socketpair()
        with theirs:
            keeper = subprocess.Popen(
                [sys.executable, "-c", start, "keeper", str(site_file)],
                cwd=site["root"],
                env=environment,
                stdin=theirs.fileno(),
                stdout=self._output,
                stderr=self._output,
                # Not a new session: Linux would schedule that apart, and ignore `nice`.
                process_group=0,
            )
        return keeper, ours

    def serve(self, stage: Stage) -> None:
        """Replaces the server, unless it is at this stage already. Check `hazard` afterwards."""
        if self.stage is not None and (self.stage["kind"], self.stage["paths"]) == (
            stage["kind"],
            stage["paths"],
        ):
            return
        self.end_server()
        # Outdates their bytecode, so that loading them has to open the source.
        self.workspace.show({path: (self.workspace.root / path).read_bytes() for path in stage["paths"]})
        self._channel, theirs = socket.socketpair()
        self.stage, self.startup = stage, self._new_trial()
        try:
            with theirs:
                socket.send_fds(self._to_keeper, [b"s"], [theirs.fileno()])
            send(self._channel.fileno(), stage)
            self._await(self.startup, None)
            self._server = receive(self._channel.fileno())
            self._await(self.startup, None)
            self.hazard = receive(self._channel.fileno())
        except EOFError, ConnectionError:
            self.hazard = "pytest stopped"
        except Stopped:
            self.end_server()
            raise
        self._read_events(self.startup)
        self.startup.output = self._take_output(OUTPUT_TAIL_BYTES)
        self.workspace.show({})
        if not self.hazard:
            self.workspace.checkpoint()

    def run(
        self, order: Order, briefing: Briefing | None, limits: Limits, files: Mapping[str, bytes]
    ) -> Trial:
        """`files` are in the workspace while the order runs."""
        assert self._channel is not None
        if self._setting.stop.is_set():
            raise Stopped
        trial, channel = self._new_trial(), self._channel.fileno()
        try:
            if briefing is not None and briefing is not self._briefed:
                self._brief(briefing, trial)
            self.workspace.show(files)
            send(channel, ("order", order))
            self._await(trial, Watchdog(trial, limits))
            status, has_strays = receive(channel)
        except (EOFError, ConnectionError, Stopped) as error:
            self._read_events(trial)
            self.end_server()
            self._clean_outside(trial)
            if isinstance(error, Stopped):
                raise
            raise WorkerLost(f"a worker's process died: {self._take_output(OUTPUT_TAIL_BYTES)}") from None
        self._read_events(trial)
        if has_strays or (trial.started_processes and not processes.adopts_orphans(self._site["without"])):
            self._kill_descendants(spared=[self._server])
        trial.output = self._take_output(MAX_OUTPUT_BYTES if "arguments" in order else OUTPUT_TAIL_BYTES)
        self._explain_ending(trial, status)
        self._clean_up(trial)
        return trial

    def _brief(self, briefing: Briefing, trial: Trial) -> None:
        """The server warms up, and what it reads then lasts, so it must see no mutant."""
        assert self._channel is not None
        self.workspace.show({})
        send(self._channel.fileno(), ("briefing", briefing))
        self._await(trial, None)
        receive(self._channel.fileno())
        self._briefed = briefing

    def _new_trial(self) -> Trial:
        os.ftruncate(self._events, 0)
        self._read_to = 0
        return Trial()

    def _await(self, trial: Trial, watchdog: Watchdog | None) -> None:
        assert self._channel is not None
        poller = select.poll()
        poller.register(self._channel, select.POLLIN)
        try:
            while not poller.poll(POLL_SECONDS * 1000):
                if self._setting.stop.is_set():
                    raise Stopped
                self._read_events(trial)
                if watchdog is not None and trial.process:
                    if watchdog.should_stop():
                        with suppress(ProcessLookupError, PermissionError):
                            if trial.hung:
                                os.kill(trial.process, LAST_CALL)
                                poller.poll(POLL_SECONDS * 1000)
                        with suppress(ProcessLookupError, PermissionError):
                            os.killpg(trial.process, signal.SIGKILL)
                        watchdog = None
                    self.is_idle = watchdog is not None and watchdog.is_idle
        finally:
            self.is_idle = False

    def _read_events(self, trial: Trial) -> None:
        start = self._read_to
        data = os.pread(self._events, os.fstat(self._events).st_size - start, start)
        for event, end in unframe(data):
            if event[0] == "failed":
                event = tuple(map(self.to_real, event))
            trial.read(event)
            self._read_to = start + end

    def _take_output(self, most: int) -> str:
        size = os.fstat(self._output).st_size
        if not size:
            return ""
        output = os.pread(self._output, most, max(size - most, 0))
        os.ftruncate(self._output, 0)
        return self.to_real(output.decode(errors="replace"))

    def _explain_ending(self, trial: Trial, status: int) -> None:
        """A process can fail without a word from any test."""
        if trial.fault or (status == 0 and trial.has_ended):
            return
        if trial.failures and (trial.has_ended or trial.closing):
            return
        how = f"signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"
        if trial.current == STARTUP:
            last_words = "\n".join(trial.output.strip().splitlines()[-4:])
            trial.fail(Outcome.SETUP_FAILED, last_words or f"pytest ended with {how} before any test")
        else:
            trial.fail(Outcome.CRASHED, f"the process ended with {how}")

    def _clean_up(self, trial: Trial) -> None:
        workspace = self.workspace
        written = [path for kind, path in trial.all_notes if kind == "write"]
        unseen = self.always_restores or trial.started_processes or trial.hung or not trial.has_ended
        if unseen or any(not path.startswith(("~", "/")) for path in written):
            workspace.restore(workspace.mirror)
        if unseen or written:
            workspace.restore(workspace.temp)
        self._clean_outside(trial)

    def _clean_outside(self, trial: Trial) -> None:
        for path in trial.created:
            with suppress(OSError):
                remove(path)

    def _kill_descendants(self, spared: list[int]) -> None:
        processes.kill_descendants(self._keeper.pid, self._site["folder"], spared, self._site["without"])

    def end_server(self) -> None:
        if self._channel is not None:
            self._kill_descendants(spared=[])
            self._channel.close()
            self.workspace.reset()
        self._channel, self.stage, self._briefed = None, None, None

    def close(self) -> None:
        self._kill_descendants(spared=[])
        with suppress(OSError, subprocess.TimeoutExpired):
            self._to_keeper.send(b"q")
            self._keeper.wait(POLL_SECONDS)
        self._keeper.kill()
        self._keeper.wait()
        for connection in (self._channel, self._to_keeper):
            if connection is not None:
                connection.close()
        os.close(self._events)
        os.close(self._output)
