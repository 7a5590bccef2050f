"""What happens after the last test, where plain pytest can still fail or hang."""

import sys
import threading
from collections.abc import Callable
from types import CodeType

import pytest

from oracle_audit.worker.reach import nested

HOOKS = ("pytest_sessionfinish", "pytest_unconfigure", "pytest_terminal_summary")
WAYS_TO_FAIL = frozenset({"exitstatus", "testsfailed", "exit", "fail", "AssertionError"})


def own_hooks(config: pytest.Config, relative: Callable[[str], str | None]) -> list[CodeType]:
    hooks = (hook for name in HOOKS for hook in getattr(config.hook, name).get_hookimpls())
    codes = filter(None, (getattr(hook.function, "__code__", None) for hook in hooks))
    return [code for code in codes if relative(code.co_filename) is not None]


def judges_the_run(hook: CodeType) -> bool:
    return any(WAYS_TO_FAIL.intersection(code.co_names) for code in nested(hook))


def limits_warnings(config: pytest.Config) -> bool:
    """Older versions of pytest have no such setting."""
    given = config.getoption("max_warnings", ...)
    return given is not ... and (given, config.getini("max_warnings")) != (None, None)


def wait_as_python_would() -> None:
    """For threads and processes that are not daemons. A fork has none of the exit hooks that do."""
    threading._shutdown()  # type: ignore[attr-defined]
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            if not child.daemon:
                child.join()
