"""The durable state of one partition, and what must always be true of it."""

from collections import defaultdict
from dataclasses import dataclass, field

from subjects.delivery.ledger.envelope import Row
from subjects.delivery.ledger.view import Output, View


class Violation(Exception):
    """The run has failed: a rule was broken, whatever the faults were."""


Rules = dict[str, bool]
"""For each rule, how its breach is reported, and whether it holds."""


def enforce(rules: Rules) -> None:
    for breach, holds in rules.items():
        if not holds:
            raise Violation(breach)


@dataclass
class Partition:
    outbox: tuple[Row, ...]
    """Committed intent, frozen before delivery starts."""
    published: list[Row] = field(default_factory=list)
    receipts: dict[int, int] = field(default_factory=dict)
    """The offset recorded for each row number."""
    acknowledged: set[int] = field(default_factory=set)
    view: View = field(default_factory=View)

    def pending(self) -> Row | None:
        return next((row for row in self.outbox if row.number not in self.acknowledged), None)

    def unread(self) -> Output | None:
        offset = self.view.progress.next
        return Output(offset, self.published[offset].envelope) if offset < len(self.published) else None

    def publish(self, row: Row) -> int:
        self.published.append(row)
        return len(self.published) - 1

    def acknowledge(self, row: Row, offset: int) -> None:
        self.receipts[row.number] = offset
        self.acknowledged.add(row.number)

    def delivery_rules(self) -> Rules:
        """Enforced after every call, wait and attempt. They use none of the Stepper's or the view's logic."""
        intent = {row.number: row for row in self.outbox}
        accepted = {(row.number, offset) for offset, row in enumerate(self.published)}
        frontier = self.view.progress.next
        consumed = sorted((row.envelope for row in self.published[:frontier]), key=lambda each: each.version)
        return {
            "output differs from intent": self.published
            == [intent.get(row.number) for row in self.published],
            "a receipt has no publication": accepted.issuperset(self.receipts.items()),
            "acknowledgements differ from receipts": self.acknowledged == self.receipts.keys(),
            "the frontier is outside the output": 0 <= frontier <= len(self.published),
            "the view is not the highest versions consumed": self.view.rows == {e.id: e for e in consumed},
        }

    def outbox_rules(self) -> Rules:
        """Enforced after every source record, and after the drain."""
        versions = defaultdict(list)
        for row in self.outbox:
            versions[row.envelope.id].append(row.envelope.version)
        return {
            "outbox numbers have a gap": _counts_from_one([row.number for row in self.outbox]),
            "a fact's versions have a gap": all(map(_counts_from_one, versions.values())),
            "acknowledgements are not a prefix": _counts_from_one(sorted(self.acknowledged)),
        }


def _counts_from_one(numbers: list[int]) -> bool:
    return numbers == list(range(1, len(numbers) + 1))
