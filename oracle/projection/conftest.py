import json
from typing import NamedTuple

import pytest

from subjects.projection.cli import EXAMPLE, main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)


@pytest.fixture
def example():
    """The bundled fixture, as data to change."""
    return json.loads(EXAMPLE.read_bytes())


@pytest.fixture
def command(capsys, tmp_path):
    """Run the command in this process: on the bundled example, or `on` the given bytes or data."""

    def run(*arguments, on=None):
        if on is not None:
            path = tmp_path / "fixture.json"
            path.write_bytes(on if isinstance(on, bytes) else json.dumps(on).encode())
            arguments = (*arguments, str(path))
        return Result(main(arguments), *capsys.readouterr())

    return run
