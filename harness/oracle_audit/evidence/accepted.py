"""Survivors that someone has reviewed, in a file under version control."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

lazy import tomli_w

from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import UNDETECTED, Acceptance, Entry
from oracle_audit.files import locked, write_atomically
from oracle_audit.tables import MAX_BYTES, Table, read_toml

FILE_NAME = "audit-accepted.toml"
FORMAT = 1
DISPOSITIONS = {
    "oracle-gap": "the tests ought to catch it, and do not yet",
    "product-bug": "it shows that the original code is wrong",
    "permitted-difference": "the behaviour differs, and the contract allows both",
    "equivalent": "no input can tell it from the original",
    "unresolved": "not understood yet",
}
_KEYS = ("path", "change", "disposition", "reason")
_HEADER = f"""\
# Mutants that no test detects, and why that is accepted. They pass the gate of `audit mutate`.
# `audit accept` rewrites this file without comments, so put remarks in `reason`.
format = {FORMAT}
"""


@dataclass(frozen=True, slots=True)
class Review:
    path: str
    change: str
    """The changed lines, for whoever reads the file. Only the id ties a review to its mutant."""
    acceptance: Acceptance

    @classmethod
    def of(cls, entry: Entry, acceptance: Acceptance) -> Review:
        lines = entry.diff.split("\n")[2:]
        change = "\n".join(f"{line[0]} {line[1:].strip()}" for line in lines if line.startswith(("-", "+")))
        return cls(entry.mutant.path, change + "\n", acceptance)


def disposition_named(name: str) -> str | None:
    spelled = "-".join(name.lower().replace("_", " ").split())
    return spelled if spelled in DISPOSITIONS else None


def read(root: Path) -> dict[str, Review]:
    path = root / FILE_NAME
    if not path.exists():
        return {}
    tables = read_toml(path, FILE_NAME)
    Table(tables, FILE_NAME, tables).check_format(FORMAT)
    tables.pop("format", None)
    return {
        name: _review(Table(values, f'{FILE_NAME}: ["{name}"]', _KEYS)) for name, values in tables.items()
    }


def _review(table: Table) -> Review:
    written, reason = table.required_text("disposition"), table.required_text("reason")
    disposition = disposition_named(written)
    if not disposition:
        raise table.error(f"unknown disposition {written!r}. Use one of {', '.join(DISPOSITIONS)}.")
    if not reason.strip():
        raise table.error("the reason is empty. Say why this mutant may survive.")
    return Review(table.required_text("path"), table.text("change") or "", Acceptance(disposition, reason))


@contextmanager
def editing(root: Path) -> Iterator[dict[str, Review]]:
    with locked(root):
        before = read(root)
        reviews = dict(before)
        yield reviews
        if reviews != before:
            write_atomically(root / FILE_NAME, _render(reviews))


def _render(reviews: Mapping[str, Review]) -> bytes:
    # Sorted, so that two branches add their tables at different places and merge cleanly.
    tables = {
        mutant: {
            "path": review.path,
            "change": review.change,
            "disposition": review.acceptance.disposition,
            "reason": review.acceptance.reason,
        }
        for mutant, review in sorted(reviews.items(), key=lambda item: (item[1].path, item[0]))
    }
    content = f"{_HEADER}\n{tomli_w.dumps(tables, multiline_strings=True)}".encode(errors="replace")
    if len(content) > MAX_BYTES:
        raise UsageError(
            f"{FILE_NAME} would pass its limit of {MAX_BYTES:,} bytes. "
            "With so many survivors, gate on `--since` or `--fail-under` instead."
        )
    return content


def applied(entry: Entry, reviews: Mapping[str, Review]) -> Entry:
    review = reviews.get(entry.mutant.id)
    if review and entry.verdict.outcome in UNDETECTED and not entry.campaign:
        return replace(entry, accepted=review.acceptance)
    return entry


def stale(
    root: Path, reviews: Mapping[str, Review], entries: Iterable[Entry], existing: Mapping[str, set[str]]
) -> dict[str, str]:
    """The reviews that excuse nothing, with why. `existing` holds every mutant's id for some files."""
    found = {
        mutant: "no such mutant exists any more"
        for mutant, review in reviews.items()
        if not (root / review.path).exists() or mutant not in existing.get(review.path, {mutant})
    }
    detected = (entry for entry in entries if entry.verdict.outcome.detected and entry.mutant.id in reviews)
    return found | {entry.mutant.id: f"it is now detected ({entry.outcome})" for entry in detected}
