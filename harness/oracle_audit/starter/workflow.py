"""The GitHub Actions workflow. This repository's own is made from the same template."""

import json
import re
from pathlib import Path

import jinja2

from oracle_audit.errors import UsageError
from oracle_audit.starter import installation

# GitHub reads these in a path as a pattern or an expression, and has no escape that every field takes.
_UNUSABLE = re.compile(r"[*?\[\]!#$\\]|^[\s~]|\s/")


def path_for(folder: str) -> str:
    """From the repository's root. `folder` is the project's there: empty, or with a final slash."""
    return f".github/workflows/{_name(folder)}.yml"


def _name(folder: str) -> str:
    return "-".join(["mutation", *re.findall(r"\w+", folder)])


def text(root: Path, folder: str, source: str | None, python: str) -> str:
    """With no `source`, a variable of the repository says where to install this tool from."""
    if _UNUSABLE.search(folder) or not folder.isprintable():
        raise UsageError(f"GitHub would read the folder {folder!r} as a pattern. Give it a plainer name.")
    if source and ("${{" in source or not source.isprintable()):
        raise UsageError(f"A workflow cannot hold {source!r} as plain text. Give another --source.")
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("workflow.yml.j2").read_text(encoding="utf-8"),
        # GitHub's own expressions use braces.
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return template.render(
        quoted=lambda value: json.dumps(value, ensure_ascii=False),
        name=_name(folder),
        folder=folder,
        python=python,
        variable=None if source else installation.SOURCE_VARIABLE,
        install=list(installation.commands(root, source)),
    )
