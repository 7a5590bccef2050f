"""Makes freezing the clock cheap. This is the worker's only use of freezegun's private API.

Each freeze hashes `dir()` of every loaded module to see whether its index is current, which takes longer
than most tests do. A namespace keeps its names in order of arrival, so its size and last name say the same.
"""

import sys
import warnings
from types import ModuleType

FINGERPRINT = "_get_module_attributes_hash"


def speed_up() -> None:
    api = sys.modules.get("freezegun.api")
    if api is None or (thorough := vars(api).get(FINGERPRINT)) is None or thorough.__module__ == __name__:
        return

    def fingerprint(module: ModuleType) -> object:
        if type(module) is not ModuleType or "__dir__" in (names := module.__dict__):
            return thorough(module)
        return module, len(names), next(reversed(names), None)

    vars(api)[FINGERPRINT] = fingerprint


def build_index() -> None:
    speed_up()
    if (api := sys.modules.get("freezegun.api")) is not None:
        with warnings.catch_warnings(action="ignore"), api.freeze_time("2000-01-01"):
            pass
