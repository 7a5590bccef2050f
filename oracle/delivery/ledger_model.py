"""The envelopes that a source history must commit, worked out from its JSON with none of the subject's code.

It knows the one rejection that schedules contain, a malformed record. test_ledger.py has the others.
"""

import json
from itertools import accumulate


class Ledger:
    def __init__(self, config, records):
        self.outboxes = [[] for _ in range(config.partitions)]
        self.rejections = []
        self.heard = {f"{key.item}/{key.location}": [] for key in config.keys}
        keys = dict(zip(self.heard, config.keys, strict=True))
        stated = {name: {} for name in keys}
        for record in records:
            position = {"partition": record.partition, "offset": record.offset}
            try:
                txn = json.loads(record.raw)
            except ValueError:
                self.rejections.append(position | {"reason": "MALFORMED"})
                continue
            name, outbox = txn["stock_key"], self.outboxes[record.partition]
            self.heard[name].append(txn)
            before = stated[name]
            after = stated[name] = self.facts(name, keys[name], before)
            for family, day in sorted(before | after):
                if (payload := after.get((family, day))) != before.get((family, day)):
                    id = [config.namespace, family, name, day]
                    envelope = {"id": id, "version": 1 + sum(earlier["id"] == id for earlier in outbox)}
                    cause = position | {"txn_id": txn["txn_id"], "revision": txn["revision"]}
                    outbox.append(envelope | {"present": bool(payload), "payload": payload, "cause": cause})

    def facts(self, name, key, before):
        if reasons := self.reasons(name):
            return before | {("key-status", None): {"status": "BLOCKED", "reasons": reasons}}
        active = [txn for txn in self.in_force(name).values() if txn["kind"] != "CANCEL"]
        days = sorted({txn["valid_time"][:10] for txn in active})
        moves = [sum(txn["qty"] for txn in active if txn["valid_time"].startswith(day)) for day in days]
        closes = list(accumulate(moves, initial=key.opening))
        facts = {("key-status", None): {"status": "READY", "reasons": []}}
        for day, previous, close in zip(days, closes, closes[1:], strict=False):
            facts["balance", day] = {"close": close}
            if key.threshold in range(close + 1, previous + 1):
                facts["alert", day] = {"previous_close": previous, "close": close}
        return facts

    def in_force(self, name):
        return {txn["txn_id"]: txn for txn in sorted(self.heard[name], key=lambda txn: txn["revision"])}

    def conflicts(self, name):
        claims = {
            (t["txn_id"], t["revision"], t["kind"], t["valid_time"], t["qty"]) for t in self.heard[name]
        }
        revisions = [claim[:2] for claim in claims]
        disputed = sorted({revision for revision in revisions if revisions.count(revision) > 1})
        return [{"key": name, "txn_id": txn_id, "revision": revision} for txn_id, revision in disputed]

    def reasons(self, name):
        """The conflicts that block a key: those that no later revision has settled."""
        return [
            c for c in self.conflicts(name) if c["revision"] == self.in_force(name)[c["txn_id"]]["revision"]
        ]
