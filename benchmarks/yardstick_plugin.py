"""The yardstick's pytest plugin: Hypothesis with no deadline, health check, database or shrinking."""

from hypothesis import HealthCheck, Phase, settings

_phases = vars(settings)["phases"].fget
_AFTER_A_FAILURE = (Phase.shrink, Phase.explain)
_OVERRIDES = {
    "deadline": lambda self: None,
    "database": lambda self: None,
    "suppress_health_check": lambda self: tuple(HealthCheck),
    "phases": lambda self: tuple(phase for phase in _phases(self) if phase not in _AFTER_A_FAILURE),
}

# Replacing the properties also reaches tests with their own @settings, which a profile would not.
for _name, _getter in _OVERRIDES.items():
    type.__setattr__(settings, _name, property(_getter))
