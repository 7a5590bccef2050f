import textwrap

from oracle_audit.mutation.mutator import mutate
from oracle_audit.mutation.source import Source
from oracle_audit.settings import Settings


def source_of(code):
    return Source("pkg/calc.py", textwrap.dedent(code).lstrip("\n"), "utf-8")


def mutated_texts(code, **settings):
    """Each mutant's whole text, and the counts of those skipped."""
    source = source_of(code)
    mutants, skipped = mutate(source, Settings(**settings))
    return [source.edited(mutant.edits) for mutant in mutants], dict(skipped)


def mutated_lines(code, **settings):
    """The numbers of the lines that have a mutant."""
    return sorted({mutant.line for mutant in mutate(source_of(code), Settings(**settings))[0]})
