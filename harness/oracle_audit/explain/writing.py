"""Examples, gathered into a pytest file."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from oracle_audit.explain.example import RESULT, Body, Example, body
from oracle_audit.explain.formatting import formatted
from oracle_audit.explain.program import BUILTINS, DEFINITIONS, bound, is_import, snake, tree

HEADER = '''"""Tests for gaps that mutation testing found.

They pin what the code does today, which may not be what it should do.
Check that each expected value is the intended one before you keep it.
"""
'''
CALLS_PER_TEST = 8
NAME_LENGTH = 76


@dataclass(frozen=True)
class WrittenTest:
    name: str
    body: Body
    mutants: tuple[str, ...]


def tests_for(examples: Mapping[str, Example]) -> list[WrittenTest]:
    """`examples` are by mutant. Those that make the same calls become one test."""
    merged: dict[object, tuple[Example, list[str]]] = {}
    for mutant, example in examples.items():
        key = (example.program, example.raised)
        earlier, mutants = merged.get(key, (example, []))
        checks = tuple(dict.fromkeys((*earlier.checks, *example.checks)))
        merged[key] = replace(earlier, checks=checks), [*mutants, mutant]
    families: dict[object, list[tuple[Example, list[str]]]] = defaultdict(list)
    for example, mutants in merged.values():
        families[_family(example) or example].append((example, mutants))
    tests: dict[str, WrittenTest] = {}
    for family in families.values():
        for start in range(0, len(family), CALLS_PER_TEST):
            part = family[start : start + CALLS_PER_TEST]
            bodies = [body(example) for example, _ in part]
            imports = tuple(dict.fromkeys(line for one in bodies for line in one.imports))
            whole = Body(
                imports, tuple(line for one in bodies for line in one.statements), bodies[0].fixtures
            )
            name = next(name for name in _names(part[0][0], alone=len(part) == 1) if name not in tests)
            tests[name] = WrittenTest(name, whole, tuple(mutant for _, mutants in part for mutant in mutants))
    return list(tests.values())


def _family(example: Example) -> object:
    """Calls of one function that each take a single assertion read best as a table."""
    written = body(example)
    if len(written.statements) == 1 and written.statements[0].startswith("assert") and not written.fixtures:
        return _callee(tree(example.program[-1])), written.imports
    return None


def _callee(node: ast.AST) -> str:
    """The name of what a statement is about."""
    for part in ast.walk(node):
        match part:
            case ast.Call(func=ast.Attribute(attr="run", value=ast.Name(id="asyncio"))):
                pass
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name not in BUILTINS:
                return name
            case ast.Call(
                func=ast.Name(id="repr" | "str" | "len" | "hash" | "getattr" as name),
                args=[ast.Name(id=owner), *_],
            ):
                return f"{owner}_{name}"
            case ast.Subscript(value=ast.Name(id=owner), ctx=context):
                return f"{owner}_{ {ast.Load: 'get', ast.Store: 'set'}.get(type(context), 'delete') }_item"
    names = [getattr(part, "attr", "") or getattr(part, "id", "") for part in ast.walk(node)]
    return next((name for name in names if name and name not in BUILTINS), "")


def _names(example: Example, alone: bool) -> Iterator[str]:
    """Ever more particular names: what is called, with which options, and what is checked."""
    statements = [statement for statement in example.program if not is_import(statement)]
    last = tree(statements[-1])
    while isinstance(last, ast.With):
        last = last.body[-1]
    subject = _subject(example, statements, last)
    options = [part.arg for part in ast.walk(last) if isinstance(part, ast.keyword) and part.arg]
    step, claim = example.checks[0]
    checked = [_aspect(check.claim.text) for check in example.checks] if alone else [""]
    if raised := dict(example.raised).get(step):
        outcome = "exits" if raised.text == "SystemExit" else f"raises_{raised.text}"
        aspects = [outcome, *(f"{outcome}_with_{aspect}" for aspect in checked if aspect not in ("", "str"))]
    elif not claim.text:
        aspects = ["does_not_raise"]
    else:
        aspects = [aspect if aspect not in options else "" for aspect in checked]
    literals = [str(part.value) for part in ast.walk(last) if isinstance(part, ast.Constant)]
    words = [text or "empty" for text in literals if re.fullmatch(r"[\w -]{0,16}", text, re.ASCII)]
    details = [""] * (not options or not alone) + [f"with_{option}" for option in options[-1:]]
    for detail in details + [f"for_{word}" for word in words[:3] if snake(word)]:
        for aspect in aspects:
            yield _test_name(subject, detail, aspect)
    for number in range(2, sys.maxsize):
        yield f"{_test_name(subject, details[0], aspects[0])}_{number}"


def _subject(example: Example, statements: Sequence[str], last: ast.AST) -> str:
    """The function, or the class and its method."""
    action = last.name if isinstance(last, DEFINITIONS) else _callee(last)
    imported = {name for statement in example.program if is_import(statement) for name in bound(statement)}
    made = [name for line in statements if (name := _callee(tree(line))) in imported]
    dotted = re.findall(r"\b([A-Z]\w+)\.\w+\(", "\n".join(statements))
    owner = next(iter([*dotted, *made]), "") if action not in imported else ""
    words = snake(f"{owner}_{action}").split("_")
    words = [word for word in words if not re.fullmatch(r"(obj|func)\d*", word)] or words
    return "_".join(dict.fromkeys(words)) or "result"


def _test_name(subject: str, detail: str, aspect: str) -> str:
    """One that is too long loses the first words of its class's name."""
    name = snake(f"test_{subject}_{detail}_{aspect}")
    if len(name) > NAME_LENGTH and "_" in subject:
        return _test_name(subject.partition("_")[2], detail, aspect)
    return name


