"""Collects only the files and names that an order asks for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

from oracle_audit.worker.messages import Order
from oracle_audit.worker.unpatched import path


class Narrowing:
    """A pytest plugin. The order may arrive in the middle of collection."""

    def __init__(self, root: str, order: Callable[[], Order]) -> None:
        self._root, self._order = root, order

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return (not self._order().get("imports_all") and self._is_left_out(collection_path)) or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """For the files that are only imported, or that pytest had listed when the server paused."""
        if not (isinstance(collector, pytest.File) and self._is_left_out(collector.path)):
            return None
        if not self._order().get("imports_all"):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        may_fail = collector.config.getoption("doctest_ignore_import_errors", False)
        if isinstance(collector, pytest.Module) and not may_fail:
            vars(collector)["collect"] = partial(_import_only, collector)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        names = self._order().get("names")
        return None if names is None or name in names else []

    def _is_left_out(self, location: Path) -> bool:
        files = self._order().get("files")
        if files is None:
            return False
        name = path.relpath(location, self._root)
        return not any(file == name or file.startswith(name + "/") for file in files)


def _import_only(module: pytest.Module) -> list[pytest.Item]:
    _ = module.obj
    return []
