"""Mutants as the source has them today, whether or not they have been run."""

from collections.abc import Collection, Iterable
from pathlib import Path

from oracle_audit.discovery import source_files
from oracle_audit.evidence.results import ids_by_origin
from oracle_audit.mutation.generate import Generated, generate
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project
from oracle_audit.settings import load_settings
lazy from oracle_audit.mutation.campaign import load_campaign
lazy from oracle_audit.mutation.named import resolve


class Current:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._settings = load_settings(root)
        self.sources = Sources(root)

    def ids_in(self, files: Collection[str]) -> dict[str, set[str]]:
        """A file that is gone has no mutants. One that cannot be read is left out: it may yet have them."""
        generated = self._generate(name for name in files if (self._root / name).is_file())
        return ids_by_origin(generated.mutants, (name for name in files if name not in generated.unreadable))

    def like(self, name: str) -> dict[str, Mutant]:
        """The mutants among which this id would be."""
        if "/" in name:
            mutants = resolve(load_campaign(self._root, self._settings, name.partition("/")[0]), self.sources)
        else:
            mutants = self._generate(source_files(self._root, self._settings).files).mutants
        return {mutant.id: mutant for mutant in mutants}

    def _generate(self, files: Iterable[str]) -> Generated:
        return generate(
            sorted(files), self.sources, self._settings, Project(self._root, self._root).state_dir()
        )
