"""What a user asks of a run."""

from dataclasses import dataclass

from oracle_audit.evidence.results import Shard


@dataclass(frozen=True)
class Request:
    pytest_args: tuple[str, ...] = ()
    """With paths from the project's root."""
    jobs: int | None = None
    use_cache: bool = True
    seed: int | None = None
    confirm: bool = False
    matrix: bool = False
    commit: str | None = None
    only: tuple[str, ...] = ()
    since: str | None = None
    sample: int | None = None
    shard: Shard | None = None
    max_time: float | None = None
    scheduler: str | None = None
