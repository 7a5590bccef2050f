"""Divides a file into units, so that reach and dependencies survive edits elsewhere in it.

A unit is an outermost function, or the rest of the file. Its key is a hash of its text, and lines are
counted within it.
"""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import blake2b
from itertools import accumulate
from pathlib import Path
from threading import RLock

from oracle_audit.errors import AuditError
from oracle_audit.mutation.source import Sources

Reach = dict[str, int]
"""For each unit's key, a bit for each of its lines."""

Function = ast.FunctionDef | ast.AsyncFunctionDef
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
COMPILER_LOCK = RLock()
"""Warning filters are global, and compiling may warn."""


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(errors="backslashreplace"), digest_size=10).hexdigest()


@dataclass(frozen=True, slots=True)
class Unit:
    key: str
    name: str
    first: int
    """The line of its first decorator."""
    opening: int
    """The line of its `def`."""
    body: int
    """Its first line that runs when it is called."""
    last: int
    may_yield: bool
    """To call a generator runs none of its lines, so this is as good as part of its header."""
    enclosing: tuple[tuple[int, str], ...]
    """For each block around it, a line number and a header that opens a block of the same meaning."""


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.lines: list[str] = LINE.findall(text)
        self.units: list[Unit] = []
        self.imported: set[str] = set()
        """Each word of each import statement outside functions."""
        self.effects: set[int] = set()
        """The lines of statements outside functions that are there to change something elsewhere."""
        self._by_name: dict[str, list[Unit]] = {}
        self._classes: list[tuple[range, str]] = []
        self._statement_lines: set[int] = set()
        self._declarations: set[int] = set()
        self._scan(self.parse().body, "", ())
        self.by_key = {unit.key: unit for unit in self.units}
        self._firsts = [unit.first for unit in self.units]
        bodies = {line for unit in self.units for line in range(unit.body, unit.last + 1)}
        self._rest = [
            line for line in range(1, len(self.lines) + 1) if line not in bodies and self._is_code(line)
        ]
        self._rest_index = {line: index for index, line in enumerate(self._rest)}
        self.rest_key = digest(path, self._text_of(self._rest), _generators(self.units))
        self._reaches: dict[int, Reach] = {}

    def parse(self) -> ast.Module:
        with COMPILER_LOCK, warnings.catch_warnings(action="ignore"):
            return ast.parse(self.text)

    def _scan(
        self, statements: Iterable[ast.AST], prefix: str, enclosing: tuple[tuple[int, str], ...]
    ) -> None:
        for node in statements:
            span = _span(node)
            if isinstance(node, Function):
                self._add_unit(node, prefix + node.name, enclosing)
            elif inner := list(_inner_statements(node)):
                is_class = isinstance(node, ast.ClassDef)
                name = node.name if isinstance(node, ast.ClassDef) else ""
                indent = re.match(r"[ \t\f]*", self.lines[span[0] - 1])
                header = f"{indent[0] if indent else ''}{f'class {name}' if is_class else 'if 1'}:"
                if is_class:
                    self._classes.append((span, name))
                if "Test" in name:
                    self._declarations.update(range(span[0], _span(inner[0])[0]))
                # These sit at the depth of their `if` or `try`.
                is_clause = self.lines[span[0] - 1].lstrip().startswith(("elif", "except"))
                around = enclosing if is_clause else (*enclosing, (span[0], header))
                self._scan(inner, f"{prefix}{name}." if is_class else prefix, around)
            else:
                self._statement_lines.update(span)
                if _reaches_out(node):
                    self.effects.update(span)
                elif isinstance(node, ast.Import | ast.ImportFrom):
                    self._declarations.update(span)
                    self.imported.update(re.findall(r"\w+", self._text_of(span)))

    def _add_unit(self, node: Function, name: str, enclosing: tuple[tuple[int, str], ...]) -> None:
        span = _span(node)
        has_docstring = len(node.body) > 1 and ast.get_docstring(node, clean=False) is not None
        if has_docstring:
            self._statement_lines.update(_span(node.body[0]))
        namesakes = self._by_name.setdefault(name, [])
        text, body = self._text_of(span), _span(node.body[has_docstring])[0]
        key = digest(self.path, name, len(namesakes), text)
        namesakes.append(Unit(key, name, span[0], node.lineno, body, span[-1], "yield" in text, enclosing))
        self.units.append(namesakes[-1])

    def _is_code(self, line: int) -> bool:
        return line in self._statement_lines or self.lines[line - 1].strip()[:1] not in ("", "#")

    def _text_of(self, lines: Iterable[int]) -> str:
        return "".join(self.lines[line - 1].rstrip("\r\n") + "\n" for line in lines)

    @cached_property
    def starts(self) -> list[int]:
        """The offset of each line, and of the end."""
        return [0, *accumulate(map(len, self.lines))]

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.lines))

    def unit_at(self, line: int) -> Unit | None:
        """The function whose header or body holds this line."""
        index = bisect_right(self._firsts, line) - 1
        return self.units[index] if index >= 0 and line <= self.units[index].last else None

    def classes_around(self, line: int) -> list[str]:
        """The innermost first."""
        return [name for span, name in reversed(self._classes) if line in span]

    def units_named(self, qualified_name: str) -> list[Unit]:
        """The units in which code of this name lives. Overloads and property setters share one."""
        return self._by_name.get(qualified_name.partition(".<locals>")[0], [])

    def reach(self, lines: Iterable[int]) -> Reach:
        reach: Reach = {}
        for line in lines:
            unit = self.unit_at(line)
            if unit is not None and line >= unit.body:
                reach[unit.key] = reach.get(unit.key, 0) | 1 << (line - unit.first)
            elif line in self._rest_index:
                reach[self.rest_key] = reach.get(self.rest_key, 0) | 1 << self._rest_index[line]
        return reach

    def reach_of_mask(self, mask: int) -> Reach:
        if mask not in self._reaches:
            self._reaches[mask] = self.reach(bits(mask))
        return self._reaches[mask]

    def lines_of(self, key: str, mask: int) -> list[int]:
        if key == self.rest_key:
            return [self._rest[index] for index in bits(mask) if index < len(self._rest)]
        return [self.by_key[key].first + offset for offset in bits(mask)]

    def frame(self, tests: Container[str], with_declarations: bool) -> str:
        """A test file without these units; and without its imports and test classes' headers, if asked."""
        left_out = {line for unit in self.units if unit.key in tests for line in range(unit.first, unit.body)}
        if not with_declarations:
            left_out |= self._declarations
        kept = self._text_of(line for line in self._rest if line not in left_out)
        return kept + _generators(unit for unit in self.units if unit.key not in tests)

    def literals(self) -> set[str]:
        return {repr(node.value) for node in ast.walk(self.parse()) if isinstance(node, ast.Constant)}

    @cached_property
    def statements(self) -> list[range]:
        """The lines of each simple statement and of each compound statement's header, in order."""
        spans = []
        pending: list[ast.AST] = list(self.parse().body)
        while pending:
            node = pending.pop()
            span, inner = _span(node), list(_inner_statements(node))
            spans.append(range(span[0], self._end_of_header(inner[0])) if inner else span)
            pending += inner
        return sorted(spans, key=lambda span: span[0])

    def _end_of_header(self, first_inside: ast.AST) -> int:
        """The line after it. A block may begin on its header's last line."""
        line = _span(first_inside)[0]
        if not isinstance(first_inside, ast.stmt) or getattr(first_inside, "decorator_list", None):
            return line
        return line + bool(self.lines[line - 1].encode()[: first_inside.col_offset].strip())

    def statements_matching(self, pattern: re.Pattern[str]) -> set[int]:
        """Their lines. A comment on a line of its own does not count."""
        lines = {self.line_at(match.start()) for match in pattern.finditer(self.text)}
        return set().union(*(self.statement_lines(line, line) for line in lines if self._may_be_code(line)))

    def _may_be_code(self, line: int) -> bool:
        """Inside an f-string, code can follow a `#`."""
        return not self.lines[line - 1].lstrip().startswith("#") or "{" in self.lines[line - 1]

    def statement_lines(self, first: int, last: int) -> set[int]:
        """Widened to whole statements: Python reports no line for a part that it folded into a constant."""
        lines = set(range(first, last + 1))
        index = bisect_right(self.statements, last, key=lambda span: span[0]) - 1
        while index >= 0 and self.statements[index][-1] >= first:
            lines.update(self.statements[index])
            index -= 1
        return lines


