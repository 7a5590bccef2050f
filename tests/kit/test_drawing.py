"""What the kit assumes about Hypothesis."""

import hypothesis
import pytest
from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

from oracle_audit.kit import drawing


def test_drawing_restores_what_it_patches():
    before = providers._get_local_constants, providers.CONSTANTS_CACHE
    assert len(drawing.draw(st.integers(), 0, 5)) == 5
    assert (providers._get_local_constants, providers.CONSTANTS_CACHE) == before


@pytest.mark.parametrize("phases", [(Phase.generate,), (Phase.generate, Phase.shrink)])
def test_a_runner_that_drops_the_shrink_phase_is_noticed_but_can_be_overruled(phases):
    own = vars(hypothesis.settings)["phases"]
    type.__setattr__(hypothesis.settings, "phases", phases)
    try:
        assert drawing.shrinking_is_allowed() == (Phase.shrink in phases)
        assert drawing.shrink(st.integers(), 0, 100, lambda number: number >= 1234)[-1] == 1234
    finally:
        type.__setattr__(hypothesis.settings, "phases", own)


def test_no_setting_comes_from_the_profile_in_force():
    seen = []
    drawing.draw(st.builds(lambda: seen.append(hypothesis.settings.default)), 0, 3)
    quiet = {"verbosity": hypothesis.Verbosity.quiet, "print_blob": False, "report_multiple_bugs": False}
    unhurried = {"deadline": None, "suppress_health_check": tuple(hypothesis.HealthCheck)}
    expected = {"derandomize": False, "database": None, "backend": "hypothesis", **quiet, **unhurried}
    assert {name: getattr(seen[0], name) for name in expected} == expected
