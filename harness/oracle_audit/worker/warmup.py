"""Work that each fork would repeat, done once in the server."""

import importlib
import re
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from oracle_audit.worker.redirect import TooEarly
from oracle_audit.worker.unpatched import is_installed
from oracle_audit.worker.values import file_of, is_standard

# Importing other libraries early could change what they do: they may read settings that a test makes first.
INERT_LIBRARIES = frozenset({"_pytest", "pluggy", "hypothesis", "pygments", "sortedcontainers", "encodings"})
NOT_INERT = frozenset({"this", "antigravity", "readline", "rlcompleter", "tkinter", "turtle", "__main__"})
PATCH_LATER_IMPORTS = frozenset({"gevent", "eventlet"})


def imported_since(before: set[str], with_packages: bool = False) -> list[str]:
    """Library modules that may as well be imported early; if asked, any library's top-level package too."""
    if not PATCH_LATER_IMPORTS.isdisjoint(sys.modules):
        return []
    inert = INERT_LIBRARIES | sys.stdlib_module_names
    return [
        name
        for name, module in list(sys.modules.items())
        if name not in before
        and (package := name.partition(".")[0]) not in NOT_INERT
        and (package in inert or (with_packages and package == name))
        and is_installed(file_of(module))
    ]


def compiled_patterns() -> list[tuple[Any, int]]:
    """What is in the cache of `re`, oldest first."""
    return [(key[1], int(key[2])) for key in vars(re)["_cache"] if key[0] in (str, bytes)]


def import_early(modules: Iterable[str]) -> None:
    for name in modules:
        # A deprecated module stays out, so that it warns in the test. A package may not bear two tries.
        with (
            warnings.catch_warnings(action="error" if is_standard(name) else "ignore"),
            suppress(Exception, TooEarly),
        ):
            importlib.import_module(name)


def compile_early(patterns: Iterable[tuple[Any, int]]) -> None:
    # A pattern that warns stays out of the cache, so that it warns in the test too.
    with warnings.catch_warnings(action="error"):
        for pattern, flags in patterns:
            with suppress(Exception):
                re.compile(pattern, flags)
