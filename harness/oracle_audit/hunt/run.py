"""A gap hunt, from paths to verdicts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from oracle_audit.discovery import source_files
from oracle_audit.engine.job import Job
from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import ids_by_origin
from oracle_audit.hunt.arguments import hunt_arguments
from oracle_audit.mutation.ahead import generating
from oracle_audit.mutation.generate import generate
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.skips import describe
from oracle_audit.render.terminal import wrapped
from oracle_audit.render.text import count, duration
from oracle_audit.session import Session
lazy from oracle_audit.evidence.store import Store

if TYPE_CHECKING:
    from oracle_audit.engine.engine import Engine


def hunt(session: Session, paths: Sequence[Path], folder: Path) -> None:
    """`paths`, and the `folder` in which the user stands, are from the project's root."""
    arguments = hunt_arguments(session.project.root, folder, session.request.pytest_args, session.settings)
    files, helpers = _files(session, paths, folder), session.request.jobs or os.cpu_count() or 1
    with (
        generating(files, session.sources, session.settings, session.project.state_dir(), helpers) as wait,
        session.engine(arguments, tolerate_red=True) as engine,
    ):
        wait()
        chosen = _choose(session, engine, _generate(session, files))
        if not chosen:
            return
        baseline = engine.baseline()
        jobs = session.jobs_for([Job(mutant) for mutant in chosen])
        passing = count(sum(not test.skipped for test in baseline.tests), "passing test")
        work = f"{count(len(chosen), 'mutant')} in {count(len({m.path for m in chosen}), 'file')}"
        expected = (
            "" if session.request.scheduler else f" Expected time: {duration(engine.expected_seconds(jobs))}."
        )
        print(wrapped(f"{work}; {passing}.{expected}"))
        session.run(engine, jobs)


def _files(session: Session, paths: Sequence[Path], folder: Path) -> Sequence[str]:
    root, only = session.project.root, session.request.only
    remembered: set[str] = set()
    if only and not paths:
        # The ids may come from a run on paths that lie outside the project's own source.
        origins = Store(session.project.home).origins()
        remembered = {origins[name] for name in only if name in origins and (root / origins[name]).is_file()}
        if all(origins.get(name) in remembered for name in only):
            return sorted(remembered)
    files = source_files(root, session.settings, paths, Path() if only else folder).files
    return sorted({*files, *remembered})


def _generate(session: Session, files: Sequence[str]) -> Sequence[Mutant]:
    request = session.request
    generated = generate(files, session.sources, session.settings, session.project.state_dir())
    session.existing |= ids_by_origin((), (name for name in files if name not in generated.unreadable))
    if session.changes:
        changed = session.changes.files
        session.unparsed = {name: why for name, why in generated.unreadable.items() if name in changed}
    elif not request.only:
        session.skipped, session.unparsed = generated.skipped, generated.unreadable
        if not generated.mutants and not generated.unreadable:
            skipped = "; ".join(f"{n:,} {describe(reason)}" for reason, n in generated.skipped.items())
            cause = f"all of the mutants were skipped: {skipped}" if skipped else "no operator applies there"
            place = files[0] if len(files) == 1 else count(len(files), "file")
            raise UsageError(f"Nothing to mutate in {place}: {cause}. Name a path that holds logic.")
    return generated.mutants


def _choose(session: Session, engine: Engine, mutants: Sequence[Mutant]) -> list[Mutant]:
    changes = session.changes
    if not (changes and changes.files):
        return session.select(mutants)

    def killer_changed(mutant: Mutant) -> bool:
        engine.baseline()
        return engine.former_killer_changed(mutant, changes.files)

    return session.select(mutants, killer_changed)
