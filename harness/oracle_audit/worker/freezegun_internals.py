"""Makes freezing the clock cheap. This is the worker's only use of freezegun's private API.

Each freeze hashes `dir()` of every loaded module to see whether its index is current, which takes longer
than most tests do. A namespace keeps its names in order of arrival, so its size and last name say the same.
"""

import sys
import warnings
from contextlib import suppress
from types import LazyImportType, ModuleType

from oracle_audit.worker.values import is_standard, plain_modules

FINGERPRINT = "_get_module_attributes_hash"
INDEX = "_get_cached_module_attributes"


def speed_up() -> None:
    api = sys.modules.get("freezegun.api")
    if api is None or (thorough := vars(api).get(FINGERPRINT)) is None:
        return

    def fingerprint(module: ModuleType) -> object:
        if type(module) is not ModuleType or "__dir__" in (names := module.__dict__):
            return thorough(module)
        return module, len(names), next(reversed(names), None)

    vars(api)[FINGERPRINT] = fingerprint


def build_index() -> None:
    if index := getattr(sys.modules.get("freezegun.api"), INDEX, None):
        loaded = 0
        while loaded < len(sys.modules):  # Indexing may load more.
            loaded = len(sys.modules)
            for module in filter(_can_index_early, plain_modules()):
                # What warns is left for the test.
                with warnings.catch_warnings(action="error"), suppress(Exception):
                    index(module)


def _can_index_early(module: ModuleType) -> bool:
    """Reading a lazy name loads a module, which has to wait for its test unless it is one of Python's own."""
    names = vars(module)
    if "__dir__" in names:
        return False
    return is_standard(str(names.get("__name__"))) or LazyImportType not in map(type, names.values())
