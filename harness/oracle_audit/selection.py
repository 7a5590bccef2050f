"""Choosing among mutants, in ways that give the same answer on every machine."""

import heapq
from collections.abc import Collection, Sequence

from oracle_audit.errors import UsageError
from oracle_audit.evidence.fingerprints import digest
from oracle_audit.evidence.results import Shard
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.render.text import count
from oracle_audit.tables import did_you_mean

_IDS_NAMED = 10


def named(mutants: Sequence[Mutant], ids: Collection[str]) -> list[Mutant]:
    known = {mutant.id for mutant in mutants}
    if unknown := [name for name in dict.fromkeys(ids) if name not in known]:
        raise unknown_ids(unknown, known)
    wanted = set(ids)
    return [mutant for mutant in mutants if mutant.id in wanted]


def unknown_ids(unknown: Sequence[str], known: Collection[str]) -> UsageError:
    shown = ", ".join(repr(name) for name in unknown[:_IDS_NAMED])
    if len(unknown) > _IDS_NAMED:
        shown += f" or {count(len(unknown) - _IDS_NAMED, 'other')}"
    return UsageError(
        f"No mutant has the id {shown}.{did_you_mean(unknown[0], known)} "
        "An id goes out of date when its code is edited; `audit list` gives the current ones."
    )


def sample(mutants: Sequence[Mutant], size: int, seed: int | None) -> list[Mutant]:
    """Ranked by id, so that an edit changes little of the sample and its verdicts stay cached."""
    drawn = heapq.nsmallest(size, (mutant.id for mutant in mutants), key=lambda name: _lot(seed or 0, name))
    return named(mutants, drawn)


def share(mutants: Sequence[Mutant], shard: Shard) -> list[Mutant]:
    """Shards differ in size by one at most.

    Functions are shuffled, to spread the slow ones, but kept whole, since neighbours die to the same test.
    An edit moves only the few mutants at a shard's ends, so each machine's cache stays useful.
    """
    shuffled = sorted(mutants, key=lambda mutant: _lot(mutant.path, mutant.scope))
    start, end = (len(mutants) * number // shard.of for number in (shard.number - 1, shard.number))
    return named(mutants, [mutant.id for mutant in shuffled[start:end]])


def _lot(*parts: object) -> str:
    return digest(ascii(parts).encode())
