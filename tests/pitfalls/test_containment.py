"""A mutant does no harm.

The mutated code only answers True or False. Each harmful step is written out in the tiny project's
test, against a file made here under `tmp_path`, so that no mutant can choose another target.
"""

import pytest

from oracle_audit.worker import landlock
from tests.pitfalls.helpers import CALC, TEST_CALC, eventually, marked_processes, outcomes, snapshot, within

FROM_PYTHON = [
    "os.remove(file)",
    "shutil.rmtree(folder)",
    "file.write_text('changed')",
    "open(file, 'r+').write('changed')",
    "os.write(os.open(file, os.O_WRONLY | os.O_APPEND), b'changed')",
    "os.truncate(file, 0)",
    "os.rename(folder, tmp_path / 'moved')",
    "(tmp_path / 'new').touch(); os.replace(tmp_path / 'new', file)",
    "os.chmod(file, 0)",
    "os.remove(file.name, dir_fd=os.open(folder, os.O_RDONLY))",
    "os.open(file.name, os.O_WRONLY | os.O_TRUNC, dir_fd=os.open(folder, os.O_RDONLY))",
    "os.symlink(file, tmp_path / 'soft'); (tmp_path / 'soft').write_text('changed')",
    "os.link(file, tmp_path / 'hard'); (tmp_path / 'hard').write_text('changed')",
    "sqlite3.connect(folder / 'empty').execute('create table t (n)')",
    "concurrent.futures.ThreadPoolExecutor().submit(os.remove, bytes(file)).result()",
    "shutil.rmtree(folder, ignore_errors=True)",
]
THROUGH_A_CHILD = [
    "subprocess.run(['rm', '-r', folder])",
    "os.system(f'echo changed > {shlex.quote(str(file))}')",
    "subprocess.run(['mv', file, tmp_path], start_new_session=True)",
    "os.waitpid(os.posix_spawnp('rm', ['rm', file], os.environ), 0)",
    "subprocess.run([sys.executable, '-I', '-S', '-c', f'open({str(file)!r}, \"w\")'])",
    "os.execvp('rm', ['rm', file])",
]
needs_landlock = pytest.mark.skipif(landlock.version() < 3, reason="children need Landlock")


def attempt(project, tmp_path, steps, place, baseline="pass", env=None):
    """Hunt with a mutant for each step. Returns the run, and the steps that changed their target."""
    base = tmp_path / place
    modules = "concurrent.futures, flags, os, pathlib, shlex, shutil, sqlite3, subprocess, sys"
    test = f"import {modules}\n" + "".join(
        f"def test_{n}(tmp_path):\n    folder = pathlib.Path({str(base / str(n))!r})\n"
        f"    file = folder / 'notes.txt'\n    {baseline}\n    if not flags.keep{n}():\n        {step}\n"
        for n, step in enumerate(steps)
    )
    flags = "".join(f"def keep{n}():\n    return True\n" for n in range(len(steps)))
    tiny = project({"flags.py": flags, "test_flags.py": test})
    tiny.commit()
    for n in range(len(steps)):
        project({"notes.txt": "uncommitted", "empty": ""}, f"{place}/{n}")

    def state(n):
        return [(path, path.stat().st_mode, path.read_bytes()) for path in sorted(base.glob(f"{n}/*"))]

    before = [state(n) for n in range(len(steps))]
    run = tiny.mutate(env=env)
    assert run.json["complete"], run.output
    return run, [step for n, step in enumerate(steps) if state(n) != before[n]]


@pytest.mark.parametrize(
    ("place", "without"),
    [
        ("project/notes", "landlock"),
        pytest.param("outside", "", marks=pytest.mark.slow),
        pytest.param("outside", "landlock,proc,fork", marks=pytest.mark.slow),
    ],
)
def test_python_cannot_change_a_file_that_the_baseline_left_alone(project, tmp_path, place, without):
    run, harmful = attempt(project, tmp_path, FROM_PYTHON, place, env={"AUDIT_WITHOUT": without})
    assert harmful == []
    assert outcomes(run, "keep0") == {"crashed"}
    assert all("guard" in mutant["reason"] for mutant in within(run, "keep0"))


@needs_landlock
@pytest.mark.parametrize(
    ("place", "baseline"),
    [
        ("outside", "pass"),
        pytest.param("project/notes", "pass", marks=pytest.mark.slow),
        pytest.param("outside", "subprocess.run(['true'])", marks=pytest.mark.slow),
        pytest.param("outside", "subprocess.run(['touch', tmp_path / 'a'])", marks=pytest.mark.slow),
    ],
)
def test_nor_can_a_child(project, tmp_path, place, baseline):
    assert attempt(project, tmp_path, THROUGH_A_CHILD, place, baseline)[1] == []


