import socket
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

pytest.register_assert_rewrite("tests.pitfalls.helpers")

from benchmarks.corpus import CHECKOUT, default_cache, make_environment  # noqa: E402
from oracle_audit.files import locked  # noqa: E402
from tests.pitfalls.helpers import marked_processes  # noqa: E402


@pytest.fixture(scope="session")
def with_plugins():
    """A `python_for` whose environment has the packages of requirements.txt. It is kept between runs."""
    lines = Path(__file__).with_name("requirements.txt").read_text().splitlines()
    requirements = [*(line for line in lines if not line.startswith("#")), f"--editable={CHECKOUT}"]
    folder = default_cache() / "{}.{}".format(*sys.version_info)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        python = make_environment(folder / "plugins", sys.executable, requirements)
    return lambda root: python


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def mark(tmp_path):
    """A value for the variable PITFALL. Processes that carry it end with the test."""
    yield str(tmp_path)
    for process in marked_processes(str(tmp_path)):
        with suppress(psutil.Error):
            process.kill()
