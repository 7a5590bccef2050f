"""A child interpreter runs the mutant, however it is started."""

import textwrap

import pytest

from tests.pitfalls.helpers import agree, outcomes

TOOL = """
    def add(a, b):
        return a + b

    def loose(a, b):
        return a * b

    def work(a, b):
        loose(a, b)
        return add(a, b)
"""
CHILDREN = {
    "replaced-environment": "assert output([sys.executable, ROOT / 'cli.py'], cwd=tmp_path, env={}) == 5",
    "module": "assert output([sys.executable, '-m', 'cli']) == 5",
    "no-site": "assert output([sys.executable, '-S', '-E', 'cli.py']) == 5",
    "shell": "assert output(f'env -i {shlex.quote(sys.executable)} cli.py | cat', shell=True) == 5",
    "os-system": "assert os.system(f'{shlex.quote(sys.executable)} cli.py | grep -qx 5') == 0",
    "asyncio": """
        async def run():
            child = await asyncio.create_subprocess_exec(sys.executable, "cli.py", stdout=subprocess.PIPE)
            return (await child.communicate())[0]
        assert int(asyncio.run(run())) == 5
    """,
    "copied-elsewhere": """
        for name in ("cli.py", "tool.py"):
            shutil.copy(ROOT / name, tmp_path)
        assert output([sys.executable, "cli.py"], cwd=tmp_path) == 5
    """,
    "os-fork": """
        import tool
        if not (child := os.fork()):
            try:
                os._exit(int(tool.work(2, 3) != 5))
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
    """,
    **{
        method: f"""
            import tempfile, tool
            tempfile.tempdir = "/tmp"  # A socket's path has to be short.
            with multiprocessing.get_context({method!r}).Pool(1) as pool:
                assert pool.apply(tool.work, (2, 3)) == 5
        """
        for method in ("fork", "spawn", "forkserver")
    },
}
HEADER = """
import asyncio, multiprocessing, os, pathlib, pytest, shlex, shutil, subprocess, sys

ROOT = pathlib.Path(__file__).parent

def output(*command, **options):
    return int(subprocess.check_output(*command, **options))
"""


def hunt(project, test):
    files = {
        "tool.py": TOOL,
        "cli.py": "import tool\nprint(tool.work(2, 3))\n",
        "test_tool.py": HEADER + test,
    }
    run = agree(project(files), "tool.py")
    assert outcomes(run, "loose") == {"survived"}
    return run


@pytest.mark.parametrize(
    "child",
    [
        pytest.param(name, marks=() if name == "replaced-environment" else pytest.mark.slow)
        for name in CHILDREN
    ],
)
def test_the_childs_work_counts_for_the_test_that_started_it(project, child):
    body = textwrap.indent(textwrap.dedent(CHILDREN[child]), "    ")
    run = hunt(project, f"def test_other(): pass\ndef test_child(tmp_path):\n{body}\n")
    assert {mutant["killed_by"] for mutant in run.mutants} == {None, "test_tool.py::test_child"}


@pytest.mark.slow
def test_a_server_that_a_fixture_starts_and_kills(project):
    test = """
        @pytest.fixture(scope="session")
        def ask():
            code = "import sys, tool\\nfor line in sys.stdin: print(tool.work(2, 3), flush=True)"
            server = subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1, bufsize=0)
            yield lambda: server.stdin.write(b"\\n") and int(server.stdout.readline())
            server.kill()
            server.wait()

        def test_starts_it(ask): pass
        def test_asks(ask): assert ask() == 5
    """
    hunt(project, textwrap.dedent(test))


@pytest.mark.slow
def test_a_child_that_runs_during_collection(project):
    hunt(project, "ANSWER = output([sys.executable, 'cli.py'])\ndef test(): assert ANSWER == 5\n")


@pytest.mark.slow
def test_a_child_whose_own_sitecustomize_loads_the_project(project):
    test = (
        "import os, subprocess, sys\ndef test():\n    env = dict(os.environ, PYTHONPATH='fakes:.')\n"
        "    subprocess.run([sys.executable, '-c', 'assert add(2, 3) == 5'], env=env, check=True)\n"
    )
    fake = "import builtins, tool\nbuiltins.add = tool.add\n"
    run = agree(project({"tool.py": TOOL, "fakes/sitecustomize.py": fake, "test_tool.py": test}), "tool.py")
    assert outcomes(run, "add") == {"crashed"}
