"""Whether a failed row is tried again."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from subjects.retry.policy import NonRetriableError, RetryPolicy

Hook = Callable[[Exception, int], bool | None]


@dataclass(frozen=True)
class Decider:
    policy: RetryPolicy
    hook: Hook | None

    def decide(self, error: Exception, retry_count: int) -> bool:
        """True to retry. Raises what the hook raises, and TypeError if its answer is not valid."""
        if isinstance(error, NonRetriableError):
            return False
        answer = self.hook(error, retry_count) if self.hook else None
        if answer is None:
            return self.policy.should_retry(error, retry_count)
        # By type, since 0 == False and 1 == True.
        if isinstance(answer, bool):
            return answer
        if inspect.iscoroutine(answer):
            answer.close()
        raise TypeError(f"should_retry must return True, False or None, not {type(answer).__name__}")
