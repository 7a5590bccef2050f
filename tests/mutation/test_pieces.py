"""The mutator's smaller parts, at their edges."""

import dataclasses

import libcst as cst
import pytest

from oracle_audit.mutation import generate, pattern, tree, unit
from oracle_audit.mutation.campaign import Anchor, Campaign, NamedMutant
from oracle_audit.mutation.change import Change, spaced
from oracle_audit.mutation.diff import diff, readable_diff
from oracle_audit.mutation.mutant import Edit, Mutant
from oracle_audit.mutation.source import Source, SourceError, Sources
from oracle_audit.mutation.tree import Tree, parse
from tests.mutation.support import mutated_lines, mutated_texts, source_of

VALUES = (Anchor, Campaign, NamedMutant, Change, Edit, Mutant, Source)


@pytest.mark.parametrize("kind", [*VALUES, generate.Generated, pattern.Match, tree.Comment, unit.Unit])
def test_what_is_shared_between_stages_cannot_be_changed(kind):
    fields = dataclasses.fields(kind)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(kind(*[None] * len(fields)), fields[0].name, 1)


@pytest.mark.parametrize(
    ("text", "replacement", "expected"),
    [
        ("a~b", "c", " c "),
        ("(~)", "c", "c"),
        ("a~'b'", "c", " c "),
        ("(~.b", "1", "1 "),
        ("a~b", "(c)", "(c)"),
    ],
)
def test_a_replacement_is_kept_from_its_neighbours(text, replacement, expected):
    assert spaced(text, 1, 2, replacement) == expected


def test_each_piece_that_is_compiled_alone_is_as_small_as_it_can_be(snapshot):
    code = """
        class A:
            x: B[1] = 2
            @mark(3)
            async def f(self, a=4):
                for b in [*c[5]]:
                    if await d[6]: continue
                while a[7]: a[8]; b
                match a[9]:
                    case [10]: return [e async for e in a[11]]
        y = 12
    """
    parsed = parse(source_of(code))[0]
    text = parsed.source.text
    nodes = [node for node in parsed.nodes if isinstance(node.value, cst.Integer | cst.Continue)]
    snapshot("".join(unit.narrow_unit(parsed, unit.surroundings(node)).code(text) for node in nodes))
    snapshot("--\n".join(unit.wide_unit(parsed, nodes[n], nodes[n]).code(text) for n in (0, 5, -1)))


def test_each_node_knows_its_tokens_and_lines(snapshot):
    parsed = parse(source_of("if (a):  # why\n\tb; c;\n\td = [\n 1]\n"))[0]
    nodes = (node for node in parsed.nodes if node.stop > node.first)
    snapshot("\n".join(f"{type(n.value).__name__} {parsed.text(n)!r} {[*parsed.lines(n)]}" for n in nodes))
    assert [(one.start, one.next_token) for one in parsed.comments] == [(9, 5)]


def test_a_tree_is_laid_over_text_whose_comments_it_has_lost():
    module = cst.parse_module("a\nf(b, c)")
    parsed = Tree(Source("a.py", "a\nf(  # b c\n b,  # b\n c)", "utf-8"), module)
    assert parsed.starts == [0, 2, 3, 13, 14, 22, 23]
    with pytest.raises(SourceError, match=r"^a.py:2: Python accepts the code near this line"):
        Tree(Source("a.py", "a\nf(x, b, c)", "utf-8"), module)


