"""pytest's run of one test, less the ceremony that nobody can notice.

Reporting each of three phases, and capturing around a setup or teardown that has nothing to do, costs several
times what a small test does. Each is left out only where no plugin but pytest's own would take part.
With `pytest_internals`, this holds all use of pytest's private API.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal

import pytest
from _pytest.logging import caplog_records_key
from _pytest.runner import check_interactive_exception
from _pytest.skipping import xfailed_key
from _pytest.tmpdir import tmppath_result_key

REPORTING_HOOKS = (
    "pytest_runtest_makereport",
    "pytest_runtest_logreport",
    "pytest_runtest_logstart",
    "pytest_runtest_logfinish",
)
FIXTURE_HOOKS = ("pytest_fixture_setup", "pytest_fixture_post_finalizer")
PHASE_HOOKS = ("pytest_runtest_setup", "pytest_runtest_teardown")
KNOWN_PLUGINS = ("_pytest.", "_hypothesis_pytestplugin", "oracle_audit.worker.runner")
PLAIN_ITEMS = ("_pytest.python", "_pytest.unittest")
MARKS_READ_AT_SETUP = frozenset({"skip", "skipif", "xfail"})


def run_briefly(item: Any, following: pytest.Item | None) -> bool:
    """False, with nothing done, if the test needs the whole protocol."""
    if not can_run_briefly(item):
        return False
    hooks, state = item.ihook, item.session._setupstate
    if not item._request:
        item._initrequest()
    is_plain = type(item).__module__ in PLAIN_ITEMS and _are_known(hooks, FIXTURE_HOOKS)
    if is_plain:
        item.funcargs.update(_parameters(item))
    is_plain = is_plain and _are_known(hooks, PHASE_HOOKS)
    if is_plain and _has_nothing_to_set_up(item):
        item.stash[caplog_records_key] = {}
        is_set_up = _passes(item, "setup", partial(state.setup, item))
    else:
        is_set_up = _passes(item, "setup", partial(hooks.pytest_runtest_setup, item=item))
    if is_set_up:
        _passes(item, "call", partial(hooks.pytest_runtest_call, item=item))
    if is_plain and _has_nothing_to_tear_down(item, following):
        _passes(item, "teardown", partial(state.teardown_exact, following))
        os.environ.pop("PYTEST_CURRENT_TEST", None)
    else:
        _passes(item, "teardown", partial(hooks.pytest_runtest_teardown, item=item, nextitem=following))
    item._request, item.funcargs = False, None
    return True


def can_run_briefly(item: pytest.Item) -> bool:
    return type(item).__module__.startswith("_pytest.") and _is_unwatched(item.ihook, item.config)


def forget_plugins() -> None:
    _is_unwatched.cache_clear()
    _are_known.cache_clear()


@cache
def _is_unwatched(hooks: Any, config: pytest.Config) -> bool:
    protocols = hooks.pytest_runtest_protocol.get_hookimpls()
    return (
        _are_known(hooks, REPORTING_HOOKS)
        and all(each.wrapper or each.hookwrapper or _is_known(each) for each in protocols)
        and not config.getoption("setupshow", False)
    )


@cache
def _are_known(hooks: Any, names: tuple[str, ...]) -> bool:
    return all(_is_known(each) for name in names for each in getattr(hooks, name).get_hookimpls())


def _is_known(implementation: Any) -> bool:
    return str(getattr(implementation.function, "__module__", "")).startswith(KNOWN_PLUGINS)


def _fixture(item: Any, name: str) -> Any:
    return item._fixtureinfo.name2fixturedefs.get(name, (None,))[-1]


def _given(item: Any) -> dict[str, object]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _parameters(item: Any) -> dict[str, object]:
    """pytest would make a fixture of each, only to return the value."""
    return {name: value for name, value in _given(item).items() if _is_parameter(_fixture(item, name))}


def _is_parameter(fixture: Any) -> bool:
    name = getattr(fixture and fixture.func, "__name__", "")
    return name == "get_direct_param_fixture_func" and fixture.scope == "function"


def _has_nothing_to_set_up(item: Any) -> bool:
    # Through `request`, a test can get any fixture. A shared fixture has used its own by now.
    names = [name for name in item.fixturenames if name != "request" or name in item._fixtureinfo.argnames]
    fixtures = (_fixture(item, name) for name in names if name not in item.funcargs)
    packages = (node for node in item.listchain() if isinstance(node, pytest.Package))
    return (
        _given(item).keys() <= item.funcargs.keys()  # Else a shared fixture gets a new parameter.
        and all(
            each and each.scope != "function" and each.params is None and each.cached_result
            for each in fixtures
        )
        and all(package in item.session._setupstate.stack for package in packages)
        and not any(mark.name in MARKS_READ_AT_SETUP for mark in item.iter_markers())
    )


def _has_nothing_to_tear_down(item: Any, following: pytest.Item | None) -> bool:
    finalizers, _ = item.session._setupstate.stack.get(item, ((), None))
    return following is not None and following.parent is item.parent and finalizers == [item.teardown]


def _passes(item: Any, when: Literal["setup", "call", "teardown"], step: Callable[[], object]) -> bool:
    """Only what may be more than a plain pass is reported."""
    call = pytest.CallInfo.from_call(step, when, reraise=(pytest.exit.Exception, KeyboardInterrupt))
    has_failed = call.excinfo is not None or getattr(item, "_excinfo", None)  # Where unittest keeps them.
    if not (has_failed or item.stash.get(xfailed_key, None)) and _are_known(item.ihook, REPORTING_HOOKS):
        item.stash.setdefault(tmppath_result_key, {})[when] = True
        return True
    report = item.ihook.pytest_runtest_makereport(item=item, call=call)
    item.ihook.pytest_runtest_logreport(report=report)
    if check_interactive_exception(call, report):
        item.ihook.pytest_exception_interact(node=item, call=call, report=report)
    return bool(report.passed)
