"""Code with `$name` holes, matched against a LibCST tree whatever its layout."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import libcst as cst

from oracle_audit.mutation.source import LINE_END, Source, SourceError
from oracle_audit.mutation.tree import Node, Tree, check_depth

# `$name` is made an identifier so that the code parses. In a string it is turned back.
_MARK = "__audit_hole__"
_ANYTHING = "_"

_PUNCTUATION = (
    *(cst.BaseParenthesizableWhitespace, cst.TrailingWhitespace, cst.EmptyLine, cst.MaybeSentinel),
    *(cst.Comma, cst.Semicolon, cst.Colon, cst.LeftParen, cst.RightParen),
    *(cst.LeftSquareBracket, cst.RightSquareBracket, cst.LeftCurlyBrace, cst.RightCurlyBrace),
)
_STRINGS = (cst.SimpleString, cst.ConcatenatedString, cst.FormattedString)
# Where a name is only a label. An attribute's name and a keyword are checked apart.
_NAMING = (
    *(cst.FunctionDef, cst.ClassDef, cst.Param, cst.NameItem, cst.MatchAs, cst.MatchStar),
    *(cst.ImportAlias, cst.ImportFrom, cst.LazyImportFrom),
)

Bindings = dict[str, cst.CSTNode]


@dataclass(frozen=True)
class Match:
    nodes: tuple[Node, ...]
    """One expression, or consecutive statements."""
    bindings: Bindings


class Snippet:
    """The `find` or the `replace` of an edit. Raises SyntaxError if it is not Python."""

    def __init__(self, written: str) -> None:
        self.written = textwrap.dedent(LINE_END.sub("\n", written)).strip()
        text = re.sub(r"\$(?=[^\W\d])", _MARK, self.written)
        try:
            syntax = ast.parse(text)
        except SyntaxError as error:
            # An expression may be given as it stands between brackets: over several lines, or `x := 1`.
            try:
                syntax = ast.parse(text := f"({text}\n)")
            except SyntaxError:
                raise error from None
        check_depth(syntax)
        try:
            self.tree = Tree(Source("", text, "utf-8"), cst.parse_module(text))
        except cst.ParserSyntaxError, SourceError:
            raise SyntaxError("LibCST cannot parse it") from None
        self.statements = statements_of(self.tree.module)
        lone = self.statements[0] if len(self.statements) == 1 else None
        self.expression = lone.value if isinstance(lone, cst.Expr) else None
        self.holes = [(node, name) for node in self.tree.nodes if (name := _hole(node.value))]

    @property
    def bound_names(self) -> set[str]:
        return {name for _, name in self.holes} - {_ANYTHING}

    def candidates(self, nodes: Sequence[Node], tree: Tree) -> Iterator[tuple[Node, ...]]:
        """The expressions, or the runs of as many statements, among these nodes."""
        if self.expression:
            yield from ((node,) for node in nodes if _is_expression(node))
            return
        for node in nodes:
            if isinstance(node.value, cst.Module | cst.BaseSuite):
                block = [tree[statement] for statement in statements_of(node.value)]
                for index in range(len(block) - len(self.statements) + 1):
                    yield tuple(block[index : index + len(self.statements)])

    def matches(self, nodes: Sequence[Node], tree: Tree) -> list[Match]:
        wanted = [self.expression] if self.expression else self.statements
        found = []
        for candidate in self.candidates(nodes, tree):
            bindings: Bindings = {}
            if _fit(wanted, [node.value for node in candidate], bindings):
                found.append(Match(candidate, bindings))
        return sorted(found, key=lambda match: match.nodes[0].first)


def unmarked(text: str) -> str:
    return text.replace(_MARK, "$")


def statements_of(block: cst.Module | cst.BaseSuite) -> list[cst.CSTNode]:
    """A block's statements, whether they share lines or not."""
    return [
        statement
        for line in block.body
        for statement in (line.body if isinstance(line, cst.SimpleStatementLine) else [line])
    ]


def _hole(value: object) -> str | None:
    if isinstance(value, cst.Name) and value.value.startswith(_MARK):
        return value.value.removeprefix(_MARK)
    return None


def _is_expression(node: Node) -> bool:
    value, parent = node.value, node.parent.value if node.parent else None
    if not isinstance(value, cst.BaseExpression) or isinstance(value, cst.StarredElement):
        return False
    if isinstance(parent, cst.Attribute):
        return value is not parent.attr
    if isinstance(parent, cst.Arg):
        return value is not parent.keyword
    if isinstance(parent, cst.Param):
        return value is parent.default
    return not isinstance(parent, (*_NAMING, cst.ConcatenatedString))


def _fit(wanted: Sequence[object], found: Sequence[object], bindings: Bindings) -> bool:
    if len(wanted) != len(found):
        return False
    for want, have in zip(wanted, found, strict=True):
        if name := _hole(want):
            if not isinstance(have, cst.BaseExpression) or isinstance(have, cst.StarredElement):
                return False
            if name != _ANYTHING and not _fit([bindings.setdefault(name, have)], [have], {}):
                return False
        elif isinstance(want, cst.CSTNode) and isinstance(have, cst.CSTNode):
            if want is not have and not (
                _kind(want) is _kind(have) and _fit(_parts(want), _parts(have), bindings)
            ):
                return False
        elif want != have:
            return False
    return True


def _kind(value: cst.CSTNode) -> type:
    return next((base for base in (cst.BaseString, cst.BaseSuite) if isinstance(value, base)), type(value))


def _parts(value: cst.CSTNode) -> Sequence[object]:
    """What a node means: its children and plain values, without layout."""
    if isinstance(value, cst.BaseSuite):
        return statements_of(value)
    if isinstance(value, _STRINGS):
        return _string_parts(value)
    if isinstance(value, cst.Integer | cst.Float | cst.Imaginary):
        return [value.evaluated_value]
    parts: list[object] = []
    for field in fields(value):
        content = getattr(value, field.name)
        items = content if isinstance(content, list | tuple) else [content]
        kept = [item for item in items if item is not None and not isinstance(item, _PUNCTUATION)]
        if kept and field.name != "indent":
            parts += [field.name, *kept]
    if isinstance(value, cst.Subscript) and len(value.slice) == 1:
        # `a[1,]` is not `a[1]`.
        parts.append(isinstance(value.slice[0].comma, cst.Comma))
    return parts


def _string_parts(string: cst.CSTNode) -> list[object]:
    """Its text, however it is quoted, escaped or split up, and the fields of an f-string."""
    parts: list[object] = []
    for piece in _string_pieces(string):
        if parts and isinstance(piece, str | bytes) and type(parts[-1]) is type(piece):
            parts[-1] += piece  # type: ignore[operator]
        else:
            parts.append(piece)
    return parts


def _string_pieces(string: cst.CSTNode) -> Iterator[object]:
    if isinstance(string, cst.ConcatenatedString):
        yield from _string_pieces(string.left)
        yield from _string_pieces(string.right)
    elif isinstance(string, cst.SimpleString):
        yield ast.literal_eval(unmarked(string.value))
    elif isinstance(string, cst.FormattedString):
        for part in string.parts:
            if isinstance(part, cst.FormattedStringText):
                # The full stop keeps a last quote or backslash from meeting the closing quote.
                text = ast.parse(f"{string.start}{unmarked(part.value)}.{string.end}", mode="eval").body
                yield "".join(piece.value for piece in text.values)[:-1]  # type: ignore[attr-defined]
            else:
                yield part
