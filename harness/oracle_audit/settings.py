"""`[tool.audit]` in pyproject.toml, laid over what the project has set up for mutmut."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from oracle_audit.errors import UsageError
from oracle_audit.mutation.skips import NOISE
from oracle_audit.rootdir import ini_section, tool_table
from oracle_audit.tables import Table, did_you_mean, read_toml

# The catalogue's names, spelt out so that checking a setting needs no LibCST. A test keeps them in step.
OPERATORS = (
    *("argument.keyword", "argument.removal", "assignment", "assignment.augmented", "if_expression"),
    *("keyword", "lambda", "match", "name", "number", "operator", "operator.unary"),
    *("string.lower", "string.method.swap", "string.upper", "string.wrap"),
)

_FROM_MUTMUT = {
    "source_paths": "paths",
    "paths_to_mutate": "paths",
    "only_mutate": "only",
    "do_not_mutate": "exclude",
    "do_not_mutate_patterns": "exclude_lines",
    "disable_mutation_types": "exclude_operators",
    "pytest_add_cli_args": "tests",
    "pytest_add_cli_args_test_selection": "tests",
    "tests_dir": "tests",
}


@dataclass(frozen=True)
class Settings:
    tests: tuple[str, ...] = ()
    """A hunt's arguments for pytest."""
    paths: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    exclude_operators: tuple[str, ...] = ()
    exclude_calls: tuple[str, ...] = ()
    exclude_lines: tuple[str, ...] = ()
    include_noise: tuple[str, ...] = ()
    campaigns: str = "mutants"
    notes: tuple[str, ...] = ()
    """What the user should be told about how the settings were read."""


_KEYS = tuple(field.name for field in fields(Settings) if field.name != "notes")
_LISTS = tuple(key for key in _KEYS if key != "campaigns")


def operator_is_in(operator: str, group: str) -> bool:
    """A name stands for itself and for those below it: "string" covers "string.wrap"."""
    return f"{operator}.".startswith(f"{group}.")


def load_settings(root: Path) -> Settings:
    path = root / "pyproject.toml"
    pyproject = read_toml(path, path.name) if path.is_file() else {}
    for misnamed in ("oracle-audit", "oracle_audit", "Audit", "AUDIT"):
        if tool_table(pyproject, misnamed) is not None:
            raise UsageError(f"pyproject.toml: [tool.{misnamed}] is not read. Rename it [tool.audit].")
    table = Table(tool_table(pyproject, "audit") or {}, "pyproject.toml: [tool.audit]", _KEYS)
    values: dict[str, Any] = {key: _checked(table, key, key) for key in _LISTS if key in table}
    if (campaigns := table.text("campaigns")) is not None:
        values["campaigns"] = campaigns
    return Settings(**_carried_over(root, pyproject, values), **values)


def _carried_over(root: Path, pyproject: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that mutmut's give, other than those that we have of our own."""
    where, found = "pyproject.toml: [tool.mutmut]", tool_table(pyproject, "mutmut")
    if found is None and (root / "setup.cfg").is_file():
        section = ini_section(root / "setup.cfg", "mutmut") or {}
        # mutmut reads this file with configparser, where "%%" stands for "%".
        found = {key.lower(): value.replace("%%", "%").splitlines() for key, value in section.items()}
        where = "setup.cfg: [mutmut]"
    if not found:
        return {}
    table = Table(found, where, found)
    values: dict[str, tuple[str, ...]] = {}
    ignored = [key for key in found if key not in _FROM_MUTMUT]
    for key, setting in _FROM_MUTMUT.items():
        if key not in table:
            continue
        if setting in ours:
            ignored.append(f"{key} ([tool.audit] sets {setting})")
        elif setting == "paths" and values.get("paths"):
            ignored.append(f"{key} (source_paths is set)")
        else:
            items = _checked(table, key, setting)
            if key in ("paths_to_mutate", "tests_dir"):
                # mutmut 2 took these as one comma-separated line.
                items = tuple(part.strip() for item in items for part in item.split(","))
            values[setting] = (*values.get(setting, ()), *filter(None, items))
    if ignored:
        values["notes"] = (f"{where}: ignoring {', '.join(ignored)}.",)
    return values


def _checked(table: Table, key: str, setting: str) -> tuple[str, ...]:
    values = table.texts(key)
    for value in values:
        if setting == "exclude_lines":
            try:
                re.compile(value)
            except re.error as error:
                raise table.error(f'{key}: "{value}" is not a regular expression: {error}.') from None
        elif setting == "exclude_operators" and not any(operator_is_in(name, value) for name in OPERATORS):
            advice = did_you_mean(value, OPERATORS) or f" The operators are: {', '.join(OPERATORS)}."
            raise table.error(f'{key}: there is no operator "{value}".{advice}')
        elif setting == "include_noise" and value not in NOISE:
            advice = did_you_mean(value, NOISE) or f" The kinds are: {', '.join(NOISE)}."
            raise table.error(f'{key}: "{value}" is not a kind of noise.{advice}')
    return values