def overlap(wanted: Reach, ran: Reach) -> bool:
    return any(mask & ran.get(key, 0) for key, mask in wanted.items())


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _generators(units: Iterable[Unit]) -> str:
    return " ".join(unit.name for unit in units if unit.may_yield)


def _reaches_out(statement: ast.AST) -> bool:
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return is_call or any(isinstance(target, ast.Attribute | ast.Subscript) for target in targets)


def _inner_statements(node: ast.AST) -> Iterator[ast.AST]:
    for block in BLOCKS:
        yield from getattr(node, block, ())


def _span(node: ast.AST) -> range:
    if isinstance(node, ast.match_case):
        return range(node.pattern.lineno, _span(node.body[-1]).stop)
    assert isinstance(node, ast.stmt | ast.ExceptHandler)
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


class Outlines:
    def __init__(self, root: Path) -> None:
        self._root, self._sources = root, Sources(root)
        self._outlines: dict[str, Outline | None] = {}

    def get(self, path: str) -> Outline | None:
        """None for a file that is gone or is not Python, such as a template that compiles to it."""
        if path not in self._outlines:
            try:
                self._outlines[path] = Outline(path, self._sources[path].text)
            except AuditError, OSError, SyntaxError, ValueError, RecursionError:
                self._outlines[path] = None
        return self._outlines[path]

    def reach_of(self, lines: Mapping[str, int]) -> dict[str, Reach]:
        """From a bit for each line, by file. Files with no outline are left out."""
        outlines = filter(None, map(self.get, lines))
        return {outline.path: outline.reach_of_mask(lines[outline.path]) for outline in outlines}

    def any_text(self, path: str) -> str:
        file = self._root / path
        return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""

    def __getitem__(self, path: str) -> Outline:
        outline = self.get(path)
        if outline is None:
            raise AuditError(f"{path} changed as the run began, and no longer parses. Run again.")
        return outline


outlines_of = cache(Outlines)
