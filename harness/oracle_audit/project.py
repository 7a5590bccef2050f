"""The project under audit."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Project:
    root: Path
    """The content to test: pytest's rootdir, in the checkout or in an export of a commit."""
    home: Path
    """The same folder in the user's checkout. Imports that lead here go to the workspace instead."""

    def state_dir(self) -> Path:
        """The one folder that a run writes to, made on first use."""
        folder = self.home / ".audit"
        ignore = folder / ".gitignore"
        if not ignore.exists():
            folder.mkdir(exist_ok=True)
            ignore.write_text("*\n")
        return folder
