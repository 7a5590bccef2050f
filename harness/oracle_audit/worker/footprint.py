"""Sees what tests touch: files, the environment, sockets, threads and programs."""

import atexit
import fcntl
import os as live_os
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from oracle_audit.worker.events import EventLog
from oracle_audit.worker.guard import Guard
from oracle_audit.worker.messages import Note, Site
from oracle_audit.worker.unpatched import STDLIB, inside, is_installed, os, path

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
NOT_FILES = ("/dev/", "/proc/", "/sys/")
INTROSPECTED = frozenset({"__code__", "__defaults__", "__kwdefaults__"})
TEST_MACHINERY = ("/_pytest/", "/pluggy/", "/hypothesis/", "/_hypothesis_", path.dirname(__file__) + "/")
HOST_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo")
FRAME_DEPTH_OF_CALLER = 2

Handler = Callable[..., None]


class Footprint:
    def __init__(self, site: Site, log: EventLog, guard: Guard) -> None:
        self._site, self._log, self._guard = site, log, guard
        self._own_files = (site["events"], site["handover"], site["shared"])
        self._run_folder = path.dirname(site["folder"])
        self._notes: set[Note] = set()
        self._depended: set[tuple[str, str]] = set()
        """Finding out who asks takes long, and some libraries look for the same file again and again."""
        self._relative: dict[str, str | None] = {}
        self.has_set_variables = False
        self.is_child = False
        """A child process may die at any time, so it reports each note at once."""
        self.on_code: Callable[[CodeType], None] = lambda code: None
        self.on_read: Callable[[str], None] | None = None
        self.handlers: dict[str, Handler] = {
            "open": self._open,
            "exec": self._execute,
            "function.__new__": self._new_code,
            "object.__setattr__": lambda owner, name, value: self._new_code(value),
            "os.listdir": self._list,
            "os.scandir": self._list,
            "os.mkdir": self._make_folder,
            "os.remove": self._change_entry,
            "os.rmdir": self._change_entry,
            "os.rename": self._change_both,
            "os.link": self._change_both,
            "os.symlink": lambda source, target, folder: self._change_entry(target, folder),
            "os.chmod": lambda name, mode, folder: self._write(name, folder),
            "os.chown": lambda name, user, group, folder: self._write(name, folder),
            "os.utime": lambda name, times, nanoseconds, folder: self._write(name, folder),
            "os.truncate": lambda name, size: self._write(name),
            "os.setxattr": lambda name, *_: self._write(name),
            "os.removexattr": lambda name, *_: self._write(name),
            "os.putenv": self._set_variable,
            "os.unsetenv": self._set_variable,
            "sqlite3.connect": self._open_database,
            "socket.bind": self._bind,
            "socket.connect": self._connect,
            "socket.sendto": self._connect,
            "socket.sendmsg": self._connect,
            **dict.fromkeys(HOST_LOOKUPS, lambda *_: guard.check_unsealed("looking up a host")),
            "_thread.start_new_thread": self._start_thread,
            "_thread.start_joinable_thread": self._start_thread,
        }

    def install(self) -> None:
        find_handler = self.handlers.get

        def dispatch(event: str, arguments: tuple[Any, ...]) -> None:
            if (handler := find_handler(event)) is not None:
                handler(*arguments)

        sys.addaudithook(dispatch)
        self._watch_environment()
        for name in filter(vars(os).__contains__, ("stat", "lstat", "statx", "access")):
            self._watch_calls(name, self._probe)
        self._watch_calls("open", self._open_in_folder)
        vars(atexit)["register"] = _Probe(atexit.register, self._register_at_exit)

    def watch_introspection(self, on: bool) -> None:
        """Reading a function's code or defaults is a way to feel them without calling it."""
        if on:
            self.handlers["object.__getattr__"] = self._introspect
        else:
            self.handlers.pop("object.__getattr__", None)

    def note(self, kind: str, value: Any, urgent: bool = False) -> None:
        if (kind, value) not in self._notes:
            self._notes.add((kind, value))
            if urgent or self.is_child:
                self._log.emit("note", kind, value, self.is_child)

    def take(self) -> set[Note]:
        notes, self._notes, self._depended = self._notes, set(), set()
        return notes

    def relative(self, filename: str) -> str | None:
        """A code object's file, from the project's root; None if it is not the project's."""
        try:
            return self._relative[filename]
        except KeyError:
            pass
        found = None
        if not filename.startswith("<") and not is_installed(filename):
            resolved = path.realpath(filename)
            if inside(resolved, self._site["root"]):
                found = resolved[len(self._site["root"]) + 1 :]
        self._relative[filename] = found
        return found

    def _name(self, location: str) -> str | None:
        """How a dependency is recorded: from the root if it is in the copy, so that it fits any checkout."""
        if inside(location, self._site["mirror"]):
            return None if is_installed(location) else path.relpath(location, self._site["root"])
        if inside(location, self._site["folder"]):
            return "~" + location[len(self._site["folder"]) :]
        ignored = (
            is_installed(location)
            or location == self._run_folder
            or location.startswith(NOT_FILES + self._own_files)
        )
        return None if ignored else location

    def _open(self, name: object, mode: object, flags: int) -> None:
        location = _locate(name)
        if location is None or location.startswith(self._own_files):
            return
        if flags & WRITE_FLAGS:
            self._write(location)
        elif self.on_read is not None:
            self.on_read(location)
        if not flags & (os.O_TRUNC | os.O_EXCL):
            self._depend("read", location)

    def _list(self, name: object) -> None:
        self._depend("list", _locate("." if name is None else name))

    def _depend(self, kind: str, location: str | None) -> None:
        if not location or is_installed(location) or (kind, location) in self._depended:
            return
        is_module = location.endswith((".py", ".pyc")) or (
            kind != "read" and "." not in path.basename(location)
        )
        if _asked_by_user(is_module):
            self._depended.add((kind, location))
            for name in filter(None, map(self._name, {location, path.realpath(location)})):
                self.note(kind, name)

    def _write(self, name: object, folder: int | None = None) -> None:
        location = _path_of(name) if isinstance(name, int) else _locate(name, folder)
        if location is not None:
            self._changed(path.realpath(location))

    def _change_entry(self, name: object, folder: int | None = None) -> None:
        """Removing or renaming a link leaves its target alone."""
        if (location := _locate(name, folder)) is not None:
            parent, entry = path.split(location)
            self._changed(path.join(path.realpath(parent), entry))

    def _change_both(self, source: object, target: object, source_in: int, target_in: int) -> None:
        self._change_entry(source, source_in)
        self._change_entry(target, target_in)

    def _make_folder(self, name: object, mode: int, folder: int | None) -> None:
        location = _locate(name, folder)
        if location is not None and not os.access(location, os.F_OK):
            self._change_entry(location)

    def _changed(self, location: str) -> None:
        if "/__pycache__" in location:
            self._guard.check_bytecode(location)
        elif location.startswith(NOT_FILES):
            if location != os.devnull:
                self._guard.check_unsealed(f"writing to {location}")
        elif not location.startswith(self._own_files):
            self._guard.check_write(location)
            if os.access(folder := path.dirname(location), os.F_OK):
                self.note("write", self._name(location) or location, urgent=True)
            else:  # Tests try a missing folder, to see the error.
                self.note("probe", self._name(folder) or folder)

    def _open_database(self, name: object) -> None:
        text = os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else ""
        if not text or ":memory:" in text or "mode=memory" in text:
            return
        location = text.removeprefix("file:").partition("?")[0] if text.startswith("file:") else text
        self.note("uses", "database", urgent=True)
        self._open(location, None, os.O_RDONLY if "mode=ro" in text else os.O_RDWR)

    def _execute(self, code: object) -> None:
        if not isinstance(code, CodeType):
            return
        self.on_code(code)
        if code.co_name != "<module>":
            return
        filename = code.co_filename
        if (relative := self.relative(filename)) is not None:
            self.note("load-in-child" if self.is_child else "load", relative)
        elif filename.startswith("/") and not is_installed(filename):
            self.note("load-foreign", self._name(filename) or filename)

    def _new_code(self, code: object, *_: object) -> None:
        if isinstance(code, CodeType):
            self.on_code(code)

    def _introspect(self, owner: object, name: str) -> None:
        if name in INTROSPECTED and type(owner) is FunctionType:
            self.watch_introspection(False)
            code = owner.__code__
            self.watch_introspection(True)
            if (relative := self.relative(code.co_filename)) is not None and _asked_by_user(
                may_be_import=True
            ):
                self.note("inspect", (relative, code.co_firstlineno, name == "__code__"))

    def _bind(self, socket: object, address: object) -> None:
        self._guard.check_unsealed("opening a socket")
        self.note("uses", "socket", urgent=True)
        if isinstance(address, tuple):
            self.note("port", address[1])
        elif isinstance(address, str) and not address.startswith("\0"):
            self._change_entry(address)
            self.note("port", 0)
        else:
            self.note("port", repr(address))

    def _connect(self, socket: object, address: object) -> None:
        self._guard.check_unsealed("opening a connection")
        self.note("uses", "socket", urgent=True)
        if address is not None:
            self.note("connect", address[1] if isinstance(address, tuple) else str(address))

    def _set_variable(self, name: bytes, *_: object) -> None:
        self.has_set_variables |= not name.startswith(b"PYTEST_")

    def _register_at_exit(self, *_: object, **__: object) -> None:
        if self.relative(next(_callers())) is not None:
            self.note("at-exit", True)

    def _start_thread(self, *_: object) -> None:
        self.note("uses", "thread", urgent=True)

    def _watch_environment(self) -> None:
        mapping: Any = type(live_os.environ)
        get_item, iterate, note = mapping.__getitem__, mapping.__iter__, self.note

        def noting_get_item(environment: object, name: Any) -> Any:
            if isinstance(name, str | bytes) and not _is_swept_by_python():
                note("env", os.fsdecode(name))
            return get_item(environment, name)

        def noting_iterate(environment: object) -> Any:
            # Hypothesis looks through them all for its own, which every verdict rests on anyway.
            if not _is_swept_by_python() and _asked_by_user(may_be_import=False):
                note("env", "*")
            return iterate(environment)

        mapping.__getitem__, mapping.__iter__ = noting_get_item, noting_iterate

    def _probe(self, path: object = None, *_: object, dir_fd: int | None = None, **__: object) -> None:
        """Asking whether a file exists raises no audit event."""
        if dir_fd is None:
            self._depend("probe", _locate(path))

    def _open_in_folder(
        self, path: object = None, flags: object = 0, *_: object, dir_fd: object = None, **__: object
    ) -> None:
        """The audit event leaves out `dir_fd`."""
        if isinstance(dir_fd, int) and isinstance(flags, int) and flags & WRITE_FLAGS:
            self._write(path, dir_fd)

    def _watch_calls(self, name: str, observe: Callable[..., None]) -> None:
        original = getattr(os, name)
        probe = _Probe(original, observe)
        setattr(live_os, name, probe)
        for feature in ("dir_fd", "fd", "follow_symlinks", "effective_ids"):
            if original in (supporting := getattr(os, f"supports_{feature}")):
                supporting.add(probe)


