"""The default policy retries unless the count has reached the maximum, the error is a
NonRetriableError or is named AbortError, or its message contains 400, 401, 403 or 422 anywhere.
Its delay doubles from 1 second up to 60, and then jitter adds under 30%, rounded down.

The source is docs/subjects/retry.md. Matching by substring is today's behaviour, and no claim
about what HTTP statuses mean. Nothing is claimed about the quality of the random numbers.
"""

from dataclasses import dataclass

from hypothesis import strategies as st

from oracle.retry.expected import DELAYS_MS
from oracle.retry.host import AbortError
from oracle_audit.kit import Grammar, Oracle
from subjects.retry import NonRetriableError, RetryPolicy


class InvalidOrderError(NonRetriableError):
    pass


class UserAbortError(AbortError):
    pass


FAILURES = {
    "ordinary": Exception("temporary connection failure"),
    "status": Exception("HTTP 401 Unauthorized"),
    "status inside a number": Exception("took 4000 ms"),
    "nearby statuses": Exception("HTTP 399, 402, 404, 421, 423 or 500"),
    "named AbortError": AbortError("stopped"),
    "named like AbortError": UserAbortError("AbortError"),
    "subclass of NonRetriableError": InvalidOrderError("no such item"),
}
WORTH_A_RETRY = {"ordinary", "nearby statuses", "named like AbortError"}


@dataclass(frozen=True)
class Failure:
    failure: str
    retries_left: int | None
    retry_count: int = 5


failures = Grammar(
    Failure,
    """`failure` is an error on either side of each rule. `retries_left` puts the maximum just below, at or
    just above `retry_count`; None leaves the default maximum.""",
    axes={"failure": FAILURES, "retries_left": (-1, 0, 1, None)},
    drawn={"retry_count": st.integers(0, 10_000)},
    exclude={"a maximum is never negative": lambda case: case.retry_count + (case.retries_left or 0) < 0},
    pinned={"no retries allowed": Failure("ordinary", 0, 0), "no maximum": Failure("ordinary", None, 10_000)},
    near_misses=[Failure("ordinary", -1, retry_count=0)],
)


def decision_model(case):
    """Retry the listed errors while a retry is left."""
    return {"default-decision": case.failure in WORTH_A_RETRY and case.retries_left in (1, None)}


def decision_driver(case, run):
    """Ask a policy with that maximum."""
    maximum = {} if case.retries_left is None else {"max_retries": case.retry_count + case.retries_left}
    decision = RetryPolicy(**maximum).should_retry(FAILURES[case.failure], case.retry_count)
    run.reach("retried" if decision else "ended")
    return {"default-decision": decision}


test_default_decision = Oracle(
    "default-decision",
    contract=__doc__,
    grammar=failures,
    model=decision_model,
    driver=decision_driver,
    checkpoints={"default-decision": "What `should_retry` returns."},
    reach=failures.cells() | {"retried": 1, "ended": 1},
    budget=24,
    seed=20261008,
).lanes()


@dataclass(frozen=True)
class Delay:
    retry_count: int
    draw: int | None = None


delays = Grammar(
    Delay,
    """`retry_count` runs past the cap, and past the range of a float. `draw` is the random number in
    1024ths, which floats hold exactly, or None with jitter off.""",
    axes={"retry_count": (*range(8), 5000)},
    drawn={"draw": st.none() | st.integers(0, 1023)},
    pinned={"least jitter": Delay(0, 0), "most jitter": Delay(0, 1023), "jitter at the cap": Delay(6, 500)},
    near_misses=[Delay(-1)],
)


def delay_model(case):
    """The table's delay, and 3/10 of the draw more, in whole numbers."""
    delay = DELAYS_MS[min(case.retry_count, 6)]
    return {"delay": delay * (10_240 + 3 * (case.draw or 0)) // 10_240}


def delay_driver(case, run):
    """Ask a policy whose source of random numbers gives the draw."""
    policy = RetryPolicy(jitter=None if case.draw is None else lambda: case.draw / 1024)
    delay = policy.delay_ms(case.retry_count)
    run.reach("plain" if delay in DELAYS_MS else "jittered")
    return {"delay": delay}


test_delay = Oracle(
    "delay",
    contract=__doc__,
    grammar=delays,
    model=delay_model,
    driver=delay_driver,
    checkpoints={"delay": "What `delay_ms` returns."},
    reach=delays.cells() | {"plain": 1, "jittered": 1},
    budget=24,
    seed=20261008,
).lanes()
