"""Code whose mutants say nothing about the tests, and the calls that the settings leave out."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

import libcst as cst

from oracle_audit.mutation.change import Change
from oracle_audit.mutation.tree import Node, Tree
from oracle_audit.settings import Settings

_LOG_METHODS = frozenset(
    ("debug", "info", "warning", "warn", "error", "exception", "critical", "fatal", "log", "trace", "success")
)
_LOGGER = re.compile(r"(?i:(?:^|_)(?:log|logger|logging))_*$|[a-z]Log(?:ger)?$")
_LOGGER_FACTORIES = ("getLogger", "get_logger")
_TYPING_MODULES = ("typing", "typing_extensions")
_TYPE_DECLARATIONS = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType")
_IMPORTS = (cst.Import, cst.LazyImport)
_FROM_IMPORTS = (cst.ImportFrom, cst.LazyImportFrom)
_DISPLAYS = (cst.List, cst.Tuple, cst.Set, cst.Dict)
_LITERALS = (cst.Integer, cst.Float, cst.Imaginary, cst.SimpleString, cst.ConcatenatedString)
MAX_TABLE_CONSTANTS = 256


class Noise:
    def __init__(self, tree: Tree, settings: Settings) -> None:
        self._tree = tree
        self._settings = settings
        self._imported: dict[str, str] = {}
        self._loggers: set[str] = set()
        self._has_migration = False
        self._tables = {node for node in tree.nodes if type(node.value) in _DISPLAYS and _is_table(node)}
        for node in tree.nodes:
            if type(node.value) in (*_IMPORTS, *_FROM_IMPORTS, cst.Assign, cst.AnnAssign, cst.ClassDef):
                self._learn(node.value)

    def reason_to_skip(self, node: Node, change: Change) -> str | None:
        """`node` is the one that the operator was given."""
        reasons = self._reasons(node, change)
        return next((reason for reason in reasons if reason not in self._settings.include_noise), None)

    def _learn(self, value: cst.CSTNode) -> None:
        if isinstance(value, _IMPORTS):
            for alias in value.names:
                if alias.evaluated_alias:
                    self._imported[alias.evaluated_alias] = alias.evaluated_name
        elif isinstance(value, _FROM_IMPORTS) and not isinstance(value.names, cst.ImportStar):
            module = "." * len(value.relative) + _dotted(value.module)
            for alias in value.names:
                name = alias.evaluated_name
                self._imported[alias.evaluated_alias or name] = f"{module}.{name}"
        elif isinstance(value, cst.Assign | cst.AnnAssign) and isinstance(value.value, cst.Call):
            if self._resolved(value.value.func).endswith(_LOGGER_FACTORIES):
                self._loggers.update(map(_dotted, _targets(value)))
        elif isinstance(value, cst.ClassDef) and value.name.value == "Migration":
            bases = (self._resolved(base.value) for base in value.bases)
            self._has_migration |= any(base.endswith("db.migrations.Migration") for base in bases)

    def _resolved(self, value: cst.CSTNode) -> str:
        """A dotted name, with its first part traced to its import."""
        head, dot, tail = _dotted(value).partition(".")
        return self._imported.get(head, head) + dot + tail

    def _typing_name(self, value: cst.CSTNode) -> str:
        module, _, name = self._resolved(value).rpartition(".")
        return name if module in _TYPING_MODULES else ""

    def _reasons(self, node: Node, change: Change) -> Iterator[str]:
        if self._has_migration:
            yield "migrations"
        inner = change.node
        for outer in change.node.lineage():
            value = outer.value
            if outer.parent in self._tables:
                yield "data-tables"
            if type(value) is cst.Call:
                if isinstance(inner.value, cst.Arg):
                    yield from self._in_argument(value, inner.value, outer is node, change)
                if (outer is node or isinstance(inner.value, cst.Arg)) and self._is_excluded(value):
                    yield "exclude_calls"
            elif type(value) in (cst.Annotation, cst.TypeParameters):
                yield "annotations"
            elif type(value) is cst.FunctionDef:
                if any(self._typing_name(mark.decorator) == "overload" for mark in value.decorators):
                    yield "annotations"
            elif type(value) is cst.If:
                branch = _typing_only_branch(value)
                if branch and (inner.value is branch or inner.value is value.test):
                    yield "type-checking"
            elif type(value) is cst.Expr:
                if isinstance(value.value, cst.SimpleString | cst.ConcatenatedString):
                    yield "docstrings"
                elif isinstance(value.value, cst.Call) and _dotted(value.value.func).startswith("__all__."):
                    yield "exports"
            elif type(value) in (cst.Assign, cst.AnnAssign, cst.AugAssign):
                names = [_dotted(target) for target in _targets(value)]
                if "__all__" in names:
                    yield "exports"
                if "TYPE_CHECKING" in names:
                    yield "type-checking"
            inner = outer

    def _in_argument(self, call: cst.Call, argument: cst.Arg, whole: bool, change: Change) -> Iterator[str]:
        """`whole` says that the argument is replaced or removed, and not changed within."""
        written = _dotted(call.func)
        if self._is_logging(call, written):
            yield "logging"
        typing_name = self._typing_name(call.func)
        is_type = argument.keyword.value == "typ" if argument.keyword else argument is call.args[0]
        if typing_name in _TYPE_DECLARATIONS or (typing_name == "cast" and is_type and change.replacement):
            yield "annotations"
        if whole and written in ("len", "isinstance"):
            yield "builtin-arguments"

    def _is_excluded(self, call: cst.Call) -> bool:
        return any(
            fnmatchcase(f".{name}", f"*.{pattern}")
            for pattern in self._settings.exclude_calls
            for name in (_dotted(call.func), self._resolved(call.func))
        )

    def _is_logging(self, call: cst.Call, written: str) -> bool:
        receiver, _, method = written.rpartition(".")
        if not receiver:
            receiver, _, method = self._resolved(call.func).rpartition(".")
        if method not in _LOG_METHODS:
            return False
        # In `log.bind(...).info(...)` and `getLogger(...).info(...)` the logger comes before a call.
        return any(
            name in self._loggers
            or name.endswith(_LOGGER_FACTORIES)
            or _LOGGER.search(name.rpartition(".")[2])
            for name in (receiver.removesuffix("()"), re.sub(r"(\.\w+\(\))+$", "", receiver))
        )


def _dotted(value: cst.CSTNode | None) -> str:
    """`a.b(1).c` as "a.b().c". Other kinds of expression are "?"."""
    if isinstance(value, cst.Name):
        return value.value
    if isinstance(value, cst.Attribute):
        return f"{_dotted(value.value)}.{value.attr.value}"
    if isinstance(value, cst.Call):
        return f"{_dotted(value.func)}()"
    return "?"


def _is_table(display: Node) -> bool:
    """Generated or copied data, where each mutant needs the whole suite and no test pins each entry."""
    if display.stop - display.first <= MAX_TABLE_CONSTANTS:
        return False
    if any(type(outer.value) in (cst.FunctionDef, cst.Lambda) for outer in display.lineage()):
        return False
    constants, waiting = 0, [display.value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, _DISPLAYS):
            waiting += value.elements
        elif isinstance(value, cst.DictElement):
            waiting += (value.key, value.value)
        elif isinstance(value, cst.Element):
            waiting.append(value.value)
        elif isinstance(value, cst.UnaryOperation):
            waiting.append(value.expression)
        elif isinstance(value, _LITERALS) or _dotted(value) in ("None", "True", "False"):
            constants += 1
        else:
            return False
    return constants > MAX_TABLE_CONSTANTS


def _targets(statement: cst.CSTNode) -> list[cst.BaseExpression]:
    if isinstance(statement, cst.Assign):
        return [target.target for target in statement.targets]
    assert isinstance(statement, cst.AnnAssign | cst.AugAssign)
    return [statement.target]


def _typing_only_branch(statement: cst.If) -> cst.CSTNode | None:
    test, branch = statement.test, True
    if isinstance(test, cst.UnaryOperation) and isinstance(test.operator, cst.Not):
        test, branch = test.expression, False
    if _dotted(test).rpartition(".")[2] != "TYPE_CHECKING":
        return None
    return statement.body if branch else statement.orelse or statement.test
