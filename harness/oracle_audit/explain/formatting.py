"""Lays a generated test out in the common style: double quotes, and long lines broken at brackets."""

import ast
import io
import tokenize
from collections.abc import Iterator

WIDTH = 88
_OPENING, _CLOSING = "([{", ")]}"


def formatted(source: str) -> str:
    text = "".join(
        f"{piece}\n" for line in source.rstrip("\n").split("\n") for piece in _broken(_requoted(line))
    )
    # Layout must never change the meaning, as it could inside a string of several lines.
    try:
        return text if ast.dump(ast.parse(text)) == ast.dump(ast.parse(source)) else source
    except SyntaxError:
        return source


def _tokens(line: str) -> list[tokenize.TokenInfo]:
    try:
        return list(tokenize.generate_tokens(io.StringIO(line).readline))
    except (tokenize.TokenError, SyntaxError):
        return []


def _requoted(line: str) -> str:
    if "f'" in line or 'f"' in line:
        return line
    for token in _tokens(line):
        if token.type == tokenize.STRING and token.string.endswith("'") and '"' not in token.string:
            prefix, _, rest = token.string.partition("'")
            line = f'{line[: token.start[1]]}{prefix}"{rest[:-1]}"{line[token.end[1] :]}'
    return line


def _broken(line: str) -> Iterator[str]:
    indent = line[: len(line) - len(line.lstrip())]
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
