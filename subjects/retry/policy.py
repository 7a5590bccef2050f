"""The default decision after a failure, and the delay before the next attempt."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

TERMINAL_STATUSES = ("400", "401", "403", "422")
FIRST_DELAY_MS = 1000
LONGEST_DELAY_MS = 60_000
JITTER = 0.3


class NonRetriableError(Exception):
    """A provider raises this for a failure that no retry can mend."""


@dataclass(frozen=True)
class RetryPolicy:
    max_retries: float = math.inf
    jitter: Callable[[], float] | None = random.random
    """Gives numbers in [0, 1). None turns jitter off."""

    def should_retry(self, error: Exception, retry_count: int) -> bool:
        if retry_count >= self.max_retries or isinstance(error, NonRetriableError):
            return False
        # By name, since each client library has its own class.
        if type(error).__name__ == "AbortError":
            return False
        return not any(status in str(error) for status in TERMINAL_STATUSES)

    def delay_ms(self, retry_count: int) -> int:
        """`retry_count` is the count before this failure."""
        # In whole numbers up to the cap: a float would overflow at a count of about 1000.
        delay: int = min(FIRST_DELAY_MS * 2**retry_count, LONGEST_DELAY_MS)
        if self.jitter is None:
            return delay
        return delay + math.floor(delay * JITTER * self.jitter())
