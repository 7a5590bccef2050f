"""Decides what a mutant may change outside its workspace: only what the baseline did, or what is new."""

from collections.abc import Iterator

from oracle_audit.worker import landlock
from oracle_audit.worker.events import EventLog
from oracle_audit.worker.messages import Briefing, Site
from oracle_audit.worker.unpatched import inside, is_installed, os, path

DEVICES = "/dev"


class Refused(PermissionError):
    """The guard stopped an operation."""


class Guard:
    def __init__(self, site: Site, log: EventLog) -> None:
        self._site = site
        self._log = log
        self._created: list[str] = []
        self._scratch: str | None = None
        self.refusals = 0
        self.briefing: Briefing | None = None
        """None while the baseline runs."""

    def seal(self, scratch: str) -> None:
        self._scratch = scratch

    def check_unsealed(self, action: str) -> None:
        if self._scratch is not None:
            self.refusals += 1
            raise Refused(f"{action} is not allowed while searching for inputs")

    def refuse(self, action: str) -> None:
        self._log.emit("refused", action)
        raise Refused(f"stopped by the guard: {action}")

    def check_write(self, location: str) -> None:
        """`location` has its links resolved."""
        if self._scratch is not None and not inside(location, self._scratch):
            self.check_unsealed(f"writing to {location}")
        if self.briefing is None or inside(location, self._site["folder"]):
            return
        if location in self.briefing["writable"] or any(inside(location, new) for new in self._created):
            return
        if os.access(location, os.F_OK, follow_symlinks=False):
            self.refuse(f"a write to {location}, which the unmutated tests leave alone")
        if inside(location, self._site["protected"]):
            self.refuse(f"a new file in the project, {location}")
        self._created.append(location)
        self._log.emit("created", location)

    def check_bytecode(self, location: str) -> None:
        """The import system does without, and the user's repository stays as it is."""
        is_ours = inside(location, self._site["folder"]) or is_installed(location)
        if inside(location, self._site["protected"]) and not is_ours:
            raise Refused(f"no bytecode is written to {location}")

    def confine_children(self) -> None:
        """Holds the calling thread, for good, to what child programs may write."""
        if self.briefing is None or "landlock" in self._site["without"]:
            return
        from_baseline = self.briefing["writable_by_children"]
        # A file that comes and goes needs the right to its folder.
        folders = {path.dirname(name) for name in from_baseline if not os.access(name, os.F_OK)}
        writable = [self._site["folder"], self._site["shared"], DEVICES, *self._created]
        writable += [*from_baseline, *folders]
        if not self.briefing["confine_children"]:
            writable += _all_but(self._site["protected"])
        landlock.confine_thread(writable)


def _all_but(folder: str) -> Iterator[str]:
    while (parent := path.dirname(folder)) != folder:
        with os.scandir(parent) as entries:
            yield from [entry.path for entry in entries if entry.path != folder and not entry.is_symlink()]
        folder = parent
