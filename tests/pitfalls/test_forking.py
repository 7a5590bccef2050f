"""What a fork would break, or carry from one mutant to the next."""

import textwrap

import pytest

from tests.pitfalls.helpers import CALC, agree, outcomes

# Set-up at import, and a check that holds in plain pytest. Both tests run the check.
STATES = {
    "pool-at-import": (
        "pool = concurrent.futures.ThreadPoolExecutor(1); pool.submit(int).result()",
        "assert pool.submit(int).result() == 0",
    ),
    "exit-hook": (
        "folder = tempfile.mkdtemp(); atexit.register(shutil.rmtree, folder); kept = tempfile.TemporaryDirectory()",
        "assert os.path.isdir(folder) and os.path.isdir(kept.name)",
    ),
    "pool-in-tests": (
        "pool = concurrent.futures.ThreadPoolExecutor(1)",
        "assert pool.submit(int).result() == 0",
    ),
    "process-id": ("pid = os.getpid()", "assert os.getpid() == pid"),
    "singleton": ("calls = []", "calls.append(1); assert len(calls) <= 2"),
    "file-offset": ("file = open('data.txt', 'rb', buffering=0)", "assert file.read(1) == b'x'"),
    "seeded-random": (
        "random.seed(1); twin = random.Random(1); expected = [twin.random(), twin.random()]",
        "assert random.random() in expected",
    ),
    "database-connection": (
        "db = sqlite3.connect(tempfile.mkdtemp() + '/db'); db.execute('create table t (n)')",
        "db.execute('insert into t values (1)'); db.commit(); assert len([*db.execute('select * from t')]) <= 2",
    ),
    "temp-folder": (
        "folder = tempfile.mkdtemp()",
        "tempfile.mkdtemp(dir=folder); assert len(os.listdir(folder)) <= 2",
    ),
    "child-at-import": (
        "child = subprocess.Popen(['cat', '-n'], stdin=-1, stdout=-1, bufsize=0)",
        "child.stdin.write(b'x\\n'); assert int(child.stdout.readline().split()[0]) <= 2",
    ),
    "event-loop": (
        "loop = asyncio.new_event_loop()",
        "assert loop.run_until_complete(loop.run_in_executor(None, int)) == 0",
    ),
    "shared-memory": ("count = multiprocessing.Value('i')", "count.value += 1; assert count.value <= 2"),
    "changed-folder": ("os.chdir(tempfile.mkdtemp()); here = os.getcwd()", "assert os.getcwd() == here"),
}
FAST = ("pool-at-import", "exit-hook")
MODULES = (
    "asyncio, atexit, concurrent.futures, multiprocessing, os, random, shutil, sqlite3, subprocess, tempfile"
)


def files_for(at_import, check):
    test = f"""
        from calc import add, loose

        def check():
            {check}

        def test_add():
            check()
            assert add(2, 3) == 5

        def test_loose():
            check()
            loose(2, 3)
            assert more(2, 3) is not None
    """
    return {
        "calc.py": CALC + "\n    def more(a, b):\n        return a * b + a - b\n",
        "data.txt": "xx",
        "test_calc.py": f"from calc import more\n{at_import}\n{textwrap.dedent(test)}",
    }


@pytest.mark.parametrize(
    "state", [pytest.param(state, marks=() if state in FAST else pytest.mark.slow) for state in STATES]
)
def test_state_made_at_import(project, state):
    at_import, check = STATES[state]
    run = agree(project(files_for(f"import {MODULES}\n{at_import}", check)))
    assert outcomes(run, "more") == {"survived"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("at_import", "check"),
    [
        ("import numpy", "assert (numpy.eye(200) @ numpy.eye(200)).sum() == 200"),
        (
            "import gevent.monkey; gevent.monkey.patch_all(); pool = gevent.get_hub().threadpool; pool.apply(int)",
            "assert gevent.spawn(int).get() == pool.apply(int) == 0",
        ),
    ],
    ids=["numpy", "gevent"],
)
def test_native_libraries(project, with_plugins, at_import, check):
    files = files_for(at_import, check) | {"pytest.ini": "[pytest]\naddopts = -p no:randomly\n"}
    files["calc.py"] += "\n    AT_IMPORT = True\n"
    agree(project(files), python_for=with_plugins)
