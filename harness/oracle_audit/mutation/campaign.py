"""Campaign files: mutants that a person has named, with what is declared about each."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oracle_audit.errors import UsageError
from oracle_audit.settings import Settings
from oracle_audit.tables import Table, did_you_mean, read_toml

FORMAT = 1

_EDIT_KEYS = ("file", "within", "find", "replace")
_KILL_KEYS = ("checkpoint", "killed_by", "witness")
_MUTANT_KEYS = ("name", "why", *_EDIT_KEYS, "edit", *_KILL_KEYS, "equivalent", "record")
_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class Anchor:
    """One edit, before it has been found in the source."""

    file: str
    within: str
    find: str
    replace: str


@dataclass(frozen=True)
class NamedMutant:
    id: str
    name: str
    why: str
    anchors: tuple[Anchor, ...]
    equivalent: str | None
    checkpoint: str | None
    killed_by: str | None
    witness: Mapping[str, Any] | None
    record: Mapping[str, Any]


@dataclass(frozen=True)
class Campaign:
    name: str
    path: str
    """From the project's root."""
    tests: tuple[str, ...]
    mutants: tuple[NamedMutant, ...]
    record: Mapping[str, Any]
    """What the audit record needs, unchecked: its keys belong to the code that writes records."""


def campaign_names(root: Path, settings: Settings) -> list[str]:
    # mutmut keeps a copy of the project, with its configuration, in a folder of the same name.
    files = (root / settings.campaigns).glob("[!.]*.toml")
    return sorted(file.stem for file in files if file.is_file() and file.name != "pyproject.toml")


def all_campaigns(root: Path, settings: Settings) -> list[str]:
    if names := campaign_names(root, settings):
        return names
    raise UsageError(f"There is no campaign in {settings.campaigns}/. `audit init` writes a first one.")


def load_campaign(root: Path, settings: Settings, name: str) -> Campaign:
    path = posixpath.normpath(f"{settings.campaigns}/{name}.toml")
    names = campaign_names(root, settings)
    if name not in names:
        known = f" The campaigns are: {', '.join(names)}." if names else " `audit init` writes a first one."
        advice = did_you_mean(Path(name).stem, names) or known
        raise UsageError(f'There is no campaign "{name}" in {settings.campaigns}/.{advice}')
    document = read_toml(root / path, path)
    Table(document, path, document).check_format(FORMAT)
    table = Table(document, path, ("format", "tests", "mutant", "record"))
    mutants: dict[str, NamedMutant] = {}
    for entry in table.tables("mutant", _MUTANT_KEYS):
        mutant = _named_mutant(entry, name)
        if mutants.setdefault(mutant.name, mutant) is not mutant:
            raise entry.error("two mutants have this name. Rename one.")
    if not mutants:
        raise table.error("there is no mutant. Add a [[mutant]] with name, file, find and replace.")
    return Campaign(
        name, path, table.texts("tests"), tuple(mutants.values()), table.get("record", dict) or {}
    )


def _named_mutant(table: Table, campaign: str) -> NamedMutant:
    name = table.required_text("name")
    if not _NAME.fullmatch(name):
        raise table.error('a name is part of an id, so use only letters, digits, "-", "_" and ".".')
    for key in ("equivalent", "checkpoint", "killed_by"):
        if key in table and not table.required_text(key).strip():
            raise table.error(f'"{key}" is empty. Fill it in, or remove it.')
    for key in _KILL_KEYS:
        if key in table and "equivalent" in table:
            raise table.error(f'"equivalent" says that it cannot die, and "{key}" that it must. Remove one.')
    edits = table.tables("edit", _EDIT_KEYS)
    if edits and ("find" in table or "replace" in table):
        raise table.error('it has both "find" or "replace" and edits. Make each edit a [[mutant.edit]].')
    return NamedMutant(
        id=f"{campaign}/{name}",
        name=name,
        why=table.text("why") or "",
        anchors=tuple(_anchor(edit, table) for edit in edits or [table]),
        equivalent=table.text("equivalent"),
        checkpoint=table.text("checkpoint"),
        killed_by=table.text("killed_by"),
        witness=table.get("witness", dict),
        record=table.get("record", dict) or {},
    )


def _anchor(edit: Table, mutant: Table) -> Anchor:
    written = (edit if "file" in edit or "file" not in mutant else mutant).required_text("file")
    file = edit.project_path("file", written)
    within = (edit if "within" in edit else mutant).text("within") or ""
    return Anchor(file, within.strip(), edit.required_text("find"), edit.required_text("replace"))
