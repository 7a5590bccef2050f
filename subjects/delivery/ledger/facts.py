"""What the ledger says about its keys, and about the records that it could not use."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class FactId(NamedTuple):
    """Sorts in the order of publication: alerts by day, balances by day, then the status."""

    namespace: str
    family: Literal["alert", "balance", "key-status"]
    key: str
    day: str | None = None


@dataclass(frozen=True, order=True)
class Conflict:
    key: str
    txn_id: str
    revision: int


@dataclass(frozen=True, order=True)
class Rejection:
    partition: int
    offset: int
    reason: str


@dataclass(frozen=True)
class Balance:
    close: int


@dataclass(frozen=True)
class Alert:
    previous_close: int
    close: int


@dataclass(frozen=True)
class KeyStatus:
    status: Literal["READY", "BLOCKED"]
    reasons: tuple[Conflict, ...] = ()


Fact = Balance | Alert | KeyStatus


@dataclass(frozen=True)
class Statement:
    """Everything that two accounts of one history must agree on."""

    facts: dict[FactId, Fact]
    conflicts: list[Conflict]
    rejections: list[Rejection]

    def blocked_keys(self) -> list[str]:
        return sorted(
            id.key for id, fact in self.facts.items() if isinstance(fact, KeyStatus) and fact.reasons
        )

    def differences(self, other: Statement) -> list[str]:
        """A blocked key's balances and alerts are left out: they depend on the order of arrival."""
        blocked = self.blocked_keys()
        differences = [
            f"{' '.join(filter(None, id))}: {other.facts.get(id)}, not {self.facts.get(id)}"
            for id in sorted(self.facts | other.facts)
            if self.facts.get(id) != other.facts.get(id)
            and (id.family == "key-status" or id.key not in blocked)
        ]
        if self.conflicts != other.conflicts:
            differences.append(f"conflicts: {other.conflicts}, not {self.conflicts}")
        if self.rejections != other.rejections:
            differences.append(f"rejections: {other.rejections}, not {self.rejections}")
        return differences
