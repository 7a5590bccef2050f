"""The reasons for which a generated mutant is left out."""

NOISE = {
    "logging": "in logging calls",
    "annotations": "in annotations and typing-only arguments",
    "type-checking": "in TYPE_CHECKING blocks",
    "docstrings": "in docstrings",
    "migrations": "in Django migrations",
    "exports": "in __all__",
    "data-tables": "in tables of over 256 constants outside functions",
    "builtin-arguments": "that take away an argument of len or isinstance",
}

_OTHERS = {
    "pragma": 'under "# pragma: no mutate"',
    "exclude_operators": "left out by the setting exclude_operators",
    "exclude_calls": "left out by the setting exclude_calls",
    "exclude_lines": "left out by the setting exclude_lines",
    "invalid": "that do not compile",
    "unchanged": "that compile to the same code as the original",
    "duplicate": "that compile to the same code as another mutant",
}


def describe(reason: str) -> str:
    """Words to follow a count of mutants."""
    if reason in NOISE:
        return f'{NOISE[reason]} (include_noise = ["{reason}"] brings them back)'
    # A results file from a later version may give other reasons.
    return _OTHERS.get(reason, f"for the reason {reason!r}")
