"""The worker's only use of pytest's private API."""

import gc
from typing import Any

import pytest
from _pytest import nodes, unraisableexception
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
    manager = config.pluginmanager
    for name in (*REPORTERS, "terminalreporter"):
        if (plugin := manager.get_plugin(name)) is not None:
            for hook_name in REPORTING_HOOKS:
                hook = getattr(manager.hook, hook_name)
                if any(each.plugin is plugin for each in hook.get_hookimpls()):
                    hook._remove_plugin(plugin)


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
