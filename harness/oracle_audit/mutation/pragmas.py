"""mutmut's `# pragma: no mutate` comments, in all their forms."""

import re

import libcst as cst

from oracle_audit.mutation.source import SourceError
from oracle_audit.mutation.tree import Comment, Tree

_PRAGMA = re.compile(r"#\s*pragma:.*?\bno mutate\b[:\s]*(?:(block|start|end)\b(?!-))?", re.IGNORECASE)


def ignored_lines(tree: Tree) -> set[int]:
    source = tree.source
    lines: set[int] = set()
    opened = None
    for comment in tree.comments:
        if not (match := _PRAGMA.search(comment.text)):
            continue
        form, line = (match[1] or "").lower(), source.line(comment.start)
        alone = isinstance(comment.holder.value, cst.EmptyLine)
        if form == "start" and alone:
            if opened:
                raise _unbalanced(tree, line, "start", f"comes before the end of the one on line {opened}")
            opened = line
        elif form == "end" and (alone or opened):
            if not opened:
                raise _unbalanced(tree, line, "end", "has no start")
            lines.update(range(opened, line + 1))
            opened = None
        elif not alone:
            lines.update(_beside(tree, comment, line, form == "block"))
        elif form == "block":
            lines.update(_rest_of_block(tree, comment, line))
    if opened:
        raise _unbalanced(tree, opened, "start", "has no end")
    return lines


def _unbalanced(tree: Tree, line: int, form: str, fault: str) -> SourceError:
    return SourceError(
        f'{tree.source.path}:{line}: "# pragma: no mutate {form}" {fault}. Pair each start with one end.'
    )


def _beside(tree: Tree, comment: Comment, line: int, block: bool) -> range:
    """The lines of the statement or header that a comment ends. Inside brackets, only its own line."""
    owner = comment.holder.parent
    if owner is None or isinstance(owner.value, cst.ParenthesizedWhitespace):
        return range(line, line + 1)
    last = tree.lines(owner)[-1] if block else line
    if isinstance(owner.value, cst.BaseSuite) and owner.parent:
        owner = owner.parent
    if isinstance(owner.value, cst.FunctionDef | cst.ClassDef) and not block:
        owner = tree[owner.value.name]
    return range(tree.lines(owner)[0], max(line, last) + 1)


def _rest_of_block(tree: Tree, comment: Comment, line: int) -> range:
    for node in comment.holder.lineage():
        if isinstance(node.value, cst.ParenthesizedWhitespace):
            break
        if isinstance(node.value, cst.IndentedBlock | cst.Match | cst.Module):
            return range(line, tree.lines(node)[-1] + 1) if node.stop > comment.next_token else range(0)
    return range(0)
