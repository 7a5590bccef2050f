"""Makes freezing the clock cheap. This is the worker's only use of freezegun's private API.

Each freeze hashes `dir()` of every loaded module to see whether its index is current, which takes longer
than most tests do. A namespace keeps its names in order of arrival, so its size and last name say the same.
"""

import sys
from types import ModuleType

from oracle_audit.worker.values import plain_modules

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
    """Not of lazy modules: to list their attributes would load more of the project."""
    if index := getattr(sys.modules.get("freezegun.api"), INDEX, None):
        for module in plain_modules():
            if "__getattr__" not in vars(module):
                index(module)
