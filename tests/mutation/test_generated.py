import gc
import re
import sys

import pytest

from oracle_audit.mutation.mutator import mutate
from oracle_audit.mutation.skips import NOISE, describe
from oracle_audit.mutation.source import Source, SourceError
from oracle_audit.settings import Settings
from tests.mutation.support import mutated_lines, mutated_texts, source_of


def test_mutants_are_made_where_mutmut_makes_none():
    code = """
        LIMIT = 1
        @register(2)
        class Colour(Enum):
            RED = 3
            @property
            def shade(self, depth=abs(-4)):
                return len(self.name * 5)
            def __new__(cls):
                return 6
    """
    mutants, _ = mutate(source_of(code), Settings())
    numbers = [(mutant.scope, mutant.line) for mutant in mutants if mutant.operator == "number"]
    assert numbers == [
        ("", 1),
        ("Colour", 2),
        ("Colour", 4),
        ("Colour.shade", 6),
        ("Colour.shade", 7),
        ("Colour.__new__", 9),
    ]
    assert all(re.fullmatch(r"(calc|Colour|shade|new)-[a-z2-7]{8}", mutant.id) for mutant in mutants)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("a and b and c", ["(a or b) and c", "a and b or c"]),
        ("a or b or c", ["(a or b) and c", "a and b or c"]),
        ("-a ** b", ["+a ** b", "-(a * b)"]),
        ("a / b ** c", ["a * b ** c", "a / (b * c)"]),
        ("a & b & c", ["(a | b) & c", "a & b | c"]),
        ("(a and b) and c", ["(a or b) and c", "(a and b) or c"]),
        ("def f():return~a", ["def f():return a"]),
        ("a | b ^ c", ["a & (b ^ c)", "a | b & c"]),
        ("a ^ b & c", ["a & (b & c)", "a ^ (b | c)"]),
        ("a << b | c", ["a >> b | c", "a << b & c"]),
        ("not a or b", ["a or b", "not a and b"]),
        ("a ** b ** c", ["a * b ** c", "a ** (b * c)"]),
        ("0x1.real", ["(2).real"]),
        ("a += b; c", ["a = b; c", "a -= b; c"]),
        ("f(a, *b)", ["f(None, *b)", "f(*b)", "f(a)"]),
        ("f(\n  *a,  # why\n  *b,\n)", ["f(\n  *b,\n)", "f(\n  *a,  # why\n)"]),
        ("(a  # why\n is not b)", ["(a  # why\n is b)"]),
        ("f'{a + b!r:>{c}}'", ["f'{a - b!r:>{c}}'"]),
        ("try: a\nexcept* E : a < b", ["try: a\nexcept* E : a <= b"]),
        ("match a:\n case A(): b;\n case _: c\n", ["match a:\n case _: c\n", "match a:\n case A(): b;\n"]),
    ],
)
def test_edits_are_small_and_keep_their_meaning(code, expected):
    texts, skipped = mutated_texts(code)
    assert (sorted(texts), skipped) == (sorted(expected), {})


def test_the_newest_syntax():
    texts, skipped = mutated_texts('type A[T: L[1]] = L[2]\nf"{d["k"]}"')
    assert len(texts) == 3
    assert 'type A[T: L[1]] = L[2]\nf"{d["K"]}"' in texts
    assert skipped == {"annotations": 1}


@pytest.mark.parametrize(
    ("code", "kept", "skipped"),
    [
        ("match a:\n case -1: b", 2, {}),
        ("for a in b: break", 0, {"invalid": 1}),
        ("def f(copy, deepcopy): pass", 0, {"invalid": 1}),
        ("def f():\n g(a := b)\n def h():\n  nonlocal a", 0, {"invalid": 1}),
        ("dict(a=None, aXX=None)", 3, {"invalid": 1}),
        ("def f():\n for a in b: break", 0, {"unchanged": 1}),
        ("def f():\n for a in b: break\n g()", 1, {}),
        ("while 1: a()", 0, {"unchanged": 1}),
        ("def f():\n return\n g(1)", 0, {"unchanged": 2}),
        ("f(1 * 1)", 3, {"duplicate": 1}),
        ("f(*a, *a)", 1, {"duplicate": 1}),
        ("async def f():\n await g(a)", 1, {}),
    ],
)
def test_mutants_that_cannot_matter_are_dropped_one_by_one(code, kept, skipped):
    texts, counted = mutated_texts(code)
    assert (len(texts), counted) == (kept, skipped)
    assert all(map(describe, counted))


