"""A mutant is a list of edits to source text, whether a person named it or an operator made it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Edit:
    path: str
    """From the project's root, with forward slashes."""
    start: int
    end: int
    """Character offsets into `Source.text`."""
    replacement: str
    line: int
    end_line: int
    """The lines of the span in the original, from 1, as Python counts them."""


@dataclass(frozen=True, slots=True)
class Mutant:
    id: str
    operator: str
    """The operator's name, or "named" for a campaign's mutant."""
    scope: str
    """The dotted name of the enclosing function or class; empty at module level."""
    edits: tuple[Edit, ...]

    @property
    def path(self) -> str:
        return self.edits[0].path

    @property
    def line(self) -> int:
        return self.edits[0].line
