"""Plain pytest can still fail or hang after its last test."""

import pytest

from tests.pitfalls.helpers import agree

pytestmark = pytest.mark.slow

POOL = """
    OPEN = []

    def connect(name):
        OPEN.append(name)

    def close_all():
        return ", ".join(OPEN)
"""
TEST_POOL = "import pool\ndef test_connects(): pool.connect('a')\ndef test_other(): pass\n"


@pytest.mark.parametrize("hook", ["sessionfinish", "terminal_summary", "unconfigure"])
def test_code_that_a_closing_hook_calls(project, hook):
    conftest = f"import pool\ndef pytest_{hook}():\n    pool.close_all()\n"
    agree(project({"pool.py": POOL, "conftest.py": conftest, "test_pool.py": TEST_POOL}))


def test_an_exit_handler_that_never_ends(project):
    files = {
        "queues.py": "def is_done(queue):\n    return not queue\n",
        "conftest.py": "import atexit, queues\n@atexit.register\ndef drain():\n    while not queues.is_done([]): pass\n",
        "test_queues.py": "def test(): pass\n",
    }
    agree(project(files))


def test_a_process_that_is_no_daemon(project):
    test = """
        import multiprocessing, signal, helpers

        def test():
            multiprocessing.Process(target=signal.pause, daemon=helpers.is_daemon()).start()
    """
    agree(
        project({"helpers.py": "def is_daemon():\n    return True\n", "test_helpers.py": test}), "helpers.py"
    )