def test_a_mutant_that_the_encoding_cannot_hold_is_dropped():
    mutants, skipped = mutate(Source("a.py", "f['ÿ']", "iso-8859-1"), Settings())
    assert ([m.edits[0].replacement for m in mutants], skipped) == (["'XXÿXX'"], {"invalid": 1})


def test_identical_statements_have_their_own_ids_whatever_is_skipped():
    code = "def f():\n  a[1]{}\n  a[1]\n"
    both, second = (
        mutate(source_of(code.format(end)), Settings())[0] for end in ("", "  # pragma: no mutate")
    )
    assert both[0].id != both[1].id == second[0].id


def test_ids_in_a_long_table_survive_a_new_row():
    rows = "".join(f"  ('k{number}', {number}),\n" for number in range(40))
    before, after = (
        {m.id for m in mutate(source_of(f"f[\n{first}{rows}]"), Settings())[0]}
        for first in ("", "  ('new', 1),\n")
    )
    assert len(before) == 120
    assert before < after


LOG_METHODS = "debug info warning warn error exception critical fatal log trace success"
NOISY = [
    ("logging", "logger.info('a %s', b + 1)"),
    ("logging", "self._log.bind().warning('a')"),
    ("logging", "import logging as lg\nlg.getLogger().error('a')"),
    ("logging", "from logging import warning\nwarning('a')"),
    ("logging", "; ".join(f"LOG.{name}(1)" for name in LOG_METHODS.split())),
    ("logging", "auditLogger.info(1); structlog.get_logger().info(1); log.a().b().info(1)"),
    ("annotations", "import typing_extensions\ntyping_extensions.TypeVarTuple('T')"),
    ("docstrings", "'Does' ' it.'"),
    ("data-tables", f"a[{{{'1: (-2.0, None, [True, False, 3j]), ' * 42}'a': {{'b' 'c', 4, 5, 6}}}}]"),
    ("exports", "__all__: list = ['a']"),
    ("annotations", "def f(a: Literal[1]) -> 'A': pass"),
    ("annotations", "from typing import TypeVar\nTypeVar('T', bound='A')"),
    ("annotations", "import typing as t\nt.NewType('N', int); t.ParamSpec('P')"),
    ("annotations", "from typing import overload\n@overload\ndef f(a=1): ..."),
    ("type-checking", "if typing.TYPE_CHECKING:\n a = 1"),
    ("type-checking", "TYPE_CHECKING = False\nif not TYPE_CHECKING: pass\nelse: a = 1"),
    ("docstrings", "def f():\n 'Does it.'"),
    ("migrations", "from django.db import migrations\nclass Migration(migrations.Migration):\n a = 1"),
    ("exports", "__all__ = ['a']\n__all__ += ['b']\n__all__.append('c')"),
    ("builtin-arguments", "isinstance(a, B) ; len(a)"),
]


@pytest.mark.parametrize(("kind", "code"), NOISY, ids=lambda text: text[:40])
def test_noise_is_counted_and_can_be_brought_back(kind, code):
    texts, skipped = mutated_texts(code)
    assert (texts, list(skipped)) == ([], [kind])
    assert len(mutated_texts(code, include_noise=(kind,))[0]) == skipped[kind]
    assert kind in describe(kind)
    assert {name for name, _ in NOISY} == set(NOISE)


@pytest.mark.parametrize(
    "code",
    [
        "math.log(2); parser.error('a'); catalog.info(1)",
        "if TYPE_CHECKING: pass\nelse: a = 1",
        "Alias = Literal[1]",
        "a: int = 1",
        "from sqlalchemy import cast\ncast('a', B)",
        "class Migration(Base):\n a = 1",
        "if logger.isEnabledFor(10): pass",
    ],
)
def test_what_only_looks_like_noise_is_mutated(code):
    texts, skipped = mutated_texts(code)
    assert texts
    assert not skipped


def test_only_a_large_table_of_constants_outside_functions_is_noise():
    rows = "1," * 256
    assert mutated_texts(f"T = ({rows}1)") == (["T = None"], {"data-tables": 257})
    assert mutated_texts(f"a[b, [{rows}1]]")[1] == {"data-tables": 257}
    for code in (f"a[[{rows}]]", f"a[[{rows}1, b]]", f"def f(): return [{rows}1]", f"lambda: [{rows}1]"):
        assert "data-tables" not in mutated_texts(code)[1]


def test_a_cast_keeps_the_mutants_of_its_value():
    texts, skipped = mutated_texts("from typing import cast\ncast('A', 1)")
    assert {text.split("\n")[1] for text in texts} == {
        "cast(1)",
        "cast('A')",
        "cast('A', None)",
        "cast('A', 2)",
    }
    assert skipped == {"annotations": 3}


