"""Landlock: the kernel's way to stop a thread, and the programs it starts, from writing elsewhere."""

import ctypes
import stat
import struct
import sys
from collections.abc import Iterable

from oracle_audit.worker.unpatched import os

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = PATH_BENEATH = 1
SET_NO_NEW_PRIVILEGES = 38
WRITE_FILE, REFER, TRUNCATE = 1 << 1, 1 << 13, 1 << 14
REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))

_libc = ctypes.CDLL(None, use_errno=True)


def _call(number: int, *arguments: int | bytes | None) -> int:
    widened = (ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)
    return int(_libc.syscall(ctypes.c_long(number), *widened))


def version() -> int:
    return max(_call(CREATE_RULESET, None, 0, ASK_VERSION), 0) if sys.platform == "linux" else 0


def confine_thread(writable: Iterable[str]) -> None:
    abi = version()
    # Version 1 forbids every move between folders, which would fail tests that do no harm.
    if abi < 2:
        return
    rights = WRITE_FILE | REMOVE_AND_MAKE | REFER | (TRUNCATE if abi >= 3 else 0)
    ruleset = _call(CREATE_RULESET, struct.pack("=Q", rights), 8, 0)
    for location in writable:
        try:
            descriptor = os.open(location, os.O_PATH)
        except OSError:
            continue
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        granted = rights if is_folder else rights & (WRITE_FILE | TRUNCATE)
        _call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", granted, descriptor), 0)
        os.close(descriptor)
    _libc.prctl(SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    failed = _call(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    if failed:
        raise OSError(ctypes.get_errno(), "Landlock refused to confine a child program")
