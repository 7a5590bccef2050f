"""The state of the process itself, which any test can feel."""

import sys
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
    def now(cls) -> ProcessState:
        logging, decimal = sys.modules.get("logging"), sys.modules.get("decimal")
        settings = (
            sys.getrecursionlimit(),
            logging and attempt(_logging_levels, logging),
            decimal and attempt(_rounding, decimal),
        )
        return cls(attempt(lambda _: os.getcwd(), None), dict(vars(environ)["_data"]), [*sys.path], settings)

    def since(self, before: ProcessState) -> str:
        """Without the variables and folders that stayed, since those differ from run to run."""
        names = sorted({name for name, _ in self.variables.items() ^ before.variables.items()})
        variables = [(name, self.variables.get(name)) for name in names]
        return repr((self.folder, variables, splice(before.search_path, self.search_path), self.settings))


def _logging_levels(logging: Any) -> object:
    manager = logging.root.manager
    levels = [
        (name, logger.level) for name, logger in manager.loggerDict.items() if vars(logger).get("level")
    ]
    return logging.root.level, manager.disable, levels


def _rounding(decimal: Any) -> object:
    return decimal.getcontext().prec, decimal.getcontext().rounding
