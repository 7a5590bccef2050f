"""Hunting in a tiny project, with plain pytest as the judge of every verdict."""

import functools
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path

import psutil

from benchmarks.agreement import Agreement, settle
from benchmarks.corpus import CI_VARIABLES
from benchmarks.yardstick import DETECTED, Suite, Yardstick, copy_path

# One function whose mutants die, and one whose mutants a test reaches and must not kill.
CALC = """
    def add(a, b):
        return a + b

    def loose(a, b):
        return a * b
"""
TEST_CALC = """
    from calc import add, loose

    def test_add():
        assert add(2, 3) == 5

    def test_loose():
        loose(2, 3)
"""


def agree(project, *arguments, env=None, python_for=None, plain_args=(), seed=0, stopped=0, folder=""):
    """Hunt, and check each verdict against plain pytest, and that the project is left as it was.

    `{root}` in a variable is the project's root. `python_for(root)` gives the interpreter for a copy of it.
    `stopped` mutants may end at the guard or the memory cap. `folder` holds the project, within its repository.
    """
    scratch = Path(tempfile.mkdtemp(dir=project.root.parent, prefix="yardstick"))
    python_for = python_for or (lambda root: Path(sys.executable))

    def variables(root):
        return {name: value.replace("{root}", str(root)) for name, value in (env or {}).items()}

    def plain_environment(root):
        full = project.environment(variables(root))
        return {name: value for name, value in full.items() if name not in CI_VARIABLES}

    python = python_for(copy_path(project.root, scratch))
    suite = Suite(project.root, python, plain_environment, plain_args, seed, folder)
    yardstick = Yardstick(suite, scratch, hang_seconds=1)

    before = snapshot(project.root)
    use_python(project, python_for(project.root))
    run = project.mutate(*arguments, env=variables(project.root), cwd=project.root / folder)
    assert run.code in (0, 1) and run.json["complete"], run.output
    assert snapshot(project.root) == before

    differences = []
    for mutant in run.mutants:
        agreement, readings = settle(mutant, yardstick.judge(mutant["diff"]), yardstick.judge)
        if agreement is Agreement.STOPPED and stopped:
            stopped -= 1
        elif agreement is not Agreement.SAME:
            differences.append(f"{describe(mutant)}\n    plain pytest: {readings[-1]}")
    assert not differences, f"In {project.root}:\n" + "\n".join(differences)
    assert any(mutant["outcome"] in DETECTED for mutant in run.mutants), run.output
    return run


def describe(mutant):
    said = ", ".join(f"{key}={mutant[key]!r}" for key in ("outcome", "route", "killed_by", "reason"))
    return f"{mutant['path']}:{mutant['line']} {changed_lines(mutant)}\n    audit: {said}"


def changed_lines(mutant):
    return [line for line in mutant["diff"].split("\n")[2:] if line.startswith(("-", "+"))]


def within(run, scope):
    mutants = [mutant for mutant in run.mutants if mutant["scope"] == scope]
    assert mutants, f"No mutant in {scope!r}:\n{run.output}"
    return mutants


def outcomes(run, scope):
    return {mutant["outcome"] for mutant in within(run, scope)}


def detection(run):
    """What must not depend on jobs, load or the cache."""
    return {
        mutant["id"]: "detected" if mutant["outcome"] in DETECTED else mutant["outcome"]
        for mutant in run.mutants
    }


def snapshot(root):
    paths = (path for path in root.rglob("*") if not {".audit", ".git"} & set(path.relative_to(root).parts))
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in paths}


def use_python(project, python):
    project.audit = functools.partial(project.run, python, "-m", "oracle_audit")


def environment_with(folder, files):
    """The interpreter of a new environment: our packages, and these files in its site-packages."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    inherited = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
    for name, text in {"inherited.pth": inherited, **files}.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    return folder / "bin" / "python"


def start(project, *arguments, env=None):
    """`audit mutate` in the background, as a shell's foreground job: the leader of a process group."""
    return subprocess.Popen(
        [sys.executable, "-m", "oracle_audit", "mutate", *map(str, arguments)],
        cwd=project.root,
        env=project.environment(env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
    )


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def marked_processes(mark):
    """The live processes that inherited the variable PITFALL with this value."""
    candidates = psutil.process_iter(["environ", "status"])
    return [
        process
        for process in candidates
        if (process.info["environ"] or {}).get("PITFALL") == mark and process.info["status"] != "zombie"
    ]
