"""An outbox that delivers transactions in order, and asks a hook whether to retry a failure."""

from subjects.retry.collection import Collection
from subjects.retry.executor import Executor
from subjects.retry.outbox import MemoryStorage, Storage
from subjects.retry.policy import NonRetriableError, RetryPolicy

__all__ = ["Collection", "Executor", "MemoryStorage", "NonRetriableError", "RetryPolicy", "Storage"]
