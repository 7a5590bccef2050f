"""The five parts of an oracle, and the tests made from them."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field

import pytest

from oracle_audit.kit.errors import REACH, OracleError
from oracle_audit.kit.grammar import Case, Grammar, declaring_line, named
from oracle_audit.kit.lane import LANES, Lane, check_lane_name, explained
from oracle_audit.kit.reach import AtLeast, minimums
from oracle_audit.kit.trial import Observations, Run, attempt


@dataclass(frozen=True, eq=False, repr=False)
class Oracle[H]:
    """A law, and the means to check it. `dataclasses.replace` gives the same oracle another driver."""

    name: str
    _: KW_ONLY
    contract: str | None
    """The law, its source and its limits. Usually the module's `__doc__`."""
    grammar: Grammar[H]
    model: Callable[[H], Observations]
    """Predicts each checkpoint from the history alone, without the subject's code."""
    driver: Callable[[H, Run], Observations]
    """Plays the history on the real subject, and gives what it sees at each checkpoint."""
    checkpoints: Mapping[str, str]
    """For each name, what is compared and when."""
    reach: Mapping[str, int | AtLeast] = field(default_factory=dict)
    """For each state, how many histories must reach it. A bare number holds for every lane."""
    budget: int = 100
    """The histories drawn by each generated lane. Fixed cases take nothing from it."""
    seed: int = 0
    fixed_limit: int | None = None
    """Run only this many of the fixed cases."""
    distinguishes: Mapping[str, tuple[H, H]] = field(default_factory=dict)
    """For each piece of the model's state, two histories whose predictions differ because of it."""
    declared_at: tuple[str, int] = field(default_factory=declaring_line)

    def __post_init__(self) -> None:
        if not named(self.checkpoints, "checkpoints", "{'name': 'what is compared, and when'}"):
            raise OracleError(f"{self.name} has no checkpoints, so it compares nothing. Declare one.")
        if REACH in self.checkpoints:
            raise OracleError(f"The checkpoint name {REACH!r} is taken by the reach check. Choose another.")
        named(self.reach, "reach", "{'state': minimum}")
        require_count("budget", self.budget, 1)
        if self.fixed_limit is not None:
            require_count("fixed_limit", self.fixed_limit, 1)
        for lane in LANES:
            for state, minimum in minimums(self.reach, lane).items():
                require_count(f"The minimum of {state!r}", minimum, 0)
        if not isinstance(self.seed, int):
            raise OracleError(f"seed is {self.seed!r}. Give a whole number; the seedless lane needs none.")

    def __repr__(self) -> str:
        return f"<Oracle {self.name}>"

    def lanes(self, *names: str) -> Callable[..., None]:
        """A pytest test with an item for each lane (by default, all three). Name it `test_...`."""
        for name in names:
            check_lane_name(name)

        @pytest.mark.parametrize("lane", names or LANES)
        def test(lane: str) -> None:
            self.run(lane)

        return test

    def run(self, lane: str) -> None:
        """Run one lane, with its reach check."""
        __tracebackhide__ = True
        Lane(self, lane).run()

    def check(self, history: H) -> None:
        """Run one history, and raise as a lane would."""
        __tracebackhide__ = True
        trial = attempt(self, history)
        if trial.error is not None:
            raise explained(trial.error, Case(history, "pinned"), trial.cleanup_errors)


def require_count(name: str, value: object, least: int) -> None:
    if type(value) is not int or value < least:
        raise OracleError(f"{name} is {value!r}. Give a whole number, {least} or more.")
