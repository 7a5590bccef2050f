"""Work that each fork would repeat, done once in the server."""

import importlib
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress

from oracle_audit.worker.unpatched import is_installed

# Importing other libraries early could change what they do: they may read settings that a test makes first.
INERT_LIBRARIES = frozenset({"_pytest", "pluggy", "hypothesis", "pygments", "sortedcontainers", "encodings"})
NOT_INERT = frozenset({"this", "antigravity", "readline", "rlcompleter", "tkinter", "turtle", "__main__"})


def late_imports(before: set[str]) -> list[str]:
    packages = (INERT_LIBRARIES | sys.stdlib_module_names) - NOT_INERT
    return [
        name
        for name, module in list(sys.modules.items())
        if name not in before
        and name.partition(".")[0] in packages
        and is_installed(getattr(module, "__file__", None) or "")
    ]


def warm_up(modules: Iterable[str]) -> None:
    with warnings.catch_warnings(action="ignore"):
        for name in modules:
            with suppress(Exception):
                importlib.import_module(name)
        # freezegun indexes every loaded module on first use.
        if (freezegun := sys.modules.get("freezegun")) is not None:
            with freezegun.freeze_time("2000-01-01"):
                pass