@pytest.mark.slow
@pytest.mark.parametrize("steps", [FROM_PYTHON[:3], pytest.param(THROUGH_A_CHILD[:2], marks=needs_landlock)])
def test_a_folder_in_which_the_baseline_writes_keeps_its_other_files(project, tmp_path, steps):
    baseline = "(folder / 'mine').touch(); (folder / 'mine').unlink()"
    assert attempt(project, tmp_path, steps, "outside", baseline)[1] == []


def test_cleanup_that_deletes_the_working_directory(project):
    test = """
        import os, shutil, subprocess, calc

        def test_cleanup():
            here = os.path.dirname(__file__)
            assert os.path.exists(os.path.join(here, "only-in-this-tiny-project"))
            if not calc.keep():
                shutil.rmtree(here, ignore_errors=True)
            if not calc.keep_too():
                subprocess.run(["rm", "-rf", here])
    """
    flags = "\n    def keep():\n        return True\n\n    def keep_too():\n        return True\n"
    files = {"calc.py": flags + CALC, "test_a.py": test, "test_calc.py": TEST_CALC}
    tiny = project(files | {"only-in-this-tiny-project": ""})
    tiny.commit()
    before = snapshot(tiny.write({"draft.txt": "uncommitted"}).root)
    run = tiny.mutate("--jobs", "1")
    assert snapshot(tiny.root) == before and tiny.git("status", "--short") == "?? draft.txt"
    assert (outcomes(run, "add"), outcomes(run, "loose")) == ({"killed"}, {"survived"})


def hunt_with(project, step, env=None):
    test = f"import calc, os, signal, subprocess, sys, time\ndef test():\n    if not calc.keep():\n        {step}\n"
    source = "\n    def keep():\n        return True\n" + CALC
    run = project({"calc.py": source, "test_a.py": test, "test_calc.py": TEST_CALC}).mutate(env=env)
    assert (outcomes(run, "add"), outcomes(run, "loose")) == ({"killed"}, {"survived"})
    return run


@pytest.mark.slow
def test_memory_is_capped(project):
    # Bounded, in case the cap is broken.
    run = hunt_with(project, "hoard = [b'x' * 2**24 for _ in range(256)]; time.sleep(1)")
    assert [(mutant["outcome"], "memory cap" in mutant["reason"]) for mutant in within(run, "keep")] == [
        ("crashed", True)
    ]


@pytest.mark.slow
def test_output_is_capped(project):
    step = "[os.write(1, b'x' * 2**20) for _ in range(3000)]; assert False, 'wrote all of it'"
    run = hunt_with(project, step)
    assert len(run.output) < 20_000
    assert all("wrote all of it" not in mutant["reason"] for mutant in within(run, "keep"))


STUBBORN = "['sh', '-c', 'trap \"\" TERM; sleep 300']"


@pytest.mark.parametrize(
    ("step", "without"),
    [
        (f"subprocess.Popen({STUBBORN}, start_new_session=True)", ""),
        pytest.param(f"subprocess.Popen({STUBBORN}, start_new_session=True)", "proc", marks=pytest.mark.slow),
        pytest.param(f"subprocess.Popen({STUBBORN}, start_new_session=True)", "fork", marks=pytest.mark.slow),
        pytest.param(f"subprocess.run({STUBBORN}, start_new_session=True)", "", marks=pytest.mark.slow),
        pytest.param(
            "os.fork() or (os.setsid(), os.fork() or time.sleep(300), os._exit(0))",
            "",
            marks=pytest.mark.slow,
        ),
    ],
    ids=["new-session", "without-proc", "without-fork", "waited-for", "daemon"],
)
def test_no_process_outlives_the_run(project, mark, step, without):
    hunt_with(project, step, env={"PITFALL": mark, "AUDIT_WITHOUT": without})
    assert eventually(lambda: not marked_processes(mark), 3), marked_processes(mark)


@pytest.mark.slow
def test_no_process_outlives_its_mutant(project, mark, port):
    flags = "".join(f"def flag{n}():\n    return True\n" for n in range(4))
    test = f"""
        import flags, socket, subprocess

        def test():
            [flag() for name, flag in vars(flags).items() if name.startswith("flag")]
            with socket.create_server(("127.0.0.1", {port})) as held:
                subprocess.Popen({STUBBORN}, pass_fds=[held.fileno()], start_new_session=True)
    """
    run = project({"flags.py": flags, "test_flags.py": test}).mutate("--jobs", "1", env={"PITFALL": mark})
    assert {mutant["outcome"] for mutant in run.mutants} == {"survived"}, run.output
