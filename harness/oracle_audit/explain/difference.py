"""What two observations disagree on, and the assertions that would show it."""

import datetime
import difflib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from oracle_audit.explain.example import RESULT, Check, Example
from oracle_audit.explain.observation import OUTCOME, Fact, Observation, Relation, Subject
from oracle_audit.explain.program import Code, Program, uses_private

WHOLE_TEXT = 130
WHOLE_LINE = 400
WHOLE_VALUE = 160
SHOWN = 300
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}|\b\d{13,}\b(?=[:>])")
_BUILTIN_KINDS = ("int", "float", "str", "bytes", "list", "tuple", "dict", "set")


class Difference(NamedTuple):
    private: bool
    """Whether it shows only through a private name."""
    weakness: int
    subject: Subject
    check: Check
    original: str
    mutant: str


def disagreements(original: Observation, mutant: Observation) -> list[Subject]:
    """Subjects up to the first statement that raises in only one of them: a test would end there."""
    subjects = []
    for subject, fact in original.facts.items():
        other = mutant.facts.get(subject)
        if other is None or other[:2] != fact[:2]:
            subjects.append(subject)
            if subject[1] == OUTCOME:
                return subjects + [key for key in original.facts if key == (subject[0], RESULT)]
    return subjects


def differences(
    program: Program,
    original: Observation,
    again: Observation,
    mutant: Observation,
    is_local: Callable[[str], bool],
) -> list[Difference]:
    """Best first. `again` is a second run of the original: what changed in it is no difference."""
    year = str(datetime.date.today().year)

    def is_stable(text: str) -> bool:
        return not (
            is_local(text) or _ADDRESS.search(text) or (year in text and year not in "".join(program))
        )

    found = []
    for subject in disagreements(original, mutant):
        step, expression = subject
        fact, other, repeated = original.facts[subject], mutant.facts.get(subject), again.facts.get(subject)
        if repeated is None or again.raised != original.raised:
            continue
        if fact.kind == "int" and "".join(program[step : step + 1]).startswith("hash("):
            continue  # A hash differs between processes, and between versions of Python.
        for weakness, claim in _claims(expression, fact, repeated, other, is_stable):
            statements = [*program[: step + 1], *claim.needs, claim.text.replace(RESULT, "result") or "pass"]
            outcome = mutant.facts.get((step, OUTCOME))
            ends_otherwise = outcome and outcome[:2] != original.facts[step, OUTCOME][:2]
            other = outcome if ends_otherwise else other
            found.append(
                Difference(
                    any(map(uses_private, statements)),
                    weakness + _indirection(expression) + (other is None),
                    subject,
                    Check(step, claim),
                    _describe(expression, fact, other),
                    _describe(OUTCOME if ends_otherwise else expression, other, fact),
                )
            )
    return sorted(
        found,
        key=lambda found: (found.private, found.weakness, found.subject[0], len(found.check.claim.text)),
    )


def _indirection(expression: str) -> int:
    wrapped = {"list": 2, "repr": 3, "len": 3}.get(expression.partition("(")[0], 0)
    return expression.count(".") + expression.count("[") + wrapped


def _claims(
    subject: str, fact: Fact, repeated: Fact, other: Fact | None, is_stable: Callable[[str], bool]
) -> Iterator[tuple[int, Code]]:
    """Assertions that should hold only for the original, each with a penalty for being less direct."""
    text, needs = fact.value
    steady = repeated[:2] == fact[:2] and is_stable(text)
    if subject == OUTCOME:
        if steady:
            yield (0 if fact.relation is Relation.RAISES else 3), Code("")
    elif fact.relation is Relation.INSTANCE:
        if steady and text not in ("object", "function"):
            yield 2, Code(f"isinstance({subject}, {text})", needs)
        elif other and other.kind == "NoneType":
            yield 4, Code(f"{subject} is not None")
    else:
        if steady and fact.kind == "float" and len(text) > 12:
            yield 0, Code(f"{subject} == pytest.approx({fact.raw:.7g})", ("import pytest",))
        elif steady and len(text) <= _longest(fact):
            yield 0, Code(f"{subject} {fact.relation.value} {text}", needs)
        elif (
            other
            and isinstance(fact.raw, str)
            and isinstance(other.raw, str)
            and isinstance(repeated.raw, str)
        ):
            yield from _phrases(subject, fact.raw, repeated.raw, other.raw, is_stable)
        elif steady and len(text) <= 4 * WHOLE_VALUE:
            yield 5, Code(f"{subject} {fact.relation.value} {text}", needs)
        other_kind = fact.kind == repeated.kind and (not other or other.kind != fact.kind)
        if other_kind and fact.kind in _BUILTIN_KINDS and not subject.startswith(("str(", "repr(", "len(")):
            yield 6, Code(f"isinstance({subject}, {fact.kind})")


