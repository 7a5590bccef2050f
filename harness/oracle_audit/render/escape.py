"""Users' text in Markdown, where it must stay text."""

import re

from oracle_audit.render.text import printable

# An underscore inside a word starts no emphasis, so snake_case stays readable in the raw file.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|#(?= |#|$)")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=#]))")
_CODE_SPAN = re.compile(r"`([^`]+)`")


def _one_line(value: str) -> str:
    return printable(re.sub(r"\s*[\r\n]\s*", " ", value))


def _inline(value: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", value)


def _no_block(line: str) -> str:
    return _BLOCK_START.sub(r"\1\\", line)


def text(value: str) -> str:
    """One line of plain text, fit for a paragraph, a heading, a list item or a table cell."""
    return _no_block(_inline(_one_line(value).strip()))


def prose(value: str, in_cell: bool = False) -> str:
    """Like `text`, but what stands between backticks is code."""
    as_code = cell_code if in_cell else code
    parts = _CODE_SPAN.split(_one_line(value).strip().replace("``", "`"))
    return _no_block("".join(as_code(part) if odd % 2 else _inline(part) for odd, part in enumerate(parts)))


def _fence(value: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", value))])


def code(value: str) -> str:
    """An inline code span, outside a table."""
    line = _one_line(value)
    if not line.strip():
        return ""
    fence = _fence(line, 1)
    padding = " " if "`" in line or line != line.strip() else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def cell_code(value: str) -> str:
    """An inline code span in a table cell, where a bare bar would end the cell."""
    return code(value).replace("|", r"\|")


def fenced(value: str, language: str = "") -> str:
    """A code block, without a final newline."""
    body = printable(value.replace("\r\n", "\n")).removesuffix("\n")
    fence = _fence(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"
