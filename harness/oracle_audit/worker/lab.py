"""What an `engine.job.Task` may do in its fork."""

import gc
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp

import pytest

from oracle_audit.worker.guard import Refused
from oracle_audit.worker.instruments import Instruments
from oracle_audit.worker.runner import Runner
from oracle_audit.worker.swap import CannotSwap, Installed, LiveFunctions

Swap = Installed

__all__ = ["Lab", "Refused", "Swap"]


class Lab:
    def __init__(
        self,
        instruments: Instruments,
        runner: Runner,
        tests: Mapping[str, pytest.Item],
        functions: LiveFunctions,
    ) -> None:
        self._instruments, self._runner, self._tests, self._functions = instruments, runner, tests, functions
        self.root = instruments.site["root"]
        self.run_name = instruments.site["run_name"]
        self.scratch = mkdtemp()

    @property
    def refusals(self) -> int:
        """How often the seal has refused something, even if the caller swallowed the error."""
        return self._instruments.guard.refusals

    def run_test(self, node_id: str) -> bool:
        return self._runner.run_one(node_id, self._tests[node_id], None)

    def swap(self, edits: Sequence[tuple[str, int, int, str]]) -> Swap | None:
        """Edits are (path, start, end, replacement). None if they cannot be installed in a live process."""
        from oracle_audit.engine.outline import outlines_of
        from oracle_audit.engine.patch import swaps_for
        from oracle_audit.mutation.mutant import Edit

        outlines = outlines_of(Path(self.root))
        located = [
            Edit(
                name,
                start,
                end,
                text,
                outlines[name].line_at(start),
                outlines[name].line_at(max(start, end - 1)),
            )
            for name, start, end, text in edits
        ]
        swaps = swaps_for(located, outlines)
        if swaps is None:
            return None
        # The collector lists only what was made since the fork.
        self._functions.add(gc.get_objects())
        try:
            return self._functions.prepare(swaps)
        except CannotSwap:
            return None

    def seal(self) -> None:
        """From now on: no writes outside `scratch`, no programs, no connections."""
        self._instruments.guard.seal(self.scratch)

    def report(self, value: object) -> None:
        self._instruments.log.emit("report", value)