def _longest(fact: Fact) -> int:
    if fact.kind != "str":
        return WHOLE_VALUE
    return WHOLE_TEXT if "\n" in fact.raw.strip() else WHOLE_LINE


def _phrases(
    subject: str, text: str, repeated: str, other: str, is_stable: Callable[[str], bool]
) -> Iterator[tuple[int, Code]]:
    """A few words of a text that is too long or too changeable to assert whole."""
    words, others = text.split(), other.split()
    flat, flat_again, flat_other = (" ".join(part.split()) for part in (text, repeated, other))
    # Where long text wraps often depends on the terminal.
    haystack = subject if flat == text.strip() else f"' '.join({subject}.split())"
    changes = difflib.SequenceMatcher(None, words, others, autojunk=False).get_opcodes()
    for _, start, end, _, _ in [change for change in changes if change[0] != "equal"][:3]:
        end = min(end, start + 10)
        for before, after in ((2, 2), (0, 2), (2, 0), (1, 1), (0, 1), (1, 0), (0, 0)):
            phrase = " ".join(words[max(0, start - before) : end + after])
            if (
                phrase in flat_again
                and phrase not in flat_other
                and is_stable(phrase)
                and len(phrase) < WHOLE_TEXT
            ):
                yield 1, Code(f"{phrase!r} in {haystack}")
                return
    ends = [(" ".join(words[:n]), "startswith") for n in (3, 2, 1)]
    ends += [(" ".join(words[-n:]), "endswith") for n in (3, 2, 1)]
    for phrase, method in [*ends, (text[:12], "startswith"), (text[-8:], "endswith")]:
        if getattr(repeated, method)(phrase) and not getattr(other, method)(phrase) and is_stable(phrase):
            yield 2, Code(f"{subject}.{method}({phrase!r})")
            return


def _describe(subject: str, fact: Fact | None, other: Fact | None) -> str:
    name = subject.replace(RESULT, "result").replace("excinfo.value", "error")
    name = (
        name.replace("captured.out", "stdout")
        .replace("captured.err", "stderr")
        .replace("recwarn", "warnings")
    )
    if fact is None:
        return f"{name} is not this file" if name.endswith("].filename") else f"has no {name}"
    if fact.relation is Relation.RETURNS:
        return "raises nothing"
    if fact.relation is Relation.RAISES:
        return f"raises {fact.kind}({_excerpt(repr(fact.raw), '') if fact.raw else ''})"
    if fact.relation is Relation.INSTANCE:
        value = f"an instance of {fact.kind}"
    else:
        value = _excerpt(fact.value.text, other.value.text if other else "")
    return f"returns {value}" if subject == RESULT else f"{name} is {value}"


def _excerpt(text: str, other: str) -> str:
    """The text, or the part of it around where it leaves the other."""
    if len(text) <= SHOWN:
        return text
    common = next((n for n, pair in enumerate(zip(text, other, strict=False)) if pair[0] != pair[1]), 0)
    start = max(0, common - SHOWN // 4)
    return "..." * bool(start) + text[start : start + SHOWN // 2] + "..." * (start + SHOWN // 2 < len(text))


def example_of(program: Program, original: Observation, difference: Difference) -> Example:
    step = difference.check.step
    raised = tuple((index, kind) for index, kind in original.raised.items() if index <= step)
    return Example(program[: step + 1], raised, (difference.check,), original.warned)
