"""Whatever is written as source must mean what it stands for."""

import argparse
import ast
import collections
import functools
import hashlib
import re
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from oracle_audit.explain.codebase import Codebase
from oracle_audit.explain.example import RESULT, Check, Example
from oracle_audit.explain.formatting import formatted
from oracle_audit.explain.literals import Literals, Unwritable
from oracle_audit.explain.program import Code, joined, without
from oracle_audit.explain.shrinking import fewer_statements, plainer
from oracle_audit.explain.splice import unaliased
from oracle_audit.explain.writing import file_text
from oracle_audit.explain.writing import tests_for as gathered

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
data = st.recursive(
    scalars | st.dates() | st.timedeltas() | st.frozensets(st.integers(), max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(scalars, inner, max_size=3)
    ),
    max_leaves=5,
)


def written(value):
    return Literals(Codebase("/nowhere", [])).write(value)


def evaluated(code):
    namespace = {}
    exec("\n".join(code.needs), namespace)
    return eval(code.text, namespace)


@quick
@given(data)
def test_data_is_written_as_source_that_makes_it(value):
    assert evaluated(written(value)) == value


@pytest.mark.parametrize(
    "value",
    [
        datetime(2020, 1, 2, tzinfo=UTC),
        Decimal("1.50"),
        Path("a/b"),
        re.compile("a+", re.I),
        re.I | re.M,
        collections.OrderedDict(a=1),
        hashlib.sha256,
        str.lower,
        functools.reduce,
        argparse.Namespace(run=len),
        Version("1.0rc1"),
        "a" * 300,
    ],
    ids=lambda value: type(value).__name__,
)
def test_library_objects_are_written_with_their_imports(value):
    assert evaluated(written(value)) == value


def test_what_has_no_source_is_refused():
    loop = []
    loop.append(loop)
    for value in (loop, iter([]), (n for n in []), list(range(1000))):
        with pytest.raises(Unwritable):
            written(value)


@quick
@given(st.lists(data, min_size=1, max_size=6))
def test_layout_keeps_the_meaning(values):
    source = f"def test():\n    assert f({', '.join(written(value).text for value in values)}) == 1\n"
    assert ast.dump(ast.parse(formatted(source))) == ast.dump(ast.parse(source))


def test_a_long_call_is_broken_at_its_brackets():
    source = f"def test():\n    f({'a' * 50!r}, key=lambda x, y: {'b' * 50!r})\n"
    assert formatted(source).splitlines()[1:] == [
        "    f(",
        f'        "{"a" * 50}",',
        f'        key=lambda x, y: "{"b" * 50}",',
        "    )",
    ]


@quick
@given(st.lists(st.text(max_size=12), min_size=12, max_size=30))
def test_a_long_expected_text_is_wrapped_and_stays_the_same(words):
    text = " ".join(["word"] * 20 + words)
    source = formatted(f"def test():\n    assert f() == {text!r}\n")
    assert source.splitlines()[1] == "    assert f() == ("
    assert ast.parse(source).body[0].body[0].test.comparators[0].value == text


def test_a_fixture_s_name_gives_way_to_the_imported_one():
    assert unaliased(("from m import parse as func", "func('func')")) == (
        "from m import parse",
        "parse('func')",
    )
    taken = ("from m import parse as func", "parse = 1", "func(parse)")
    assert unaliased(taken) == taken


def test_shrinking_inlines_plain_values_and_leaves_a_helper_s_logic_whole():
    helper = "def key(x):\n    y = abs(x)\n    return max(y, 1)"
    program = (helper, "n = 3", "result = f(n, key)")
    assert plainer(program, lambda smaller: "key)" in smaller[-1]) == (helper, "f(3, key)")


def test_a_whole_table_is_asserted_once_under_its_own_name():
    def example(claim):
        return Example(("from m import TABLE", "TABLE"), (), (Check(1, Code(claim)),), False)

    tests = gathered({"key": example(f"{RESULT} == {{'f': 1}}"), "value": example(f"{RESULT}['f'] == 1")})
    assert file_text(tests).endswith('():\n    assert TABLE == {"f": 1}\n')


def test_joining_keeps_a_call_that_was_made_twice():
    assert joined(["a = f()", "a.pop()"], ["a = f()", "a.pop()", "a.pop()"]) == (
        "a = f()",
        "a.pop()",
        "a.pop()",
    )


def test_dropping_a_statement_drops_what_needed_it():
    assert without(("from m import f", "from m import g", "a = f()", "a.b()", "g()"), [2]) == (
        "from m import g",
        "g()",
    )


def test_shrinking_leaves_what_matters():
    def shows(program):
        return "a = f(" in "".join(program) and "a.get([" in program[-1] and "2" in program[-1]

    program = ("from m import f", "a = f(size=3)", "a.put(1)", "b = 4", "a.get([1, 2, 3])")
    assert plainer(fewer_statements(program, shows), shows) == ("from m import f", "a = f()", "a.get([2])")


def test_one_name_from_two_modules_does_not_mix_them_up():
    def example(module, expected):
        return Example(
            (f"from {module} import sqrt", "sqrt(4)"),
            (),
            (Check(1, Code(f"repr({RESULT}) == {expected!r}")),),
            False,
        )

    tests = gathered({"real": example("math", "2.0"), "complex": example("cmath", "(2+0j)")})
    namespace = {}
    exec(file_text(tests), namespace)
    assert len({test.name for test in tests}) == 2
    for test in tests:
        namespace[test.name]()
