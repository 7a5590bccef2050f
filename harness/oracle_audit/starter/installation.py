"""The commands that install a project, its tests' dependencies and this tool on a CI machine."""

import importlib.metadata
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from oracle_audit.errors import UsageError
from oracle_audit.tables import read_toml

SOURCE_VARIABLE = "ORACLE_AUDIT_SOURCE"
THE_PROJECT = "."

_PIP = "python -m pip install"
_FOR_TESTS = re.compile(r"tests?|testing|dev|development", re.IGNORECASE)
_REQUIREMENTS = re.compile(
    rf"requirements([-_./]({_FOR_TESTS.pattern}|base))?\.txt|({_FOR_TESTS.pattern})[-_/]requirements\.txt",
    re.IGNORECASE,
)
_REMOTE = re.compile(r"(git\+)?https://(?P<login>[^/]*@)?[\w.:-]+/.+")


def checked_source(source: str, root: Path, repository: Path) -> str:
    """What the user gave as --source, as pip needs it at the project's root."""
    if remote := _REMOTE.fullmatch(source):
        if remote["login"]:
            raise UsageError("--source holds a login, which would be committed. Give the URL without it.")
        return source
    if source and (local := _within(Path(source), root, repository)):
        return local
    raise UsageError(
        f"--source {source} is neither an https or git+https URL, nor a wheel or a checkout in {repository}. "
        "Give one of those: oracle-audit is not on PyPI, so a name would fetch someone else's package."
    )


def own_source(root: Path, repository: Path) -> str | None:
    """Where this installation came from, if a CI machine can get it there too."""
    origin = json.loads(importlib.metadata.distribution("oracle-audit").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    vcs = origin.get("vcs_info")
    if url.scheme == "file" and not vcs:
        return _within(Path(unquote(url.path)), root, repository)
    if url.scheme != "https" or "@" in url.netloc:
        return None
    folder = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return (f"{vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}" if vcs else url.geturl()) + folder


def _within(path: Path, root: Path, repository: Path) -> str | None:
    path = Path(os.path.realpath(path))
    installable = os.path.isfile(path if path.suffix == ".whl" else path / "pyproject.toml")
    if not (installable and path.is_relative_to(repository.resolve())):
        return None
    # With a leading ./, pip cannot take it for a name.
    return THE_PROJECT if path == root.resolve() else f"./{os.path.relpath(path, root.resolve())}"


def commands(root: Path, source: str | None) -> Iterator[str]:
    yield from _project(root)
    if source is None:
        advice = f"Set the repository variable {SOURCE_VARIABLE} to a git or wheel URL of oracle-audit"
        yield f'{_PIP} "${{{SOURCE_VARIABLE}:?{advice}}}"'
    elif source != THE_PROJECT:
        yield f"{_PIP} {shlex.quote(source)}"


def _project(root: Path) -> Iterator[str]:
    path = root / "pyproject.toml"
    pyproject = read_toml(path, path.name) if path.is_file() else {}
    extras = _for_tests(_keys(pyproject, "project", "optional-dependencies"))
    groups = [f"--group {name}" for name in _for_tests(_keys(pyproject, "dependency-groups"))]
    if (root / "uv.lock").is_file():
        locked = '"$RUNNER_TEMP/locked.txt"'
        chosen = [*(f"--extra {name}" for name in extras), *groups]
        yield f"{_PIP} uv"
        yield " ".join(["uv export --frozen --no-hashes --quiet", *chosen, f"--output-file {locked}"])
        yield f"{_PIP} --requirement {locked}"
        return
    files = (
        file.relative_to(root).as_posix() for pattern in ("*.txt", "*/*.txt") for file in root.glob(pattern)
    )
    wanted = [f"--requirement {name}" for name in sorted(filter(_REQUIREMENTS.fullmatch, files))]
    if "project" in pyproject or "build-system" in pyproject or (root / "setup.py").is_file():
        wanted.append("--editable " + shlex.quote(f".[{','.join(extras)}]" if extras else "."))
    if groups:
        yield f"{_PIP} 'pip>=25.1'"
    if wanted or groups:
        yield " ".join([_PIP, *wanted, *groups])


def _keys(table: object, *path: str) -> list[str]:
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return list(table) if isinstance(table, dict) else []


def _for_tests(names: Iterable[str]) -> list[str]:
    """Those for development only if there are none for the tests alone."""
    fitting = sorted(filter(_FOR_TESTS.fullmatch, names))
    return [name for name in fitting if name.lower().startswith("test")] or fitting
