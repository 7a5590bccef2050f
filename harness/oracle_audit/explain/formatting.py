"""Lays a generated test out in the common style: double quotes, and long lines broken at brackets."""

import ast
import io
import itertools
import re
import tokenize
from collections.abc import Iterator

from oracle_audit.explain.program import DEFINITIONS

WIDTH = 88
_F_STRING = re.compile(r"""(?<![\w'"])f['"]""")
_IMPORTS = ast.Import | ast.ImportFrom
_EXPECTED_TEXT = re.compile(
    r"""(?P<head> *assert (?:[^"']|\["[^"\\]*"\])*? == )"""
    r"""(?P<quote>["'])(?P<text>(?:\\.|(?!(?P=quote))[^\\]){20,})(?P=quote)"""
)
_OPENING, _CLOSING = "([{", ")]}"


def formatted(source: str) -> str:
    text = "".join(f"{piece}\n" for line in _spaced(source) for piece in _broken(_requoted(line)))
    # Layout must never change the meaning, as it could inside a string of several lines.
    try:
        return text if ast.dump(ast.parse(text)) == ast.dump(ast.parse(source)) else source
    except SyntaxError:
        return source


def _spaced(source: str) -> Iterator[str]:
    """A blank line around each inner definition and after inner imports, and nowhere else."""
    gaps = set()
    for block in (getattr(node, "body", None) for node in ast.walk(ast.parse(source))):
        for above, below in itertools.pairwise(block if isinstance(block, list) else ()):
            ends_imports = isinstance(above, _IMPORTS) and not isinstance(below, _IMPORTS)
            if ends_imports or isinstance(above, DEFINITIONS) or isinstance(below, DEFINITIONS):
                gaps.add(above.end_lineno)
    for number, line in enumerate(source.split("\n"), 1):
        if line.strip():
            yield from (line, "") if number in gaps else (line,)


def _tokens(line: str) -> list[tokenize.TokenInfo]:
    try:
        return list(tokenize.generate_tokens(io.StringIO(line).readline))
    except tokenize.TokenError, SyntaxError:
        return []


def _requoted(line: str) -> str:
    if _F_STRING.search(line):
        return line
    for token in _tokens(line):
        if token.type == tokenize.STRING and token.string.endswith("'") and '"' not in token.string:
            prefix, _, rest = token.string.partition("'")
            line = f'{line[: token.start[1]]}{prefix}"{rest[:-1]}"{line[token.end[1] :]}'
    return line


def _broken(line: str) -> Iterator[str]:
    indent = line[: len(line) - len(line.lstrip())]
    if len(line) > WIDTH and (match := _EXPECTED_TEXT.fullmatch(line)) and len(match["head"]) < WIDTH - 2:
        yield f"{match['head']}("
        # After a space, so that no escape is cut in two.
        quote, piece = match["quote"], ""
        for word in re.findall(r".+?(?: +|$)", match["text"]):
            if piece and len(indent + piece + word) + 6 > WIDTH:
                yield f"{indent}    {quote}{piece}{quote}"
                piece = ""
            piece += word
        yield f"{indent}    {quote}{piece}{quote}"
        yield f"{indent})"
        return
    brackets = _outer_brackets(line) if len(line) > WIDTH else []
    if not brackets:
        yield line
        return
    start, end, commas = max(brackets, key=lambda bracket: bracket[1] - bracket[0])
    if end - start < 20:
        yield line
        return
    inner = f"{indent}    {line[start + 1 : end]}"
    yield line[: start + 1]
    if len(inner) <= WIDTH or not commas:
        yield from _broken(inner)
    else:
        for left, right in zip([start, *commas], [*commas, end], strict=True):
            if item := line[left + 1 : right].strip():
                yield from _broken(f"{indent}    {item},")
    yield indent + line[end:]


def _outer_brackets(line: str) -> list[tuple[int, int, list[int]]]:
    """Where each opens and closes, and its commas."""
    found: list[tuple[int, int, list[int]]] = []
    depth = start = 0
    commas: list[int] = []
    in_lambda = False
    for token in _tokens(line):
        column = token.start[1]
        if token.string == "lambda" or (in_lambda and token.string == ":"):
            in_lambda = token.string == "lambda"
        if token.type != tokenize.OP:
            continue
        if token.string in _OPENING:
            depth += 1
            if depth == 1:
                start, commas = column, []
        elif token.string in _CLOSING:
            depth -= 1
            if depth == 0:
                found.append((start, column, commas))
        elif token.string == "," and depth == 1 and not in_lambda:
            commas.append(column)
    return found
