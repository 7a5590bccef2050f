"""A program with assertions about it, and the pytest test that it is written as."""

import ast
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from oracle_audit.explain.program import (
    FIXTURES,
    Code,
    Program,
    bound,
    free,
    is_expression,
    is_import,
    joined,
    tree,
)

RESULT = "\0"
"""In a check, the value of its statement."""
_IMPLIED_BY_THE_WHOLE = re.compile(rf"{RESULT}\[[^]]+\] == .*|len\({RESULT}\) == \d+")


class Check(NamedTuple):
    step: int
    """The statement that it follows; past the last for the final state."""
    claim: Code
    """What to assert. Empty if it is enough that the statement raises, or that it does not."""


@dataclass(frozen=True)
class Example:
    program: Program
    raised: tuple[tuple[int, Code], ...]
    checks: tuple[Check, ...]
    warns: bool

    def plain(self) -> Any:
        raised = [(step, tuple(kind)) for step, kind in self.raised]
        return self.program, raised, [(step, tuple(claim)) for step, claim in self.checks], self.warns

    @classmethod
    def from_plain(cls, data: Any) -> Example:
        program, raised, checks, warns = data
        return cls(
            tuple(program),
            tuple((step, Code(text, tuple(needs))) for step, (text, needs) in raised),
            tuple(Check(step, Code(text, tuple(needs))) for step, (text, needs) in checks),
            warns,
        )


class Body(NamedTuple):
    imports: Program
    statements: Program
    fixtures: tuple[str, ...]

    def function(self, name: str) -> str:
        lines = [line for statement in self.statements for line in statement.split("\n")]
        indented = "\n".join(f"    {line}".rstrip() for line in lines)
        return f"def {name}({', '.join(self.fixtures)}):\n{indented}\n"


def body(example: Example) -> Body:
    raised = dict(example.raised)
    taken = {name for statement in example.program for name in bound(statement)}
    imports = [statement for statement in example.program if is_import(statement)]
    needs = [code.needs for code in (*raised.values(), *(check.claim for check in example.checks))]
    statements: list[str] = []
    for step, statement in enumerate((*example.program, "")):
        claims = list(dict.fromkeys(claim.text for at, claim in example.checks if at == step and claim.text))
        if step in raised:
            needs.append(("import pytest",))
            statements += _raising(statement, raised[step].text, claims)
        elif not statement:
            statements += _final(claims)
        elif not is_import(statement):
            statements += _returning(statement, claims, taken)
    used = {name for statement in statements for name in free(statement)}
    if "caplog" in used:
        needs.append(("import logging",))
        statements.insert(0, "caplog.set_level(logging.DEBUG)")
    if "islice" in used:
        needs.append(("from itertools import islice",))
    # Without `recwarn`, a project that turns warnings into errors would fail the test.
    fixtures = tuple(name for name in FIXTURES if name in used or (name == "recwarn" and example.warns))
    extra = [need for need in joined(*needs) if not bound(need) <= taken]
    return Body(tuple(dict.fromkeys([*imports, *extra])), tuple(statements or ["pass"]), fixtures)


def _raising(statement: str, kind: str, claims: list[str]) -> list[str]:
    indented = "\n".join(f"    {line}" for line in statement.split("\n"))
    opening = f"with pytest.raises({kind}){' as excinfo' if claims else ''}:"
    return [f"{opening}\n{indented}", *(f"assert {claim}" for claim in claims)]


def _returning(statement: str, claims: list[str], taken: set[str]) -> list[str]:
    if not claims or not is_expression(statement):
        return [statement]
    node: Any = tree(statement)
    if any(claim.startswith((f"{RESULT} == {{", f"{RESULT} == [")) for claim in claims):
        claims = [claim for claim in claims if not _IMPLIED_BY_THE_WHOLE.fullmatch(claim)]
    simple = isinstance(node.value, ast.Call | ast.Attribute | ast.Subscript | ast.Name)
    if claims in ([f"{RESULT} is True"], [f"{RESULT} is False"]) and isinstance(node.value, ast.Compare):
        return [f"assert {statement}" if claims[0].endswith("True") else f"assert not ({statement})"]
    if isinstance(node.value, ast.Name) or (len(claims) == 1 and len(statement) + len(claims[0]) < 90):
        return [
            f"assert {claim}".replace(RESULT, statement if simple else f"({statement})") for claim in claims
        ]
    name = "result" if "result" not in taken else "actual"
    return [f"{name} = {statement}", *(f"assert {claim}".replace(RESULT, name) for claim in claims)]


def _final(claims: list[str]) -> list[str]:
    statements = [f"assert {claim}" for claim in claims]
    if any(re.search(r"\bcaptured\.(out|err)\b", claim) for claim in claims):
        statements.insert(0, "captured = capsys.readouterr()")
    for stream, name in (("out", "output"), ("err", "errors")):
        flat = f"' '.join(captured.{stream}.split())"
        if any(flat in claim for claim in claims):
            statements = [statement.replace(flat, name) for statement in statements]
            statements.insert(1, f"{name} = {flat}")
    return statements
