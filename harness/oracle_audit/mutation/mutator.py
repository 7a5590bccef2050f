"""The generated mutants of one file."""

import base64
import hashlib
import re
from collections import Counter
from pathlib import PurePosixPath

import libcst as cst

from oracle_audit.mutation.bytecode import Sieve
from oracle_audit.mutation.catalogue import mutations
from oracle_audit.mutation.change import Change, change_for
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.noise import Noise
from oracle_audit.mutation.pragmas import ignored_lines
from oracle_audit.mutation.source import LINE_END, Source
from oracle_audit.mutation.tree import Node, Tree, parse, parsing
from oracle_audit.mutation.unit import surroundings
from oracle_audit.settings import Settings, operator_is_in


def mutate(source: Source, settings: Settings) -> tuple[list[Mutant], Counter[str]]:
    """The mutants in order of position, and how many were skipped for each reason."""
    mutants = []
    skipped: Counter[str] = Counter()
    with parsing(source.path):
        tree, code = parse(source)
        exclusions, noise, sieve = _Exclusions(tree, settings), Noise(tree, settings), Sieve(tree, code)
        ids = _Ids(tree)
        for node in tree.nodes:
            for operator, mutated in mutations(node.value):
                if mutated is None:
                    skipped["invalid"] += 1
                    continue
                change = change_for(tree, node, mutated)
                around, scope = surroundings(_landmark(tree, change)), node.scope
                # Taken before any is skipped, so that no setting or pragma changes an id.
                mutant_id = ids.take(scope, operator, change, around)
                if reason := (
                    exclusions.reason_to_skip(operator, node, change)
                    or noise.reason_to_skip(node, change)
                    or sieve.reason_to_drop(change, around)
                ):
                    skipped[reason] += 1
                else:
                    edit = source.edit(change.start, change.end, change.replacement)
                    mutants.append(Mutant(mutant_id, operator, scope, (edit,)))
    mutants.sort(key=lambda mutant: mutant.edits[0].start)
    return mutants, skipped


def _landmark(tree: Tree, change: Change) -> Node:
    """What is changed or, for a removal, the part that tells it from its siblings."""
    value = change.node.value
    if isinstance(value, cst.MatchCase):
        return tree[value.pattern]
    return tree[value.value] if isinstance(value, cst.Arg) else change.node


class _Ids:
    """An id rests on the tokens around the change: not on lines, layout, comments or other statements."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._taken: Counter[bytes] = Counter()
        path = PurePosixPath(tree.source.path)
        self._module = path.parent.name if path.stem == "__init__" else path.stem

    def take(self, scope: str, operator: str, change: Change, around: Node) -> str:
        tokens = self._tree.tokens[around.first : around.stop]
        place = f"{change.node.first - around.first} {''.join(change.replacement.split())}"
        key = "\0".join([self._tree.source.path, scope, operator, place, *tokens])
        digest = hashlib.sha256(key.encode("utf-8", "surrogatepass")).digest()
        self._taken[digest] += 1
        digest = hashlib.sha256(b"%d %b" % (self._taken[digest], digest)).digest()
        label = re.sub(r"[^A-Za-z0-9_]", "", scope.rpartition(".")[2] or self._module).strip("_")[:24]
        return f"{label or 'm'}-{base64.b32encode(digest[:5]).decode().lower()}"


class _Exclusions:
    """What the user has asked to leave alone, by pragma, operator or line."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        self._tree = tree
        self._operators = settings.exclude_operators
        self._pragma_lines = ignored_lines(tree)
        self._matching_lines = {
            number
            for pattern in map(re.compile, settings.exclude_lines)
            for number, line in enumerate(LINE_END.split(tree.source.text), 1)
            if pattern.search(line)
        }

    def reason_to_skip(self, operator: str, node: Node, change: Change) -> str | None:
        if any(operator_is_in(operator, group) for group in self._operators):
            return "exclude_operators"
        if not self._pragma_lines and not self._matching_lines:
            return None
        lines = self._tree.lines
        touched = {lines(node)[0], *lines(change.node)}
        if touched & self._pragma_lines:
            return "pragma"
        touched.update(
            lines(outer)[0] for outer in node.lineage() if isinstance(outer.value, cst.BaseExpression)
        )
        return "exclude_lines" if touched & self._matching_lines else None
