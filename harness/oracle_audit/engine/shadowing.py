"""Notices when the tests run some other copy of the code that is being mutated."""

from collections.abc import Collection
from pathlib import Path

from oracle_audit.engine.profile import Profile
from oracle_audit.errors import UsageError


def check_not_shadowed(paths: Collection[str], profile: Profile, home: Path) -> None:
    """A file that was never loaded is shadowed if a module of its package was loaded from elsewhere."""
    records = (profile.collection, *profile.records)
    foreign = {
        *profile.libraries.values(),
        *(file for record in records for file in record.noted("load-foreign") if file[0] != "~"),
    }
    loaded = profile.files | {file for record in records for file in record.noted("load-in-child")}
    for path in sorted(set(paths) - loaded):
        suffix = "/" + _import_path(home, path)
        for file in foreign:
            is_top_level = (
                file.endswith(suffix) and not Path(file.removesuffix(suffix), "__init__.py").exists()
            )
            if is_top_level and (suffix.count("/") > 1 or loaded.isdisjoint(paths)):
                raise UsageError(
                    f"The tests never load {home / path}: they import {file} instead, so no mutant could "
                    "be felt. Install the project in editable mode (`pip install -e .`), and run again."
                )
    for file in foreign:
        if Path(file).is_relative_to(home) and (path := Path(file).relative_to(home).as_posix()) in paths:
            raise UsageError(
                f"The tests load {file} by its absolute path, so they would never run the mutated copy of "
                f"{path}. Build that path from `__file__`, and run again."
            )


def _import_path(home: Path, path: str) -> str:
    top = (home / path).parent
    while (top / "__init__.py").exists() and top != home:
        top = top.parent
    return (home / path).relative_to(top).as_posix()