def test_a_logger_is_known_by_where_it_came_from():
    assert mutated_lines("out = logging.getLogger()\nout.info('a')\nother.info('a')") == [1, 3]


def test_settings_exclude_operators_calls_and_lines():
    code = "import sys as s\nprint('a', 1)\ns.exit(2)\nself.stats.add(3)\nreprint(4)\na.lower()"
    assert mutated_lines(code, exclude_calls=("print", "sys.exit", "stats.*", "lower")) == [5]
    assert mutated_texts("a['b' + 1]", exclude_operators=("string", "number")) == (
        ["a['b' - 1]"],
        {"exclude_operators": 3},
    )
    assert mutated_lines("raise A(\n 1)\nb[2]", exclude_lines=(r"raise \w+",)) == [3]


def test_pragmas_in_every_form():
    code = """
        a = 1  # pragma: no mutate
        b = f(
            2,  # pragma: no mutate
            3,  # kept
        )
        c = [4,
             5]  # noqa # pragma: no cover, no mutate
        if a < 6:  # pragma: no mutate
            d = 7  # kept
        elif a < 8:  # pragma: no mutate block
            d = 9
        else:
            d = 10  # kept
        @mark(11)
        def f(e=12):  # pragma: no mutate: block
            return 13
        @mark(14)  # kept
        def g(e=15):  # pragma: no mutate
            e = 16  # kept
            # pragma: no mutate block
            e = 17
            return 18
        # pragma: no mutate start
        h = 19
        # pragma: no mutate end
        match a + 20:  # pragma: no mutate
            case 21:  # pragma: no mutate
                i = 22  # kept
            case 23: i = 24  # pragma: no mutate
        j = "# pragma: no mutate"  # kept
        class K:  # pragma: no mutate block
            k = 25
    """
    lines = source_of(code).text.split("\n")
    assert mutated_lines(code) == [number for number, line in enumerate(lines, 1) if "# kept" in line]
    assert list(mutated_texts(code)[1]) == ["pragma"]
    assert mutated_lines("# pragma: no mutate block\n\na = 1\ndef f(): return 2") == []


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("a\n# pragma: no mutate start\nb", r"calc.py:2: .*start. has no end"),
        ("a\n# pragma: no mutate end\n", r"calc.py:2: .*end. has no start"),
        ("# pragma: no mutate start\n# pragma: no mutate start\n", r"calc.py:2: .*on line 1"),
        ("a\nprint 'b'", r"calc.py:2: Python 3.\d+ cannot parse it: Missing parentheses"),
        ("return 1", "'return' outside function"),
        ("a\0", "null bytes"),
        ("+".join("a" * 401), "over the limit of 400 levels"),
        ("+".join("a" * 50_000), "over the limit of 400 levels"),
        ("a\n(b): int", "but LibCST does not"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_mutated_says_why(code, message, snapshot):
    with pytest.raises(SourceError, match=message) as raised:
        mutated_texts(code)
    snapshot(
        re.sub(r"3\.\d+ cannot parse it: .*\. Correct", "... Correct", str(raised.value)).replace(":1:", ":")
    )


def test_nesting_up_to_the_limit_is_accepted():
    assert len(mutated_texts("if a: b\n" + "elif a: b\n" * 390 + "else: c[1]")[0]) == 1


def test_ids_stay_as_released(snapshot):
    """Accepted survivors are stored by id, so a change here voids every user's reviews."""
    code = """
        LIMIT = 1
        def _a_very_long_name_that_is_cut_short(a):
            if a < 2 or not a:
                return g(a, key="x y")
            match a:
                case 3: a[4]
                case _: a[4]
        class Größe:
            def _(self): self[5]
    """
    package = Source("pkg/__init__.py", "a[1]", "utf-8")
    mutants = [mutant for source in (source_of(code), package) for mutant in mutate(source, Settings())[0]]
    snapshot("\n".join(f"{m.id} {m.line} {m.operator} {m.edits[0].replacement!r}" for m in mutants))


def test_each_reason_to_skip_has_its_words(snapshot):
    others = [
        "pragma",
        "exclude_operators",
        "exclude_calls",
        "exclude_lines",
        "invalid",
        "unchanged",
        "duplicate",
    ]
    snapshot("\n".join(map(describe, [*NOISE, *others, "from a later version"])))


def test_parsing_leaves_the_interpreter_as_it_was(recwarn):
    limit = sys.getrecursionlimit()
    assert mutated_texts("a is 1")[0]
    assert (sys.getrecursionlimit(), gc.isenabled(), list(recwarn)) == (limit, True, [])
