"""Writing records into `audits/` and `reports/`."""

from collections.abc import Sequence
from pathlib import Path

from oracle_audit.errors import UsageError
from oracle_audit.files import locked, write_atomically
from oracle_audit.records.evidence import sealed
from oracle_audit.records.record import (
    INDEX,
    Record,
    intact_records,
    is_ours,
    json_path,
    markdown_path,
    text_digest,
)
from oracle_audit.render import record as render


def publish(root: Path, records: Sequence[Record]) -> bool:
    """Write each record and the index. False if a file of someone else's is where the index belongs."""
    files: dict[str, str] = {}
    for record in records:
        paths = markdown_path(record["campaign"]), json_path(record["campaign"])
        _check_free(root, paths)
        text = render.markdown(record)
        complete = {**record, "renderer": render.fingerprint(), "markdown_sha256": text_digest(text)}
        files.update(zip(paths, (text, sealed(complete)), strict=True))
    with locked(root):
        for path, text in files.items():
            write_atomically(root / path, text)
        if (root / INDEX).exists() and not is_ours(root, INDEX):
            return False
        write_atomically(root / INDEX, render.index(list(intact_records(root))))
        return True


def _check_free(root: Path, paths: Sequence[str]) -> None:
    if paths[0].lower() == INDEX.lower():
        raise UsageError(f"{INDEX} is the index of the records. Give the campaign another name.")
    taken = [path for path in paths if (root / path).exists()]
    if taken and not any(is_ours(root, path) for path in taken):
        raise UsageError(
            f"{taken[0]} was not written by `audit report`, which would replace it. Move it away."
        )
