"""A LibCST tree with each node's place in the source text.

LibCST's metadata wrapper copies the tree and gives lines and columns of its own rendering, which is not
always the file. Here one pass of its code generator, a private API, is laid over the text itself.
"""

import ast
import gc
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType

import libcst as cst
from libcst._nodes.internal import CodegenState

from oracle_audit.mutation.source import LINE_END, Source, SourceError

MAX_DEPTH = 400

_LAYOUT = " \t\f\r\n\\"
_REST_OF_LINE = re.compile(r"[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n|\Z)")
_NO_NODE = (cst.SimpleWhitespace, cst.Newline)


@dataclass(slots=True, eq=False)
class Node:
    value: cst.CSTNode
    parent: Node | None
    first: int
    stop: int
    """Its tokens are `Tree.tokens[first:stop]`: brackets included, comments and a closing semicolon not."""

    def lineage(self) -> Iterator[Node]:
        """The node, then its ancestors."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    @property
    def scope(self) -> str:
        values = (node.value for node in self.lineage())
        names = [value.name.value for value in values if type(value) in (cst.FunctionDef, cst.ClassDef)]  # type: ignore[attr-defined]
        return ".".join(reversed(names))


@dataclass(frozen=True, slots=True)
class Comment:
    text: str
    start: int
    holder: Node
    """The whitespace that it is part of."""
    next_token: int


class Tree:
    def __init__(self, source: Source, module: cst.Module) -> None:
        self.source = source
        self.module = module
        locator = _Locator(source, module)
        module._codegen(locator)
        self.nodes = locator.nodes
        """In source order, parents first."""
        self.tokens = locator.tokens
        self.starts = locator.starts
        self.comments = locator.comments
        self._by_identity = {id(node.value): node for node in self.nodes}

    def __getitem__(self, value: cst.CSTNode) -> Node:
        return self._by_identity[id(value)]

    def token_span(self, first: int, stop: int) -> tuple[int, int]:
        return self.starts[first], self.starts[stop - 1] + len(self.tokens[stop - 1])

    def span(self, node: Node) -> tuple[int, int]:
        return self.token_span(node.first, node.stop)

    def text(self, node: Node) -> str:
        start, end = self.span(node)
        return self.source.text[start:end]

    def lines(self, node: Node) -> range:
        start, end = self.span(node)
        return range(self.source.line(start), self.source.line(end - 1) + 1)

    def before_on_line(self, offset: int) -> str:
        return self.source.text[self.source.line_starts[self.source.line(offset) - 1] : offset]

    def whole_lines(self, start: int, end: int) -> tuple[int, int] | None:
        """The span of the lines that hold this code, if they hold no other."""
        rest = _REST_OF_LINE.match(self.source.text, end)
        if not rest or (before := self.before_on_line(start)).strip():
            return None
        return start - len(before), rest.end()

    def render(self, value: cst.CSTNode, in_place_of: Node) -> tuple[str, list[str]]:
        """The code of a new node, and its tokens."""
        blocks = (node.value for node in in_place_of.lineage())
        indents = [
            self.module.default_indent if block.indent is None else block.indent
            for block in blocks
            if isinstance(block, cst.IndentedBlock | cst.Match)
        ]
        state = CodegenState(self.module.default_indent, self.module.default_newline, None, indents[::-1])
        value._codegen(state)
        tokens = [token for token in state.tokens if token.strip(_LAYOUT) and token[0] != "#"]
        return "".join(state.tokens).strip(_LAYOUT), tokens


class _Locator(CodegenState):
    def __init__(self, source: Source, module: cst.Module) -> None:
        super().__init__(module.default_indent, module.default_newline)
        self.source = source
        self.nodes: list[Node] = []
        self.starts: list[int] = []
        self.comments: list[Comment] = []
        self._open: Node | None = None
        self._offset = 0

    def before_codegen(self, node: cst.CSTNode) -> None:
        if type(node) not in _NO_NODE:
            self._open = Node(node, self._open, len(self.tokens), 0)
            self.nodes.append(self._open)

    def after_codegen(self, node: cst.CSTNode) -> None:
        if self._open and self._open.value is node:
            count = len(self.tokens)
            self._open.stop = count - (count > self._open.first + 1 and self.tokens[-1] == ";")
            self._open = self._open.parent

    def add_token(self, value: str) -> None:
        if not value.strip(_LAYOUT):
            return
        text = self.source.text
        start = text.find(value, self._offset)
        if start < 0 or (start > self._offset and text[self._offset : start].strip(_LAYOUT)):
            start = self._past_lost_comments(value)
        self._offset = start + len(value)
        if self._open and self._open.parent and type(self._open.value) is cst.Comment:
            self.comments.append(Comment(value, start, self._open.parent, len(self.tokens)))
        else:
            self.tokens.append(value)
            self.starts.append(start)

    def _past_lost_comments(self, token: str) -> int:
        """LibCST drops the comments in a few odd places."""
        match = re.compile(rf"(?:[\s\\]|#[^\r\n]*+)*?(?={re.escape(token)})").match(
            self.source.text, self._offset
        )
        if not match:
            raise _unsupported(self.source, self.source.line(self._offset))
        return match.end()

    def add_indent_tokens(self) -> None:
        pass

    def pop_trailing_newline(self) -> None:
        pass


@contextmanager
def parsing(path: str) -> Iterator[None]:
    """The conditions for working on a file's tree."""
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(limit + 25 * MAX_DEPTH)
    # Trees are many objects and no cycles, so collecting meanwhile only costs time.
    gc.disable()
    try:
        # The compiler's warnings are for the user's own runs to show.
        with warnings.catch_warnings(action="ignore"):
            yield
    except RecursionError, MemoryError:
        raise SourceError(
            f"{path} is nested over the limit of {MAX_DEPTH} levels (each elif, operator or joined string "
            "in a chain is a level). Flatten it, or exclude it."
        ) from None
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


def parse(source: Source) -> tuple[Tree, CodeType]:
    """The tree and the compiled module. Call it inside `parsing`."""
    try:
        syntax = ast.parse(source.text, source.path)
        check_depth(syntax)
        code = compile(syntax, source.path, "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        version = "{}.{}".format(*sys.version_info)
        raise SourceError(
            f"{source.path}{f':{line}' if line else ''}: Python {version} cannot parse it: "
            f"{getattr(error, 'msg', error)}. Correct it, or exclude the file."
        ) from None
    try:
        return Tree(source, cst.parse_module(source.text)), code
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError) as error:
        raise _unsupported(source, getattr(error, "raw_line", 1)) from None


def newline_of(source: Source) -> str:
    match = LINE_END.search(source.text)
    return match[0] if match else "\n"


def _unsupported(source: Source, line: int) -> SourceError:
    return SourceError(
        f"{source.path}:{line}: Python accepts the code near this line, but LibCST does not. "
        "Lay it out another way, or exclude the file."
    )


def check_depth(syntax: ast.AST) -> None:
    """LibCST's parser is native code, which deep nesting would crash."""
    level = [syntax]
    for _ in range(MAX_DEPTH):
        level = [
            child for node in level if type(node) is not ast.Name for child in ast.iter_child_nodes(node)
        ]
        if not level:
            return
    raise RecursionError