@pytest.mark.parametrize(
    ("code", "find", "expected"),
    [
        ("def f():\n yield from a\n yield b", "yield $x", ["yield b"]),
        ("f(a, a), f(a, b), f(g(1), g(0x1))", "f($x, $x)", ["f(a, a)", "f(g(1), g(0x1))"]),
        ("def f(a: n): global n", "n", ["n"]),
        ("match a:\n case [*n] | n: n", "n", ["n"]),
        ("f'{a}b', f'{a}c', f'{a}' 'b'", "f'{a}b'", ["f'{a}b'", "f'{a}' 'b'"]),
        ("rf'\\n{a}', f'\\n{a}', f'\\\\n{a}'", "f'\\n{$_}'", ["f'\\n{a}'"]),
        ("1j, 1, 1.0j", "1j", ["1j", "1.0j"]),
        ("if a:\n  b\nif a:\n\tb;\nif a: c", "if a:\n    b", ["if a:\n  b", "if a:\n\tb"]),
        ("a = 1; b = 2\na = 1\nif c: b = 2", "a = 1\nb = 2", ["a = 1"]),
        ("(x := 1)", "x := 1", ["(x := 1)"]),
        ("[*a]", "$_", ["[*a]", "a"]),
    ],
)
def test_what_a_pattern_matches(code, find, expected):
    parsed = parse(Source("a.py", code, "utf-8"))[0]
    matches = pattern.Snippet(find).matches(parsed.nodes, parsed)
    assert [parsed.text(match.nodes[0]) for match in matches] == expected


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("a[1]  # PRAGMA: NO MUTATE\nb[2]", [2]),
        ("if a:  # pragma: no mutate BLOCK\n b[1]\nc[2]", [3]),
        ("if a:  # pragma: no mutate block-ish\n b[1]", [2]),
        ("a[1]  # pragma: no mutate start\nb[2]  # pragma: no mutate end\nc[3]", [3]),
        ("a[0]\n# pragma: no mutate start\na[1]\nb[2]  # pragma: no mutate end\nc[3]", [1, 5]),
        ("# pragma: no mutate start\n# pragma: no mutate end\nc[3]", [3]),
        ("# pragma: no mutate\na[1]", [2]),
        ("a[\n # pragma: no mutate block\n 1]\nb[2]", [3, 4]),
        ("a[1,  # pragma: no mutate block\n 2]", [2]),
        ("if a:\n b[1]\n # pragma: no mutate block\nc[2]", [2, 4]),
        ("match a:\n case 1: b\n # pragma: no mutate block\n case 2: b\nc[3]", [2, 5]),
        ("@a[1]\nclass B(c[2]):  # pragma: no mutate\n d[3]", [1, 3]),
    ],
)
def test_how_far_a_pragma_reaches(code, lines):
    assert mutated_lines(code) == lines


@pytest.mark.parametrize(
    ("code", "kept", "skipped"),
    [
        ("def f():\n a = b\n match c:\n  case d if e: pass\n  case _: pass\n def g():\n  nonlocal d", 2, 1),
        ("def f():\n return\n 'a'", 0, 2),
        ("def f():\n for a in b:\n  g(); continue", 1, 0),
        ("a[1, 1.0, True]", 3, 0),
        ("def f():\n if 0:\n  a[1]", 1, 1),
    ],
)
def test_what_is_dropped_depends_on_the_code_around_it(code, kept, skipped):
    texts, counted = mutated_texts(code)
    assert (len(texts), sum(counted.values())) == (kept, skipped)


@pytest.mark.parametrize(
    ("code", "skipped"),
    [
        ("from typing import cast as c\nc(val=a, typ=B)", {"annotations": 1}),
        ("from .typing import TypeVar\nTypeVar(a)", {}),
        ("from typing import *\nTypeVar(a)", {}),
        ("out: Logger = get_logger()\nout.info(a)", {"logging": 1}),
        ("a = self.out = getLogger()\nself.out.info(b)", {"logging": 1}),
        ("if not a.TYPE_CHECKING: b[1]", {"type-checking": 1}),
        ("a[0].info(b); logs.info(b); info(b)", {}),
        ("__all__.extend(a); f(len(a[1]))", {"exports": 1, "builtin-arguments": 1}),
        ("from django.db import migrations as m\nclass Other(m.Migration): a[1]", {}),
        ("from django.db.migrations import Migration as M\nclass Migration(M): a[1]", {"migrations": 1}),
    ],
)
def test_noise_is_known_through_imports_and_assignments(code, skipped):
    assert mutated_texts(code)[1] == skipped


def test_diffs_of_awkward_files(project, snapshot):
    files = {
        'q"\\.py': b"a = 1",
        "bom.py": b"\xef\xbb\xbfa = 1\r\n",
        "cr.py": b"b\rc\r\n" * 6 + b"a = 1  \r\n",
    }
    sources = Sources(project(files).root)
    edits = [sources[name].edit(at := sources[name].text.index("1"), at + 1, "2") for name in files]
    mutant = Mutant("m", "named", "", tuple(edits))
    snapshot([*diff(mutant, sources).split("\n"), *readable_diff(mutant, sources, 0).split("\n")])
    emptied = Mutant("m", "named", "", (sources['q"\\.py'].edit(0, 5, ""),))
    assert "@@ -1,1 +0,0 @@" in diff(emptied, sources)
