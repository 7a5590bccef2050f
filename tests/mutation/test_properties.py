"""Seeded properties of generated mutants and their diffs."""

import ast
import json
from random import Random

import pytest

from oracle_audit.mutation.diff import diff, patch_bytes, readable_diff
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.mutator import mutate
from oracle_audit.mutation.pattern import Snippet
from oracle_audit.mutation.source import Source, Sources
from oracle_audit.mutation.tree import parse
from oracle_audit.settings import Settings
from tests.mutation import programs
from tests.mutation.reference import catalogue_meanings, meaning


def mutants_of(text):
    return mutate(Source("calc.py", text, "utf-8"), Settings())[0]


def check_patches(project, content, name, make_mutants):
    """Each mutant has a copy of the file, so that git runs once."""
    tiny = project({name: content})
    count = len(make_mutants(Sources(tiny.root)[name]))
    tiny.write({f"{number}/{name}": content for number in range(count)})
    sources = Sources(tiny.root)
    mutants = [make_mutants(sources[f"{number}/{name}"])[number] for number in range(count)]
    patch = json.loads(json.dumps("".join(diff(mutant, sources) for mutant in mutants)))
    tiny.write({"all.patch": patch_bytes(patch)}).git("apply", "--whitespace=nowarn", "all.patch")
    assert mutants
    for mutant in mutants:
        assert (tiny.root / mutant.path).read_bytes() == sources.mutated(mutant)[mutant.path] != content


@pytest.mark.parametrize("seed", range(8))
def test_each_mutant_compiles_and_means_what_its_operator_made(seed):
    source = Source("calc.py", programs.function(Random(seed), "f"), "utf-8")
    mutants, skipped = mutate(source, Settings())
    expected = catalogue_meanings(source.text)
    meanings = [meaning(source.edited(mutant.edits)) for mutant in mutants]
    assert len(mutants) + skipped.total() == len(expected)
    assert skipped["invalid"] == sum(made is None for _, made in expected)
    assert {None, meaning(source.text)}.isdisjoint(meanings)
    assert len(set(meanings)) == len(meanings)
    for mutant, made in zip(mutants, meanings, strict=True):
        assert (mutant.operator, made) in expected


@pytest.mark.parametrize("seed", range(5))
def test_only_the_lines_of_the_span_change(seed):
    source = Source("calc.py", programs.module(Random(seed)), "utf-8")
    lines = source.text.split("\n")
    for mutant in mutants_of(source.text):
        (edit,) = mutant.edits
        edited = source.edited(mutant.edits).split("\n")
        tail = len(lines) - edit.end_line
        assert edited[: edit.line - 1] == lines[: edit.line - 1]
        assert edited[-tail:] == lines[-tail:]
        assert "def " not in source.text[edit.start : edit.end]


@pytest.mark.parametrize("seed", range(5))
def test_ids_survive_unrelated_edits(seed):
    random = Random(seed)
    text = programs.module(random)
    indent = "\t" if "\t" in text else "    "
    edited = f"import os\n{programs.function(random, 'new')}\n{text}LIMIT = 1\n"
    edited = edited.replace("def first(a, b=2):\n", f"def first(a, b=2):\n{indent}print(7)  # new\n")
    edited = edited.replace("# so", "# and so").replace(" = ", "  =  ").replace("\n", "\r\n")

    def changes(text):
        return {
            mutant.id: "".join((text[edit.start : edit.end] + edit.replacement).split()).replace("#and", "#")
            for mutant in mutants_of(text)
            for edit in mutant.edits
        }

    before, after = changes(text), changes(edited)
    assert len(before) == len(mutants_of(text))
    moved = {name for name in before if before[name] != after.get(name)}
    assert not moved


@pytest.mark.parametrize("saved", programs.SAVED)
def test_a_file_has_the_same_mutants_however_it_is_saved(project, saved):
    text = programs.module(Random(1))
    source = Sources(project({"calc.py": programs.SAVED[saved](text)}).root)["calc.py"]
    found = {
        m.id: (m.line - (saved == "latin-1"), meaning(source.edited(m.edits)))
        for m in mutate(source, Settings())[0]
    }
    clean = Source("calc.py", text, "utf-8")
    assert found == {m.id: (m.line, meaning(clean.edited(m.edits))) for m in mutants_of(text)}


