"""A campaign's results in a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from oracle_audit.campaigns.lanes import LANES
from oracle_audit.engine.verdict import Outcome
from oracle_audit.records.evidence import MutantResult, is_kill, lane_outcomes
from oracle_audit.render.terminal import diff_lines, width, wrapped
from oracle_audit.render.text import count, paint, printable
from oracle_audit.render.words import clipped

NARROWEST_LAST_COLUMN = 20


def lane_word(outcome: str | None) -> str:
    """A lane that passes says nothing of whether it ran the edit."""
    return "-" if outcome is None else "passed" if outcome == Outcome.SURVIVED else outcome


def tally(mutants: Sequence[MutantResult]) -> str:
    """The outcomes apart, since a score would hide which of them are kills."""
    kinds = Counter(
        "killed, but not as declared" if mutant["outcome"] == Outcome.KILLED else mutant["outcome"]
        for mutant in mutants
        if not is_kill(mutant)
    )
    kills = f"{len(mutants) - kinds.total()} of {count(len(mutants), 'mutant')} killed as declared"
    return "; ".join([kills, *(f"{number} {kind}" for kind, number in kinds.items())])


def table(campaign: str, mutants: Sequence[MutantResult], untested: int) -> Iterator[str]:
    if mutants:
        yield from _rows(mutants)
        yield ""
    wrong = [mutant for mutant in mutants if mutant["problem"]]
    for mutant in wrong:
        yield paint(printable(f"{campaign}/{mutant['name']}"), "bold") + printable(
            f"  {mutant['paths'][0]}:{mutant['line']}"
        )
        yield from (wrapped(text, "  ") for text in (mutant["problem"], mutant["message"]) if text)
        yield from (f"  {line}" for line in diff_lines(mutant["diff"]))
        yield ""
    summary = f"{campaign}: {tally(mutants)}" + (f"; {untested} more not run." if untested else ".")
    unknown = any(mutant["outcome"] == Outcome.ERROR for mutant in mutants)
    gate = " The gate fails." if wrong else "" if untested else " The gate holds."
    yield paint(wrapped(summary + ("" if unknown else gate)), "red" if wrong else "green")
    if wrong:
        alive = wrong[0]["outcome"] in (Outcome.SURVIVED, Outcome.UNREACHED)
        yield wrapped(f"To see why: audit {'explain' if alive else 'replay'} {campaign}/{wrong[0]['name']}")


def _rows(mutants: Sequence[MutantResult]) -> Iterator[str]:
    outcomes = [lane_outcomes(mutant) for mutant in mutants]
    lanes = [lane for lane in LANES if any(lane in found for found in outcomes)]
    rows = [["mutant", "outcome", *lanes, "died at"]]
    for mutant, found in zip(mutants, outcomes, strict=True):
        place = mutant["checkpoint"] or mutant["killed_by"]
        if mutant["history"]:
            place += f": {mutant['case'] or mutant['history']}"
        words = (lane_word(found.get(lane)) for lane in lanes)
        rows.append(
            [printable(mutant["name"]), mutant["outcome"], *words, printable(" ".join(place.split()))]
        )
    sizes = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)][:-1]
    room = width() - sum(sizes)
    for about, row in zip([None, *mutants], rows, strict=True):
        cells = [cell.ljust(size) for cell, size in zip(row, sizes, strict=False)]
        cells += [clipped(row[-1], room)] if room >= NARROWEST_LAST_COLUMN else []
        if about:
            cells[1] = paint(cells[1], "red" if about["problem"] else "green")
        line = "".join(cells).rstrip()
        yield line if about else paint(line, "bold")
