"""The temporary folder that holds a run's workspaces."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oracle_audit.engine.workspace import remove

PREFIX = "audit-"
OWNER_FILE = "oracle-audit.lock"
MIN_ABANDONED_SECONDS = 60


@contextmanager
def run_folder() -> Iterator[Path]:
    # Outside the project, or pytest would find the project's conftest files above the copy.
    folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
    try:
        with (folder / OWNER_FILE).open("w") as owner:
            fcntl.flock(owner, fcntl.LOCK_EX)
            (folder / "shared").mkdir()
            yield folder
    finally:
        with suppress(OSError):
            remove(str(folder))
    _remove_abandoned(folder.parent)


@contextmanager
def kept_unicode_tables(folder: Path, state: Path) -> Iterator[None]:
    """Hypothesis takes seconds to work them out, so they pass from run to run."""
    used, kept = folder / "shared/hypothesis/unicode_data", state / "unicode_data"
    with suppress(OSError):
        shutil.copytree(kept, used)
    yield
    with suppress(OSError):
        shutil.copytree(used, kept, dirs_exist_ok=True)


def _remove_abandoned(temp: Path) -> None:
    """Those whose every process was killed at once, so that none could clean up."""
    for owner_file in temp.glob(f"{PREFIX}*/{OWNER_FILE}"):
        with suppress(OSError), owner_file.open() as owner:
            status = os.fstat(owner.fileno())
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > MIN_ABANDONED_SECONDS:
                fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(str(owner_file.parent))
