"""Evidence, judged for one commit. `reports/NAME.json` holds it; the Markdown is made from that alone."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

from oracle_audit.errors import AuditError, Exit
from oracle_audit.records.content import AUDITS, REPORTS
from oracle_audit.records.evidence import FORMAT, Evidence, is_intact
from oracle_audit.records.orc import Row

KIND = "oracle-audit record"
INDEX = f"{AUDITS}/README.md"
SIGNATURE = "<!-- Written by `audit report`. `audit verify` fails if it is edited. -->"
MAX_BYTES = 50_000_000


class Survivor(TypedDict):
    name: str
    commit: str
    outcome: str


class Previous(TypedDict):
    commit: str
    subject_changed: bool
    oracle_changed: bool


class Cover(TypedDict):
    """Valid attestations by one name over the same paths."""

    by: str
    rules: list[str]
    paths: list[str]
    as_of: str | None


class Record(TypedDict):
    kind: str
    format: int
    campaign: str
    verdict: Literal["pass", "fail", "unresolved"]
    commit: str
    executable_commit: str
    """The commit that the evidence was made on, or the first that held the edits it was made on."""
    subject_commit: str | None
    previous: Previous | None
    weakened: list[str]
    earlier_survivors: list[Survivor]
    findings: dict[str, Any]
    orc: list[Row]
    covers: list[Cover]
    documents: dict[str, str]
    """Blob hashes of the cited and attested files that are no executable content."""
    evidence: Evidence
    renderer: str
    markdown_sha256: str


class BrokenRecordError(AuditError):
    exit_code = Exit.GATE_FAILED


def markdown_path(campaign: str) -> str:
    return f"{AUDITS}/{campaign}.md"


def json_path(campaign: str) -> str:
    return f"{REPORTS}/{campaign}.json"


def text_digest(text: str) -> str:
    """Without the white space at the ends of lines and of the file, which editors and commit hooks trim."""
    trimmed = "\n".join(line.rstrip(" \t") for line in text.split("\n")).rstrip("\n")
    return hashlib.sha256(trimmed.encode(errors="backslashreplace")).hexdigest()


def read_text(root: Path, path: str) -> str:
    """Whatever line endings the checkout gave it."""
    try:
        if (root / path).stat().st_size > MAX_BYTES:
            raise BrokenRecordError(f"{path} is over the limit of {MAX_BYTES:,} bytes")
        return (root / path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BrokenRecordError(f"{path} cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise BrokenRecordError(f"{path} is not UTF-8") from None


def parse(text: str, campaign: str) -> Record:
    path = json_path(campaign)
    try:
        value = json.loads(text)
        if not isinstance(value, dict) or value.get("kind") != KIND:
            raise BrokenRecordError(f"{path} holds no record")
        if value.get("format") != FORMAT:
            raise BrokenRecordError(
                f"{path} has format {value.get('format')!r}, and this version reads {FORMAT}"
            )
        if not is_intact(value) or not Record.__required_keys__ <= value.keys():
            raise BrokenRecordError(f"{path} was edited: it does not match its digest")
    except (ValueError, RecursionError) as error:
        raise BrokenRecordError(f"{path} is not valid JSON ({error})") from None
    if value["campaign"] != campaign:
        raise BrokenRecordError(f"{path} is the record of {value['campaign']!r}")
    return cast(Record, value)


def load(root: Path, campaign: str) -> Record:
    return parse(read_text(root, json_path(campaign)), campaign)


def intact(root: Path, campaign: str) -> Record | None:
    try:
        return load(root, campaign)
    except BrokenRecordError:
        return None


def intact_records(root: Path) -> Iterator[Record]:
    yield from filter(None, (intact(root, name) for name in recorded_campaigns(root)))


def is_ours(root: Path, path: str) -> bool:
    """Both folders may hold other tools' files too."""
    try:
        return (SIGNATURE if path.endswith(".md") else f'"{KIND}"') in read_text(root, path)
    except BrokenRecordError:
        return False


def recorded_campaigns(root: Path) -> list[str]:
    """The campaigns for which either file of a record is there."""
    files = [*(root / AUDITS).glob("*.md"), *(root / REPORTS).glob("*.json")]
    paths = ((file.stem, file.relative_to(root).as_posix()) for file in files)
    return sorted({name for name, path in paths if path != INDEX and is_ours(root, path)})
