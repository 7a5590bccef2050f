"""Collects only the files and names that an order asks for."""

from collections.abc import Callable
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
        return self._is_left_out(collection_path) or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """For the files that pytest had already listed when the server paused."""
        is_left_out = isinstance(collector, pytest.File) and self._is_left_out(collector.path)
        return pytest.CollectReport(collector.nodeid, "passed", None, []) if is_left_out else None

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
