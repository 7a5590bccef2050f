"""Child programs: they run the workspace's code, report to us, and are confined like their parent."""

import _posixsubprocess
import _thread
import os as live_os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from oracle_audit.worker.footprint import Footprint
from oracle_audit.worker.guard import Guard
from oracle_audit.worker.messages import Site
from oracle_audit.worker.unpatched import os, path

# Positions in the arguments of `_posixsubprocess.fork_exec`, which subprocess and multiprocessing share.
ARGUMENTS, EXECUTABLES, ENVIRONMENT = 0, 1, 5
SEARCH_PATH = b"PYTHONPATH="
LAUNCHERS = frozenset(b"sh bash dash zsh env make sudo timeout xargs nohup setsid uv node".split())
LISTS_ENVIRONMENT = ([b"env"], [b"printenv"])

_start_thread, _new_lock = _thread.start_new_thread, _thread.allocate_lock


class Programs:
    def __init__(
        self,
        site: Site,
        footprint: Footprint,
        guard: Guard,
        hand_over: Callable[[], None],
        is_traced: Callable[[], bool],
    ) -> None:
        self._is_traced = is_traced
        self._site, self._footprint, self._guard, self._hand_over = site, footprint, guard, hand_over
        self._fork_exec: Callable[..., int] = _posixsubprocess.fork_exec

    def install(self) -> None:
        handlers = self._footprint.handlers
        handlers["os.system"] = handlers["os.exec"] = handlers["os.posix_spawn"] = self._start_directly
        handlers["os.fork"] = handlers["os.forkpty"] = lambda: self._starting("fork", is_followed=True)
        handlers["os.kill"] = handlers["os.killpg"] = self._signal
        _posixsubprocess.fork_exec = self._start
        if subprocess := sys.modules.get("subprocess"):
            vars(subprocess).update(_fork_exec=self._start, _USE_POSIX_SPAWN=False)

    def _starting(self, kind: str, is_followed: bool = False) -> None:
        self._guard.check_unsealed("starting a program")
        self._footprint.note("uses", kind, urgent=True)
        self._footprint.note("child-tells-calls", is_followed, urgent=True)

    def _start_directly(self, *_: object) -> None:
        self._starting("program")
        self._footprint.note("launcher", True, urgent=True)
        self._hand_over()
        # Past `os.environ`, which the test can see.
        os.putenv(*self._with_boot(None)[-1].split(b"=", 1))
        self._guard.confine_children()

    def _signal(self, process: int, number: int) -> None:
        self._guard.check_unsealed("sending a signal")
        if not number or self._guard.briefing is None:
            return
        if process in (-1, 1) or (not self._footprint.is_child and abs(process) == os.getppid()):
            self._guard.refuse(f"a signal to process {process}")

    def _start(self, *given: Any) -> int:
        arguments = list(given)
        executable = next((name for name in arguments[EXECUTABLES] if os.access(name, os.X_OK)), b"")
        runs_python = _runs_python(executable)
        command = [os.fsencode(word) for word in arguments[ARGUMENTS] or ()]
        options, program_at = _interpreter_options(command) if runs_python else (set(), 0)
        skips_our_boot = bool(options & set(b"IES"))
        self._starting(
            "python" if runs_python else "program", _is_this_python(executable) and not skips_our_boot
        )
        self._hand_over()
        if [path.basename(word) for word in command] not in LISTS_ENVIRONMENT:
            if _may_start_python(executable, command):
                self._footprint.note("launcher", True, urgent=True)
            arguments[ENVIRONMENT] = self._with_boot(arguments[ENVIRONMENT])
        if skips_our_boot:
            is_ours = path.dirname(os.fsdecode(executable)) == path.dirname(sys.executable)
            if is_ours and b"S"[0] not in options:
                self._start_twin(arguments)
            else:
                self._start_without_site(arguments, command, program_at)
        return self._start_confined(arguments)

    def _with_boot(self, environment: list[bytes] | None) -> list[bytes]:
        if environment is None:
            environment = [b"%s=%s" % pair for pair in vars(live_os.environ)["_data"].items()]
        boot = os.fsencode(self._site["boot"])
        theirs = [entry[len(SEARCH_PATH) :] for entry in environment if entry.startswith(SEARCH_PATH)]
        folders = [boot, *(folder for value in theirs for folder in value.split(b":") if folder != boot)]
        others = [entry for entry in environment if not entry.startswith(SEARCH_PATH)]
        return [*others, SEARCH_PATH + b":".join(folders)]

    def _start_twin(self, arguments: list[Any]) -> None:
        """An interpreter that ignores PYTHONPATH gets our twin of this environment, which boots by itself."""
        twin = os.fsencode(path.join(self._site["boot"], "bin", "python"))
        arguments[EXECUTABLES], arguments[ARGUMENTS] = (twin,), [twin, *arguments[ARGUMENTS][1:]]

    def _start_without_site(self, arguments: list[Any], command: list[bytes], program_at: int) -> None:
        """Only a trace needs a way in, and takes a launcher. A mutant's run is left as the test wrote it."""
        if not self._is_traced():
            return
        if program_at:
            launcher = os.fsencode(path.join(self._site["boot"], "_audit_launch.py"))
            arguments[ARGUMENTS] = [*command[:program_at], launcher, *command[program_at:]]
        else:
            self._footprint.note("blind", "an interpreter that skips site customisation", urgent=True)

    def _start_confined(self, arguments: list[Any]) -> int:
        """Landlock binds a thread, so a short-lived one starts the program and the test stays free."""
        if self._guard.briefing is None:
            return self._fork_exec(*arguments)
        outcome: list[int | BaseException] = []
        finished = _new_lock()
        finished.acquire()

        def start() -> None:
            try:
                self._guard.confine_children()
                outcome.append(self._fork_exec(*arguments))
            except BaseException as error:
                outcome.append(error)
            finally:
                finished.release()

        _start_thread(start, ())
        finished.acquire()
        if isinstance(outcome[0], BaseException):
            raise outcome[0]
        return outcome[0]


def _runs_python(executable: bytes) -> bool:
    return path.basename(executable).startswith((b"python", b"pypy")) or b"python" in _shebang(executable)


def _is_this_python(executable: bytes) -> bool:
    """Or a script of this environment."""
    named = _shebang(executable)[2:].partition(b"\n")[0].strip() or executable
    return b"\0" not in named and path.realpath(named) == path.realpath(os.fsencode(sys.executable))


def _may_start_python(executable: bytes, command: list[bytes]) -> bool:
    is_named = any(b"python" in word or word.endswith(b".py") for word in command)
    return is_named or path.basename(executable) in LAUNCHERS or bool(_shebang(executable))


def _shebang(executable: bytes) -> bytes:
    start = b""
    with suppress(OSError):
        descriptor = os.open(executable, os.O_RDONLY)
        try:
            start = os.read(descriptor, 256)
        finally:
            os.close(descriptor)
    return start if start.startswith(b"#!") else b""


def _interpreter_options(command: list[bytes]) -> tuple[set[int], int]:
    """The letters of the options, and the position of the script, or of a separate `-c` or `-m`."""
    letters: set[int] = set()
    if not command or not path.basename(command[0]).startswith(b"python"):
        return letters, 0
    words = enumerate(command[1:], start=1)
    for index, word in words:
        if word in (b"-c", b"-m") or not word.startswith(b"-"):
            return letters, index
        if word.startswith(b"--"):
            break
        for position, letter in enumerate(word[1:], start=2):
            if letter in b"cm":
                return letters, 0
            if letter in b"WX":
                if position == len(word):
                    next(words, None)
                break
            letters.add(letter)
    return letters, 0