class _Probe:
    """Stands in for a built-in function, so it must not bind as a method."""

    def __init__(self, function: Callable[..., Any], observe: Callable[..., None]) -> None:
        self.__wrapped__, self._observe = function, observe
        self.__name__ = self.__qualname__ = function.__name__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        self._observe(*arguments, **keywords)
        return self.__wrapped__(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.__name__

    __module__ = "os"


def _locate(name: object, folder: int | None = None) -> str | None:
    if not isinstance(name, str | bytes | os.PathLike):
        return None
    try:
        location = os.fsdecode(name)
        if not location.startswith("/"):
            base = os.getcwd() if folder is None or folder < 0 else _path_of(folder)
            if base is None:
                return None
            location = f"{base}/{location}"
        if "\0" in location:
            return None
        # Dropping "x/.." as text would be wrong where x is a link.
        return path.realpath(location) if "/.." in location else path.normpath(location)
    except OSError, TypeError, ValueError:  # The call itself is about to fail, with its own error.
        return None


def _path_of(descriptor: int) -> str | None:
    try:
        if sys.platform == "darwin":
            return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        location = os.readlink(f"/proc/self/fd/{descriptor}")
    except OSError:
        return None
    return location if location.startswith("/") and not location.endswith(" (deleted)") else None


def _is_swept_by_python() -> bool:
    """These go through the whole environment, which would tie the cache to every variable.

    wsgiref copies it as Django imports it. urllib looks for proxies, which every verdict rests on anyway.
    """
    frame = sys._getframe(1).f_back
    while frame is not None and frame.f_globals.get("__name__") == "collections.abc":
        frame = frame.f_back
    if frame is not None and frame.f_globals.get("__name__") == "urllib.request":
        return True
    spec = getattr(sys.modules.get("wsgiref.handlers"), "__spec__", None)
    return getattr(spec, "_initializing", False)


def _callers() -> Iterator[str]:
    frame: FrameType | None = sys._getframe(FRAME_DEPTH_OF_CALLER)
    while frame is not None and frame.f_globals is globals():
        frame = frame.f_back
    while frame is not None:
        yield frame.f_code.co_filename
        frame = frame.f_back


def _asked_by_user(may_be_import: bool) -> bool:
    """False for what the import system, tracebacks and pytest itself look at."""
    for_traceback = False
    for filename in _callers():
        if filename.startswith("<frozen importlib"):
            if may_be_import:
                return False
        elif filename.startswith(("<frozen", STDLIB)) and "-packages/" not in filename:
            for_traceback = (for_traceback or filename.endswith("/linecache.py")) and not filename.endswith(
                "/inspect.py"
            )
        elif not filename.endswith("/_pytest/pytester.py"):  # That copies and reads files for the test.
            machinery = any(part in filename for part in TEST_MACHINERY)
            return not (
                for_traceback or (machinery and (is_installed(filename) or TEST_MACHINERY[-1] in filename))
            )
    return not for_traceback
