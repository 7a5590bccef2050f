"""The yardstick's pytest plugin: Hypothesis with no deadline, health check or database."""

import pytest
from hypothesis import HealthCheck, Phase, is_hypothesis_test, settings

_phases = vars(settings)["phases"].fget
_dropped: list[Phase] = []
_OVERRIDES = {
    "deadline": lambda self: None,
    "database": lambda self: None,
    "suppress_health_check": lambda self: tuple(HealthCheck),
    "phases": lambda self: tuple(phase for phase in _phases(self) if phase not in _dropped),
}

# Replacing the properties also reaches tests with their own @settings, which a profile would not.
for _name, _getter in _OVERRIDES.items():
    type.__setattr__(settings, _name, property(_getter))


def pytest_runtest_logstart() -> None:
    _dropped.clear()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> None:
    """A `@given` test that finds a failure has failed, so shrinking it would only cost time."""
    if is_hypothesis_test(pyfuncitem.obj):
        _dropped[:] = [Phase.shrink, Phase.explain]
