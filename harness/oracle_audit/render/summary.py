"""What a hunt ends with: the gaps, the counts, and what to do next."""

import math
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from oracle_audit.engine.verdict import Outcome
from oracle_audit.errors import Exit
from oracle_audit.evidence.accepted import FILE_NAME
from oracle_audit.evidence.gate import gate, interval
from oracle_audit.evidence.results import UNDETECTED, Entry, Results, in_reading_order
from oracle_audit.mutation.skips import describe
from oracle_audit.render.terminal import cut_list, grouped, width, wrapped
from oracle_audit.render.text import count, duration, paint, printable

SHOWN_GAPS = 15
SHOWN_ITEMS = 10
_IN_JSON = "--json has them all"


def summary(
    root: Path, results: Results, fail_under: float | None, stale: Mapping[str, str]
) -> Iterator[str]:
    gaps = [entry for entry in results.entries if entry.is_gap]
    # An unreached mutant says less than a survivor does, so it is the first to be cut.
    shown = sorted(gaps, key=lambda entry: entry.outcome is Outcome.UNREACHED)[:SHOWN_GAPS]
    yield from grouped(root, in_reading_order(shown))
    if len(gaps) > len(shown):
        yield wrapped(f"... and {len(gaps) - len(shown):,} more. `audit show` lists them all.")
        yield ""
    if results.matrix:
        yield from matrix(results, whole=False)
    yield from caveats(results)
    yield from stale_reviews(stale)
    skipped = [f"{number:,} {describe(reason)}" for reason, number in results.skipped.items()]
    yield from cut_list("Mutants skipped", skipped, len(skipped), _IN_JSON)
    yield from counts(results)
    yield ""
    yield from conclusion(results, fail_under)
    if shown:
        yield from _next_steps(shown[0])


def matrix(results: Results, whole: bool) -> Iterator[str]:
    """The `whole` matrix has every test, and names each test's mutants."""
    limit = None if whole else SHOWN_ITEMS
    alone = {entry.mutant.id for entry in results.entries if len(entry.killers) == 1}
    rows = []
    for test, kills in sorted(results.kills.items(), key=lambda item: -len(item[1])):
        if kills:
            row = f"{test}: {count(len(kills), 'mutant')}, {len(alone.intersection(kills)):,} by it alone"
            rows.append(row if limit else "\n  ".join([row, *kills]))
    idle = [test for test, kills in results.kills.items() if not kills]
    rest = "`audit show --matrix` lists them all"
    yield from cut_list("What each test kills", rows, limit or len(rows), rest)
    heading = f"Tests that kill none of these {count(len(results.entries), 'mutant')}"
    yield from cut_list(heading, idle, limit or len(idle), rest)


def caveats(results: Results) -> Iterator[str]:
    errors = {e.mutant.id: e.verdict.reason for e in results.entries if e.outcome is Outcome.ERROR}
    # Each of these tests is named, however many: a run goes on only while they are few.
    aside = _reasons(results.set_aside)
    yield from cut_list("Tests set aside, which kill nothing", aside, len(aside), _IN_JSON)
    yield from cut_list(
        "Files that could not be mutated", [*results.unparsed.values()], SHOWN_ITEMS, _IN_JSON
    )
    yield from cut_list("Mutants with no verdict", _reasons(errors), SHOWN_ITEMS, _IN_JSON)
    yield from cut_list("Notes", results.notes, SHOWN_ITEMS, _IN_JSON)


def stale_reviews(stale: Mapping[str, str]) -> Iterator[str]:
    heading = f"Stale entries in {FILE_NAME}; `audit accept --prune` removes them"
    yield from cut_list(heading, _reasons(stale), SHOWN_ITEMS, "`audit accept --prune` names each")


def counts(results: Results) -> Iterator[str]:
    tally = results.tally
    heading = count(len(results.entries), "mutant")
    if results.shard:
        heading += f" of shard {results.shard.number}/{results.shard.of}"
    if results.seconds is not None:
        heading += f" in {duration(results.seconds)}"
    if cached := sum(entry.verdict.cached for entry in results.entries):
        heading += f" ({cached:,} from the cache)"
    yield paint(heading, "bold")
    # A narrow terminal must not part a number from its outcome.
    detected = (f"{number:,}\xa0{outcome}" for outcome, number in tally.counts.items() if outcome.detected)
    yield wrapped(f"{tally.detected:,} detected: {', '.join(detected)}", "  ").replace("\xa0", " ")
    rare = {outcome.value: tally.counts[outcome] for outcome in (Outcome.EQUIVALENT, Outcome.ERROR)}
    rest = [f"{tally.counts[outcome]:,} {outcome}" for outcome in UNDETECTED]
    rest += [f"{number:,} {name}" for name, number in {"accepted": tally.accepted, **rare}.items() if number]
    yield wrapped(", ".join(rest), "  ")
    if tally.score is None:
        return
    score = f"{_percent(tally.score)} ({tally.detected:,} of {tally.scored:,})"
    if bounds := interval(results):
        low, high = (_percent(bound) for bound in bounds)
        score += f"; 95% interval {low} to {high} for all {results.population:,} mutants"
    yield paint(wrapped(f"{'Estimated score' if bounds else 'Score'} {score}"), "bold")


def conclusion(results: Results, fail_under: float | None) -> Iterator[str]:
    code = gate(results, fail_under)
    if code is Exit.INCOMPLETE:
        yield from incompleteness(results)
    elif code is Exit.OK:
        yield paint("The gate holds.", "green")
    elif failed := [entry.mutant.id for entry in results.entries if entry.campaign and not entry.holds]:
        yield paint(wrapped(f"The gate fails: {', '.join(failed)} did not die as declared."), "red")
    elif fail_under is None:
        yield paint(wrapped(f"The gate fails: {count(results.tally.gaps, 'mutant')} went undetected."), "red")
    else:
        yield paint(wrapped(f"The gate fails: the score is under {fail_under:g}%."), "red")


def incompleteness(results: Results) -> Iterator[str]:
    causes = []
    if results.missing_shards:
        causes.append(f"no results were given for shard {', '.join(results.missing_shards)}")
    if results.pending:
        left = count(len(results.pending), "mutant")
        causes.append(f"{left} not run; the same command goes on from here")
    if errors := results.tally.counts[Outcome.ERROR]:
        causes.append(f"{count(errors, 'mutant')} ended in an error")
    if results.unparsed:
        causes.append(f"{count(len(results.unparsed), 'file')} could not be mutated")
    yield paint(
        wrapped(f"Incomplete: {'; '.join(causes) or 'a run was stopped before it chose its mutants'}."), "red"
    )


def _next_steps(example: Entry) -> Iterator[str]:
    name = printable(shlex.quote(example.mutant.id))
    steps = {
        "audit explain": "why they survive, and tests that kill them",
        f"audit show {name}": "one mutant in full",
        "audit accept ID --as equivalent --reason '...'": "record a reviewed one",
    }
    column = max(len(command) for command in steps) + 2
    fits = column + 4 + max(len(purpose) for purpose in steps.values()) <= width()
    yield "Next:"
    for command, purpose in steps.items():
        remark = paint(f"# {purpose}", "dim")
        yield f"  {command:{column}}{remark}" if fits else f"  {remark}\n  {command}"


def _reasons(reasons: Mapping[str, str]) -> list[str]:
    return [f"{name}: {reason.strip().partition(chr(10))[0][:300]}" for name, reason in reasons.items()]


def _percent(value: float) -> str:
    # Rounded down, so that a score under a threshold never reads as the threshold.
    return f"{math.floor(round(value * 10, 6)) / 10:.1f}%"
