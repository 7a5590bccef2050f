"""The state of the process itself, which any test can feel."""

import sys
from collections.abc import Callable
from os import environ
from typing import Any, NamedTuple

from oracle_audit.worker.holdings import splice
from oracle_audit.worker.unpatched import os
from oracle_audit.worker.values import attempt


class ProcessState(NamedTuple):
    folder: object
    variables: dict[bytes, bytes]
    search_path: list[object]
    settings: tuple[object, ...]

    @classmethod
    def now(cls) -> "ProcessState":
        logging, decimal = sys.modules.get("logging"), sys.modules.get("decimal")
        settings = (
            sys.getrecursionlimit(),
            logging and attempt(_logging_levels, logging),
            decimal and attempt(_rounding, decimal),
        )
        return cls(attempt(lambda _: os.getcwd(), None), dict(vars(environ)["_data"]), [*sys.path], settings)

    def digest_since(self, before: "ProcessState", relative: Callable[[str], str | None]) -> int:
        """Of the change alone, so that it is the same in every workspace and every run."""

        def in_project(folder: object) -> object:
            name = relative(folder) if isinstance(folder, str) and folder.startswith("/") else None
            return folder if name is None else [name]

        variables = sorted(self.variables.items() ^ before.variables.items())
        place, removed, added = splice(before.search_path, self.search_path)
        folders = [in_project(each) for each in (self.folder, *added)]
        return hash(repr((variables, place, removed, folders, self.settings)))


def _logging_levels(logging: Any) -> object:
    manager = logging.root.manager
    levels = [
        (name, logger.level) for name, logger in manager.loggerDict.items() if vars(logger).get("level")
    ]
    return logging.root.level, manager.disable, levels


def _rounding(decimal: Any) -> object:
    return decimal.getcontext().prec, decimal.getcontext().rounding
