"""The types in a results file, checked as it is read so that a damaged one fails there and not later."""

from typing import Any, NamedTuple

from oracle_audit.explain.finding import Kind


class Each(NamedTuple):
    """A list, or an object with any keys, whose members have one shape."""

    container: type
    member: Any


class Maybe(NamedTuple):
    """Absent, null, or of this shape."""

    shape: Any


_NUMBER = int | float
_TEXTS, _NAMED_TEXTS = Each(list, str), Each(dict, str)
_EDIT = {"path": str, "start": int, "end": int, "replacement": str, "line": int, "end_line": int}
_RESULT = {
    **dict.fromkeys(("test", "outcome", "message", "location", "input"), str),
    "facts": Each(list, {"kind": str}),
}
_MUTANT = {
    **dict.fromkeys(("id", "operator", "scope", "diff", "reason", "route"), str),
    "killed_by": Maybe(str),
    "cached": bool,
    "seconds": _NUMBER,
    "tests_run": int,
    "edits": Each(list, _EDIT),
    "results": Each(list, _RESULT),
    "accepted": Maybe({"disposition": str, "reason": str}),
    "finding": Maybe({"finding": Kind, "summary": str}),
    "holds": Maybe(bool),
}
RUN = {
    **dict.fromkeys(("tests", "pending", "missing_shards", "notes", "pytest_args"), _TEXTS),
    **dict.fromkeys(("set_aside", "unparsed", "inputs"), _NAMED_TEXTS),
    **dict.fromkeys(("seconds", "floor_seconds"), Maybe(_NUMBER)),
    **dict.fromkeys(("seed", "population"), Maybe(int)),
    **dict.fromkeys(("complete", "matrix"), bool),
    "commit": Maybe(str),
    "plan": str,
    "out_of_date": int,
    "skipped": Each(dict, int),
    "shard": Maybe({"number": int, "of": int}),
    "mutants": Each(list, _MUTANT),
}


def check_shape(value: Any, shape: Any, field: str = "") -> None:
    """Raises KeyError for a missing field, TypeError for a wrong type, and ValueError for an unknown name."""
    if isinstance(shape, Maybe):
        if value is not None:
            check_shape(value, shape.shape, field)
        return
    if shape is Kind:
        value = Kind(value)
    kind = shape.container if isinstance(shape, Each) else dict if isinstance(shape, dict) else shape
    fits = isinstance(value, kind)
    if not fits:
        raise TypeError(f'"{field}" holds {value!r:.60}')
    if isinstance(shape, Each):
        for member in value.values() if kind is dict else value:
            check_shape(member, shape.member, field)
    elif isinstance(shape, dict):
        for name, inner in shape.items():
            check_shape(value.get(name) if isinstance(inner, Maybe) else value[name], inner, name)
