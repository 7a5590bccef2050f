"""Results of any size or kind, over real source, without running a test."""

from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.evidence.results import Entry, Results
from oracle_audit.mutation.diff import diff
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.source import Sources

PER_FILE = 250


def results(root, size, outcomes=(Outcome.SURVIVED,), line="x = 1", text="", **fields):
    """A mutant on each of `size` lines. `text` stands wherever users' text can."""
    sources, entries = Sources(root), []
    for number in range(size):
        path, index = f"m{number // PER_FILE:03}.py", number % PER_FILE
        if not index:
            (root / path).write_text(f"{line}\n" * PER_FILE, encoding="utf-8")
        end = sources[path].line_starts[index] + len(line)
        mutant = Mutant(f"m-{number}", "number", "", (sources[path].edit(end - 1, end, "2"),))
        outcome = outcomes[number % len(outcomes)]
        killer = f"test_m.py::test[{text}{number % 500}]" if outcome.detected else None
        finding = {"finding": "unasserted", "summary": text, "call": text} if text else None
        verdict = Verdict(mutant.id, outcome, killer, text)
        entries.append(Entry(mutant, diff(mutant, sources), verdict, finding=finding))
    return Results(None, fields.pop("complete", True), tuple(entries), **fields)
