"""Survivors that someone has reviewed, in a file under version control."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import UNDETECTED, Acceptance, Entry
from oracle_audit.files import locked, write_atomically

FILE_NAME = "audit-accepted.toml"
FORMAT = 1
MAX_BYTES = 20_000_000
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
    def of(cls, entry: Entry, acceptance: Acceptance) -> "Review":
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
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is over {MAX_BYTES:,} bytes. Exclude paths in the settings instead.")
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{path} is not TOML in UTF-8: {error}. Correct it; after a merge conflict, keep each table once."
        ) from None
    if (found := tables.pop("format", FORMAT)) != FORMAT:
        raise UsageError(
            f"{path} has format {found!r}, and this version reads {FORMAT}. Upgrade oracle-audit."
        )
    return {mutant: _review(f"{path}: [{mutant!r}]", table) for mutant, table in tables.items()}


def _review(where: str, table: object) -> Review:
    if not isinstance(table, dict):
        raise UsageError(f"{where} must be a table, named by a mutant's id in quotes.")
    for key, value in table.items():
        if key not in _KEYS or not isinstance(value, str):
            raise UsageError(f"{where} has {key} = {value!r}. Its keys are the strings {', '.join(_KEYS)}.")
    disposition = disposition_named(table.get("disposition", ""))
    if not disposition:
        found = table.get("disposition", "")
        raise UsageError(f"{where} has the disposition {found!r}. Use one of {', '.join(DISPOSITIONS)}.")
    for key in ("path", "reason"):
        if not table.get(key, "").strip():
            raise UsageError(f"{where} has no {key}. Add one, or remove the table.")
    return Review(table["path"], table.get("change", ""), Acceptance(disposition, table["reason"]))


@contextmanager
def editing(root: Path) -> Iterator[dict[str, Review]]:
    with locked(root):
        before = read(root)
        reviews = dict(before)
        yield reviews
        if reviews != before:
            write_atomically(root / FILE_NAME, _render(reviews))


def _render(reviews: Mapping[str, Review]) -> str:
    import tomli_w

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
    return f"{_HEADER}\n{tomli_w.dumps(tables, multiline_strings=True)}"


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
