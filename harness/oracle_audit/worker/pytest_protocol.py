"""pytest's run of one test, less the ceremony around a setup or teardown that has nothing to do.

Capturing, logging and reporting each of three phases costs several times what a small test does. They are
left out of a phase only where it runs nothing but pytest's own bookkeeping, so no test can tell. The call
always goes through pytest's hooks. With `pytest_internals`, this holds all use of pytest's private API.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal

import pytest
from _pytest.logging import caplog_records_key
from _pytest.runner import call_and_report

SKIPPED_HOOKS = (
    "pytest_runtest_setup",
    "pytest_runtest_teardown",
    "pytest_runtest_makereport",
    "pytest_runtest_logreport",
    "pytest_runtest_logstart",
    "pytest_runtest_logfinish",
    "pytest_fixture_setup",
    "pytest_fixture_post_finalizer",
)
KNOWN_PLUGINS = ("_pytest.", "_hypothesis_pytestplugin", "oracle_audit.worker.runner")
MARKS_READ_AT_SETUP = frozenset({"skip", "skipif", "xfail"})


def run_briefly(item: Any, following: pytest.Item | None) -> bool:
    """False, with nothing done, if the test needs the whole protocol."""
    if not _is_plain(item):
        return False
    state, definitions = item.session._setupstate, item._fixtureinfo.name2fixturedefs
    # Through `request`, a test can get any fixture. A shared fixture has used its own by now.
    names = [name for name in item.fixturenames if name != "request" or name in item._fixtureinfo.argnames]
    fixtures = {name: definitions.get(name, (None,))[-1] for name in names}
    parameters = [name for name, fixture in fixtures.items() if _is_parameter(fixture)]
    shared = [fixture for name, fixture in fixtures.items() if name not in parameters]
    if not all(fixture and fixture.scope != "function" and fixture.params is None for fixture in shared):
        return False
    if not item._request:
        item._initrequest()
    packages = (node for node in item.listchain() if isinstance(node, pytest.Package))
    is_ready = all(fixture.cached_result for fixture in shared) and all(
        each in state.stack for each in packages
    )
    given = item.callspec.params if hasattr(item, "callspec") else {}
    if is_ready and given.keys() == set(parameters):  # Else a shared fixture gets a new parameter.
        item.funcargs.update(given)
        item.stash[caplog_records_key] = {}
        is_set_up = _quietly(item, "setup", partial(state.setup, item))
    else:
        is_set_up = call_and_report(item, "setup").passed
    if is_set_up:
        call_and_report(item, "call")
    if following is not None and following.parent is item.parent and not getattr(item, "_excinfo", None):
        _quietly(item, "teardown", partial(state.teardown_exact, following))
        os.environ.pop("PYTEST_CURRENT_TEST", None)
    else:
        call_and_report(item, "teardown", nextitem=following)
    item._request, item.funcargs = False, None
    return True


def _is_plain(item: pytest.Item) -> bool:
    return (
        type(item).__module__ in ("_pytest.python", "_pytest.unittest")
        and _has_only_known_hooks(item.ihook, item.config)
        and not any(mark.name in MARKS_READ_AT_SETUP for mark in item.iter_markers())
    )


@cache
def _has_only_known_hooks(hooks: Any, config: pytest.Config) -> bool:
    found = [each for name in SKIPPED_HOOKS for each in getattr(hooks, name).get_hookimpls()]
    found += [
        each
        for each in hooks.pytest_runtest_protocol.get_hookimpls()
        if not (each.wrapper or each.hookwrapper)
    ]
    is_known = all(getattr(each.function, "__module__", "").startswith(KNOWN_PLUGINS) for each in found)
    return is_known and not config.getoption("setupshow", False)


def _is_parameter(fixture: Any) -> bool:
    name = getattr(fixture and fixture.func, "__name__", "")
    return name == "get_direct_param_fixture_func" and fixture.scope == "function"


def _quietly(item: pytest.Item, when: Literal["setup", "teardown"], step: Callable[[], None]) -> bool:
    """Whether it passed. Only a failure is reported."""
    call = pytest.CallInfo.from_call(step, when)
    if call.excinfo is not None:
        item.ihook.pytest_runtest_logreport(report=item.ihook.pytest_runtest_makereport(item=item, call=call))
    return call.excinfo is None
