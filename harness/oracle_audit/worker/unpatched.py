"""The standard library as it was at start-up. Tests mock `os`, and must not see or steer our calls."""

import importlib.util
import os as _os
import posixpath as _posixpath
import sys
import time as _time
import types
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import os
    import posixpath as path
else:
    os = types.SimpleNamespace(**vars(_os))
    path = importlib.util.module_from_spec(_posixpath.__spec__)
    _posixpath.__spec__.loader.exec_module(path)
    path.os = os

__all__ = ["STDLIB", "cpu_clock", "inside", "is_installed", "os", "path", "wall_clock"]

STDLIB = path.dirname(_os.__file__) + "/"
_clock = _time.clock_gettime
_MONOTONIC, _CPU = _time.CLOCK_MONOTONIC, _time.CLOCK_PROCESS_CPUTIME_ID
_ENVIRONMENTS = tuple({f"{sys.prefix}/lib/python", f"{sys.base_prefix}/lib/python", STDLIB})


def wall_clock() -> float:
    return _clock(_MONOTONIC)


def cpu_clock() -> float:
    return _clock(_CPU)


def inside(location: str, folder: str) -> bool:
    return location == folder or location.startswith(folder.rstrip("/") + "/")


def is_installed(location: str) -> bool:
    """Whether it belongs to the interpreter or to an installed package."""
    return (
        location.startswith(_ENVIRONMENTS) or "/site-packages/" in location or "/dist-packages/" in location
    )