@pytest.mark.parametrize("saved", programs.SAVED)
@pytest.mark.parametrize("name", ["calc.py", "größe und maß.py", 'a"b\tc.py'])
def test_git_applies_diffs_of_random_edits(project, saved, name):
    text = "é = 1\n" + "x = 1\n\n" * 6 + "\f\n-- a\n# Ü\nlast = 2\n"

    def random_mutants(source):
        random, size, mutants = Random(saved + name), len(source.text), []
        first = source.text.index("é")
        for cuts in [[first, first + 1], [size - 1, size], [first, size]] + [
            sorted(random.sample(range(first, size + 1), random.choice([2, 4, 6]))) for _ in range(12)
        ]:
            spans = zip(cuts[::2], cuts[1::2], strict=True)
            edits = [source.edit(*span, random.choice(["", "ü", "y\nz\n"])) for span in spans]
            mutants.append(Mutant("m", "named", "", tuple(edits)))
        return mutants

    check_patches(project, programs.SAVED[saved](text), name, random_mutants)


@pytest.mark.parametrize("saved", programs.SAVED)
def test_git_applies_diffs_of_generated_mutants(project, saved):
    content = programs.SAVED[saved]("def f(é):\n\f\n\treturn g(\n\t\t'Ü',\n\t\té,\n\t) + 1\n")
    check_patches(project, content, "calc.py", lambda source: mutate(source, Settings())[0])


@pytest.mark.parametrize("seed", range(4))
def test_any_expression_is_found_as_python_would_write_it(seed):
    text = programs.module(Random(seed))
    tree, _ = parse(Source("calc.py", text, "utf-8"))
    for expression in ast.walk(ast.parse(text)):
        if isinstance(expression, ast.expr):
            matches = Snippet(ast.unparse(expression)).matches(tree.nodes, tree)
            assert any(expression.lineno in tree.lines(match.nodes[0]) for match in matches)
            assert {meaning(f"({tree.text(match.nodes[0])})") for match in matches} == {
                meaning(ast.unparse(expression))
            }


def test_a_readable_diff_has_real_characters(project):
    sources = Sources(project({"a.py": "# coding: latin-1\r\né = 1".encode("latin-1")}).root)
    mutant = Mutant("m", "number", "", (sources["a.py"].edit(23, 24, "2"),))
    assert readable_diff(mutant, sources, 0) == "--- a/a.py\n+++ b/a.py\n@@ -2,1 +2,1 @@\n-é = 1\n+é = 2\n"
    assert sources["a.py"].position(23) == (2, 5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_mutant_behaves_in_memory_as_its_diff_does_on_disk(project, seed):
    probe = """
        def behaviour(module):
            results = []
            for function in (module["first"], module["größe"]):
                for arguments in [(0,), (1, 0), (-2, 3), (5, 1)]:
                    try:
                        results.append(repr(function(*arguments)))
                    except Exception as error:
                        results.append(type(error).__name__)
            return results
    """
    content = programs.SAVED[["plain", "crlf", "latin-1"][seed]](programs.module(Random(seed)))
    tiny = project({"calc.py": content, "probe.py": probe})

    def on_disk():
        names = {}
        for name in ("calc.py", "probe.py"):
            exec((tiny.root / name).read_bytes(), names)
        return names["behaviour"](names)

    expected = on_disk()
    test = f"import calc, probe\ndef test_same():\n    assert probe.behaviour(vars(calc)) == {expected}\n"
    mutants = tiny.write({"test_calc.py": test}).mutate("calc.py").mutants
    assert len(mutants) > 30
    for mutant in mutants:
        tiny.write({"calc.py": content, "m.patch": patch_bytes(mutant["diff"])}).git("apply", "m.patch")
        assert (on_disk() == expected) == (mutant["outcome"] in ("survived", "unreached")), mutant


def test_a_diff_has_three_lines_of_context_and_a_hunk_for_each_distant_edit(project, snapshot):
    name = "a b.py"
    sources = Sources(project({name: "".join(f"v{number:02} = 0\n" for number in range(1, 21))}).root)

    def at(*lines, new="1"):
        edits = tuple(sources[name].edit(8 * line - 2, 8 * line - 1, new) for line in lines)
        return Mutant("m", "named", "", edits)

    snapshot(diff(at(16, 1, 8, new="1\nadded"), sources))
    snapshot(readable_diff(at(10), sources))
    assert "@@ -9,1 +11,2 @@" in readable_diff(at(1, 5, 9, new="1\nadded"), sources, 0)
    assert "@@" not in diff(at(10, new="0"), sources)
