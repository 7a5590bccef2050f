"""pytest's rootdir and configuration, found by pytest's rules without the cost of importing it."""

import argparse
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

lazy import iniconfig  # pytest's own reader; most projects never need it.

from oracle_audit.errors import UsageError
from oracle_audit.tables import read_text, read_toml

# In order of precedence. The first four count even when they are empty.
_DEDICATED = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_CONFIGURATION_FILES = (*_DEDICATED, "pyproject.toml", "tox.ini", "setup.cfg")

# pytest's own options whose value may be the name of a file, but is no test to run.
_OPTIONS_WITH_VALUES = (
    *("-k", "-m", "-p", "-o", "--ignore", "--ignore-glob", "--deselect", "--confcutdir", "--basetemp"),
    *("--junitxml", "--junit-xml", "--log-file"),
)


def find_root(cwd: Path, pytest_args: Sequence[str] = ()) -> Path:
    """The rootdir of `pytest PYTEST_ARGS`, started in `cwd`."""
    options, paths = _parse(pytest_args)
    if options.rootdir:
        root = _absolute(cwd, os.path.expandvars(options.rootdir))
        if not root.is_dir():
            raise UsageError(f"--rootdir {options.rootdir} is not a folder. Name the project's folder.")
        return root
    named = (_absolute(cwd, path.partition("::")[0]) for path in paths)
    folders = [path if path.is_dir() else path.parent for path in named if os.path.exists(path)]
    ancestor = Path(os.path.commonpath(folders)) if folders else cwd
    if options.config_file:
        file = _absolute(cwd, options.config_file)
        return file.parent if file.is_file() else ancestor
    shared = Path(os.path.commonpath([cwd, ancestor]))
    return (
        _configured_folder([ancestor])
        or next((folder for folder in _upwards([ancestor]) if (folder / "setup.py").is_file()), None)
        or _configured_folder(folders or [cwd])
        or (ancestor if shared == shared.parent else shared)
    )


def pytest_configuration(folder: Path) -> Mapping[str, Any] | None:
    """The settings that pytest would take from this folder, if it would take any."""
    for name in _CONFIGURATION_FILES:
        path = folder / name
        if not os.path.isfile(path):
            continue
        found: Mapping[str, Any] | None
        if name == "pyproject.toml":
            table = tool_table(read_toml(path, str(path)), "pytest") or {}
            found = {key: table[key] for key in table if key != "ini_options"} or table.get("ini_options")
        elif name.endswith(".toml"):
            found = read_toml(path, str(path)).get("pytest")
        else:
            found = ini_section(path, "tool:pytest" if name == "setup.cfg" else "pytest")
        if found is not None or name in _DEDICATED:
            return found if isinstance(found, Mapping) else {}
    return None


def tool_table(pyproject: Mapping[str, Any], name: str) -> Mapping[str, Any] | None:
    tools = pyproject.get("tool", {})
    table = tools.get(name) if isinstance(tools, dict) else None
    if table is None or isinstance(table, dict):
        return table
    raise UsageError(f"pyproject.toml: tool.{name} must be a table. Head it with [tool.{name}].")


def ini_section(path: Path, name: str) -> dict[str, str] | None:
    try:
        sections = iniconfig.IniConfig(path, data=read_text(path, str(path))).sections
    except iniconfig.ParseError as error:
        raise UsageError(f"{error}. Correct that line.") from None
    return dict(sections[name]) if name in sections else None


def _parse(pytest_args: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--rootdir")
    parser.add_argument("-c", "--config-file", dest="config_file")
    parser.add_argument(*_OPTIONS_WITH_VALUES)
    try:
        options, rest = parser.parse_known_args([*shlex.split(os.getenv("PYTEST_ADDOPTS", "")), *pytest_args])
    except (argparse.ArgumentError, ValueError) as error:
        raise UsageError(f"Bad arguments for pytest (or in PYTEST_ADDOPTS): {error}.") from None
    return options, [argument for argument in rest if not argument.startswith("-")]


def _absolute(cwd: Path, path: str) -> Path:
    return Path(os.path.abspath(cwd / path))


def _upwards(folders: Iterable[Path]) -> list[Path]:
    return [base for folder in folders for base in (folder, *folder.parents)]


def _configured_folder(folders: Iterable[Path]) -> Path | None:
    bases = _upwards(folders)
    return next((base for base in bases if pytest_configuration(base) is not None), None) or next(
        (base for base in bases if (base / "pyproject.toml").is_file()), None
    )
