"""The worker's use of pytest's private API, apart from `pytest_protocol`."""

import gc
from collections.abc import Iterable
from functools import cache
from types import FunctionType
from typing import Any

import pytest
from _pytest import fixtures, nodes, unraisableexception
from _pytest.assertion import util as assertion_util

REPORTERS = ("lfplugin", "nfplugin", "stepwiseplugin", "terminalprogress")
REPORTING_HOOKS = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")


def skip_rendering(config: pytest.Config) -> None:
    """Tracebacks and progress cost more than most tests do, and nobody reads them here."""
    render = nodes.Node._repr_failure_py

    def render_briefly(node: nodes.Node, excinfo: Any, *arguments: Any, **options: Any) -> Any:
        # A project that tests a pytest plugin runs sessions of its own in this process.
        return excinfo.typename if node.config is config else render(node, excinfo, *arguments, **options)

    nodes.Node._repr_failure_py = render_briefly  # type: ignore[method-assign,assignment]
    for name in (*REPORTERS, "terminalreporter"):
        silence(config, name, REPORTING_HOOKS)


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


def fixture_names(item: pytest.Item) -> list[str]:
    """With those that the test asked for while it ran."""
    request = getattr(item, "_request", None)
    return list(request.fixturenames) if request else []


def raise_late_unraisables(config: pytest.Config) -> None:
    """Under `filterwarnings = error`, plain pytest fails on its way out if a finaliser does."""
    if unraisableexception.unraisable_exceptions in config.stash:
        gc.collect()
        unraisableexception.collect_unraisable(config)