def _aspect(claim: str) -> str:
    for mark, aspect in (("recwarn", "warning"), ("captured.", "output"), ("caplog", "log")):
        if mark in claim:
            return aspect
    subject = re.split(r" == | is ", claim.rpartition(" in ")[2] if claim[:1] in "'\"" else claim)[0]
    words = re.findall(
        r"^(repr|str|len)\(|\.(\w+)|\['(\w+)'\]", subject.replace(RESULT, "x").replace("excinfo.value", "x")
    )
    return next(
        (word for word in map("".join, reversed(words)) if word not in ("join", "split", "getvalue")), ""
    )


def self_contained(test: WrittenTest) -> WrittenTest:
    """With its imports inside it, so that one that fails takes no other test along."""
    statements = (*test.body.imports, *test.body.statements)
    return replace(test, body=test.body._replace(imports=(), statements=statements))


def file_text(tests: Sequence[WrittenTest], own: Collection[str] = (), header: str = HEADER) -> str:
    """`own` holds the names of the project's packages, whose imports come last."""
    owners: dict[str, str] = {}
    functions = []
    for test in tests:
        # A name that two tests import from different places is imported inside the second.
        local = [line for line in test.body.imports if _clashes(line, owners)]
        statements = (*local, *test.body.statements)
        functions.append(formatted(test.body._replace(statements=statements).function(test.name)))
    shared = dict.fromkeys(line for test in tests for line in test.body.imports if not _clashes(line, owners))
    top = "\n".join(filter(None, [header, _import_block(shared, own)]))
    return "\n\n".join(filter(None, [top, *functions]))


def _clashes(statement: str, owners: dict[str, str]) -> bool:
    # `import a.b` and `import a.c` bind the same `a`.
    origin = statement.partition(".")[0] if statement.startswith("import ") else statement
    return any(owners.setdefault(name, origin) != origin for name in bound(statement))


def _import_block(statements: Iterable[str], own: Collection[str]) -> str:
    """Grouped and sorted as isort would."""
    plain: list[str] = []
    members: dict[str, list[str]] = defaultdict(list)
    for statement in statements:
        if statement.startswith("import "):
            plain.append(statement)
        else:
            module, _, name = statement.partition(" import ")
            members[module].append(name)
    lines = sorted(plain)
    for module, names in sorted(members.items()):
        names.sort(key=lambda name: (not name.isupper(), not name[0].isupper(), name.lower()))
        line = f"{module} import {', '.join(names)}"
        lines.append(
            line if len(line) <= 88 else f"{module} import (\n" + "".join(f"    {n},\n" for n in names) + ")"
        )
    sections: dict[int, list[str]] = defaultdict(list)
    for line in lines:
        package = line.split()[1].partition(".")[0]
        sections[0 if package in sys.stdlib_module_names else 2 if package in own else 1].append(line)
    return "\n".join("\n".join(section) + "\n" for _, section in sorted(sections.items()))
