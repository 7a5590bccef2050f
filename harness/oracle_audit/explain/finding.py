"""The five findings, and how reports read them."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

TESTS_SHOWN = 5


class Kind(StrEnum):
    """Surest gap first."""

    UNASSERTED = "unasserted"
    UNTESTED_INPUT = "untested-input"
    UNREACHED = "unreached"
    NO_DIFFERENCE = "no-difference"
    NOT_COMPARABLE = "not-comparable"


class Detail(NamedTuple):
    label: str
    text: str
    code: bool


_QUOTED = {
    "test": "Existing test",
    "call": "Input",
    "original": "Original",
    "mutant": "Mutant",
    "killing_test": "A test that kills it",
}


def rank(finding: Mapping[str, Any] | None) -> int:
    """A sort key that puts the surest gaps first, and mutants without a finding last."""
    return list(Kind).index(Kind(finding["finding"])) if finding else len(Kind)


def details(finding: Mapping[str, Any]) -> list[Detail]:
    """What a finding rests on, in reading order."""
    shown = [Detail(label, finding[key], code=True) for key, label in _QUOTED.items() if finding.get(key)]
    if nearest := finding.get("nearest"):
        shown.append(Detail("Nearest line reached", f"{nearest['path']}:{nearest['line']}", code=True))
        tests = list(nearest["tests"][:TESTS_SHOWN])
        if more := len(nearest["tests"]) - len(tests):
            tests.append(f"and {more} more")
        shown.append(Detail("Reached by", "\n".join(tests) or "imports only", code=bool(tests)))
    return shown
