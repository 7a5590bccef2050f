"""What mutmut's operators mean, worked out the slow way: its real matchers, and a whole tree for each."""

import ast
import warnings

import libcst as cst
from mutmut.mutation.mutators import mutation_operators

INFIX = (cst.BinaryOperation, cst.BooleanOperation)


class _Flattened(ast.NodeTransformer):
    """`(a or b) or c` is `a or b or c`."""

    def visit_BoolOp(self, node):
        self.generic_visit(node)
        groups = (
            value.values if isinstance(value, ast.BoolOp) and type(value.op) is type(node.op) else [value]
            for value in node.values
        )
        return ast.BoolOp(node.op, [value for group in groups for value in group])


def meaning(text):
    """The syntax tree as text, or None if the code does not compile."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<test>", "exec", dont_inherit=True)
            return ast.dump(_Flattened().visit(ast.parse(text)))
    except SyntaxError:
        return None


def catalogue_meanings(text):
    """(operator, meaning) for everything that the catalogue makes of this code."""
    module = cst.parse_module(text)
    nodes = [module]
    for node in nodes:
        nodes += node.children
    return [
        (name, meaning(module.deep_replace(node, _bracketed(mutated)).code))
        for node in nodes
        for kind, name, operator in mutation_operators
        if isinstance(node, kind)
        for mutated in operator(node)
    ]


def _bracketed(node):
    if isinstance(node, INFIX):
        return _in_brackets(node.with_changes(left=_in_brackets(node.left), right=_in_brackets(node.right)))
    return node


def _in_brackets(node):
    if isinstance(node, INFIX) and not node.lpar and not _is_complex_literal(node):
        return node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    return node


def _is_complex_literal(node):
    return isinstance(node.right, cst.Imaginary)
