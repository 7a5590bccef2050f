"""The worker's use of pytest's private API, apart from `pytest_protocol`."""

import gc
import sys
from collections.abc import Iterable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import pytest
from _pytest import fixtures, nodes, python, unraisableexception
from _pytest.assertion import util as assertion_util

from oracle_audit.worker.pytest_protocol import can_run_briefly
from oracle_audit.worker.values import file_of, plain_modules

REPORTERS = ("lfplugin", "nfplugin", "stepwiseplugin", "terminalprogress")
PROGRESS_HOOKS = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")


def skip_rendering(config: pytest.Config) -> None:
    """Tracebacks and progress cost more than most tests do, and only a plugin could read them here."""
    render = nodes.Node._repr_failure_py

    def render_briefly(node: nodes.Node, excinfo: Any, *arguments: Any, **options: Any) -> Any:
        # pytest reads the place of a module's skip from the rendering.
        skips = (pytest.skip.Exception, getattr(sys.modules.get("unittest"), "SkipTest", ()))
        # A project that tests a pytest plugin runs sessions of its own in this process.
        is_needed = isinstance(excinfo.value, skips) or node.config is not config
        is_read = isinstance(node, pytest.Item) and not can_run_briefly(node)
        return render(node, excinfo, *arguments, **options) if is_needed or is_read else excinfo.typename

    nodes.Node._repr_failure_py = render_briefly  # type: ignore[method-assign,assignment]
    for name in (*REPORTERS, "terminalreporter"):
        silence(config, name, PROGRESS_HOOKS)
    silence(config, "terminalreporter", ["pytest_report_header"])


def start_quickly() -> None:
    """Searching pytest's own plugins for fixtures is a third of a session's start, and few have any."""
    search = fixtures.FixtureManager.pytest_plugin_registered

    def pytest_plugin_registered(self: fixtures.FixtureManager, plugin: object, plugin_name: str) -> None:
        holder = plugin if isinstance(plugin, ModuleType) else type(plugin)
        home = holder.__name__ if isinstance(holder, ModuleType) else holder.__module__
        kinds = map(type, vars(holder).values())
        if not home.startswith("_pytest.") or fixtures.FixtureFunctionDefinition in kinds:
            search(self, plugin, plugin_name)

    fixtures.FixtureManager.pytest_plugin_registered = pytest_plugin_registered  # type: ignore[method-assign]


def remember_packages(items: Iterable[pytest.Item]) -> None:
    """Setting up a package finds its module anew, which takes longer than a small test."""
    find = python.importtestmodule
    packages = {node for item in items for node in item.listchain() if isinstance(node, pytest.Package)}
    loaded = set(map(file_of, plain_modules()))
    files = {package.path / "__init__.py": package.config for package in packages}
    known = {file: find(file, config) for file, config in files.items() if str(file) in loaded}
    vars(python)["importtestmodule"] = lambda path, config: (
        known[path] if path in known and files[path] is config else find(path, config)
    )


def silence(config: pytest.Config, plugin_name: str, hooks: Iterable[str]) -> None:
    plugin = config.pluginmanager.get_plugin(plugin_name)
    for name in hooks:
        hook = getattr(config.pluginmanager.hook, name)
        if any(each.plugin is plugin for each in hook.get_hookimpls()):
            hook._remove_plugin(plugin)


def remember_lookups(session: pytest.Session) -> None:
    """pytest works these out several times for each test, and after collection they cannot change."""
    vars(session)["gethookproxy"] = cache(session.gethookproxy)
    find_names = vars(fixtures)["getfuncargnames"]

    def argument_names(function: Any, **options: Any) -> Any:
        is_request = type(function) is FunctionType and function.__globals__ is vars(fixtures)
        return () if is_request and function.__name__ == "<lambda>" else find_names(function, **options)

    vars(fixtures)["getfuncargnames"] = argument_names


def skip_assertion_diffs() -> None:
    """For the current test."""
    assertion_util._reprcompare = None


def tear_down_everything(session: pytest.Session) -> None:
    session._setupstate.teardown_exact(None)


def contents_of(stash: pytest.Stash) -> object:
    return stash._storage


def fixture_names(item: pytest.Item) -> list[str]:
    """With those that the test asked for while it ran."""
    request = getattr(item, "_request", None)
    return list(request.fixturenames) if request else []


def raise_late_unraisables(config: pytest.Config) -> None:
    """Under `filterwarnings = error`, plain pytest fails on its way out if a finaliser does."""
    if unraisableexception.unraisable_exceptions in config.stash:
        gc.collect()
        unraisableexception.collect_unraisable(config)
