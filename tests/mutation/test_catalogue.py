"""The contract with mutmut's catalogue and LibCST's code generator, both private."""

import importlib.util

import libcst as cst
import pytest
from mutmut.mutation.mutators import mutation_operators, mutation_type_names

from oracle_audit.errors import AuditError
from oracle_audit.mutation import catalogue
from oracle_audit.mutation.catalogue import mutations
from oracle_audit.mutation.tree import parse
from oracle_audit.settings import OPERATORS
from tests.mutation.support import source_of

EVERY_OPERATOR = """
def f(a, b=True, c=1.5j):  # a comment
    d: int = dict(x=None, y="Ab")
    e = None
    a += not b if a is b else ~c
    for _ in a.split(",", 1), a.rsplit(maxsplit=1), a.split(), a.lower(), lower(*a):
        match deepcopy(a):
            case 1: break
            case _: continue
    return (lambda: None), (lambda: a < -b or a not in b)
"""


def test_the_adapter_makes_what_mutmut_makes_with_its_real_matchers():
    tree, _ = parse(source_of(EVERY_OPERATOR))
    code = cst.Module([]).code_for_node
    ours = [(name, code(made)) for node in tree.nodes for name, made in mutations(node.value)]
    theirs = [
        (name, code(made))
        for node in tree.nodes
        for kind, name, operator in mutation_operators
        if isinstance(node.value, kind)
        for made in operator(node.value)
    ]
    assert ours == theirs
    assert {name for name, _ in ours} == mutation_type_names == set(OPERATORS)


def test_each_expression_is_found_at_its_own_text():
    tree, _ = parse(source_of(EVERY_OPERATOR))
    expressions = [node for node in tree.nodes if isinstance(node.value, cst.BaseExpression)]
    assert len(expressions) > 60
    for node in expressions:
        assert tree.text(node) == tree.module.code_for_node(node.value)
    assert [comment.text for comment in tree.comments] == ["# a comment"]


def test_a_missing_mutmut_is_explained(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(AuditError, match=r"^mutmut, whose operators are used, is not installed"):
        catalogue._catalogue.__wrapped__()
