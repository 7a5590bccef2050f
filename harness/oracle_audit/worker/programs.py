"""Child programs: they run the workspace's code, report to us, and are confined like their parent."""

import _posixsubprocess
import _thread
import os as live_os
import sys
from collections.abc import Callable
from typing import Any

from oracle_audit.worker.footprint import Footprint
from oracle_audit.worker.guard import Guard
from oracle_audit.worker.messages import Site
from oracle_audit.worker.unpatched import os, path

# Positions in the arguments of `_posixsubprocess.fork_exec`, which subprocess and multiprocessing share.
ARGUMENTS, EXECUTABLES, ENVIRONMENT = 0, 1, 5
SEARCH_PATH = b"PYTHONPATH="
LISTS_ENVIRONMENT = ([b"env"], [b"printenv"])

_start_thread, _new_lock = _thread.start_new_thread, _thread.allocate_lock


class Programs:
    def __init__(self, site: Site, footprint: Footprint, guard: Guard, hand_over: Callable[[], None]) -> None:
        self._site, self._footprint, self._guard, self._hand_over = site, footprint, guard, hand_over
        self._fork_exec: Callable[..., int] = _posixsubprocess.fork_exec

    def install(self) -> None:
        handlers = self._footprint.handlers
        handlers["os.system"] = handlers["os.exec"] = handlers["os.posix_spawn"] = self._start_directly
        handlers["os.fork"] = handlers["os.forkpty"] = lambda: self._starting("fork")
        handlers["os.kill"] = handlers["os.killpg"] = self._signal
        _posixsubprocess.fork_exec = self._start
        if subprocess := sys.modules.get("subprocess"):
            vars(subprocess).update(_fork_exec=self._start, _USE_POSIX_SPAWN=False)

    def _starting(self, kind: str) -> None:
        self._guard.check_unsealed("starting a program")
        self._footprint.note("uses", kind, urgent=True)

    def _start_directly(self, *_: object) -> None:
        self._starting("program")
        self._hand_over()
        # Past `os.environ`, which the test can see.
        os.putenv(*self._with_boot(None)[-1].split(b"=", 1))
        self._guard.confine_children()

    def _signal(self, process: int, number: int) -> None:
        if not number or self._guard.briefing is None:
            return
        if process in (-1, 1) or (not self._footprint.is_child and abs(process) == os.getppid()):
            self._guard.refuse(f"a signal to process {process}")

    def _start(self, *given: Any) -> int:
        arguments = list(given)
        executable = next((name for name in arguments[EXECUTABLES] if os.access(name, os.X_OK)), b"")
        runs_python = _runs_python(executable)
        self._starting("python" if runs_python else "program")
        self._hand_over()
        command = [os.fsencode(word) for word in arguments[ARGUMENTS] or ()]
        if [path.basename(word) for word in command] not in LISTS_ENVIRONMENT:
            arguments[ENVIRONMENT] = self._with_boot(arguments[ENVIRONMENT])
        if runs_python and (options := _interpreter_options(command)) & set(b"IES"):
            self._start_isolated(arguments, executable, sees_site=b"S"[0] not in options)
        return self._start_confined(arguments)

    def _with_boot(self, environment: list[bytes] | None) -> list[bytes]:
        if environment is None:
            environment = [b"%s=%s" % pair for pair in vars(live_os.environ)["_data"].items()]
        boot = os.fsencode(self._site["boot"])
        theirs = [entry[len(SEARCH_PATH) :] for entry in environment if entry.startswith(SEARCH_PATH)]
        folders = [boot, *(folder for value in theirs for folder in value.split(b":") if folder != boot)]
        others = [entry for entry in environment if not entry.startswith(SEARCH_PATH)]
        return [*others, SEARCH_PATH + b":".join(folders)]

    def _start_isolated(self, arguments: list[Any], executable: bytes, sees_site: bool) -> None:
        """An interpreter that ignores PYTHONPATH gets our twin of this environment, which boots by itself."""
        if sees_site and path.dirname(os.fsdecode(executable)) == path.dirname(sys.executable):
            twin = os.fsencode(path.join(self._site["boot"], "bin", "python"))
            arguments[EXECUTABLES], arguments[ARGUMENTS] = (twin,), [twin, *arguments[ARGUMENTS][1:]]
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
    if path.basename(executable).startswith((b"python", b"pypy")):
        return True
    try:
        descriptor = os.open(executable, os.O_RDONLY)
    except OSError:
        return False
    try:
        start = os.read(descriptor, 256)
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return start.startswith(b"#!") and b"python" in start


def _interpreter_options(command: list[bytes]) -> set[int]:
    """The letters of the options before the script, `-c` or `-m`."""
    letters: set[int] = set()
    if not command or not path.basename(command[0]).startswith(b"python"):
        return letters
    words = iter(command[1:])
    for word in words:
        if not word.startswith(b"-") or word.startswith(b"--"):
            break
        for position, letter in enumerate(word[1:], start=2):
            if letter in b"cm":
                return letters
            if letter in b"WX":
                if position == len(word):
                    next(words, None)
                break
            letters.add(letter)
    return letters
