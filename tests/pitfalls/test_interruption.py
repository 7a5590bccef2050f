"""However a run ends, the source is untouched, no process stays, and the next run goes on."""

import json
import os
import select
import signal
import socket
import sys

import pytest

from tests.pitfalls.helpers import CALC, TEST_CALC, detection, eventually, marked_processes, snapshot, start

COUNT = 30
FLAGS = "".join(f"def flag{n}():\n    return True\n" for n in range(COUNT))
EXPECTED = ["detected", "survived"] * (COUNT // 2)


def flag_tests(when_mutated="pass"):
    return f"""
        import flags, pytest, socket, subprocess, time

        @pytest.mark.parametrize("n", range({COUNT}))
        def test(n):
            if not getattr(flags, f"flag{{n}}")():
                {when_mutated}
                assert n % 2
    """


@pytest.mark.parametrize(
    "name",
    ["SIGINT", *(pytest.param(name, marks=pytest.mark.slow) for name in ("SIGTERM", "SIGHUP", "SIGKILL"))],
)
def test_a_signal(project, tmp_path, mark, name):
    with socket.socket(type=socket.SOCK_DGRAM) as progress:
        progress.bind(("127.0.0.1", 0))
        child = "subprocess.Popen(['sleep', '300'], start_new_session=True)"
        tell = f"socket.socket(type=socket.SOCK_DGRAM).sendto(bytes([n]), {progress.getsockname()})"
        tiny = project({"flags.py": FLAGS, "test_flags.py": flag_tests(f"{child}; {tell}; time.sleep(0.05)")})
        before = snapshot(tiny.root)
        (tmp_path / "temp").mkdir()
        env = {"PITFALL": mark, "TMPDIR": str(tmp_path / "temp")}
        running = start(tiny, "--jobs", 1, "--json", tmp_path / "cut.json", env=env)
        begun = set()
        while len(begun) < COUNT // 2:
            assert select.select([progress], [], [], 120)[0], "The run made no progress"
            begun.add(progress.recv(1))
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if name == "SIGINT" else os.kill)(running.pid, signal.Signals[name])
        output, _ = running.communicate(timeout=60)

        assert eventually(lambda: not marked_processes(mark), 10), marked_processes(mark)
        assert snapshot(tiny.root) == before
        if name != "SIGKILL":
            assert running.returncode == 130 and "Traceback" not in output, output
            cut = json.loads((tmp_path / "cut.json").read_text())
            assert cut["complete"] is False and 0 < len(cut["mutants"]) < COUNT
        resumed = tiny.mutate("--jobs", 1, env=env)
    assert list(detection(resumed).values()) == EXPECTED
    assert any(mutant["cached"] for mutant in resumed.mutants)
    assert not list((tmp_path / "temp").rglob("flags.py")), "A workspace was left behind"


@pytest.mark.slow
def test_a_hard_kill_in_the_middle_of_a_hang(project, mark):
    hang = "subprocess.run(['sleep', '300'], start_new_session=True)"
    running = start(project({"flags.py": FLAGS, "test_flags.py": flag_tests(hang)}), env={"PITFALL": mark})
    assert eventually(lambda: any(process.name() == "sleep" for process in marked_processes(mark)))
    os.killpg(running.pid, signal.SIGKILL)
    running.communicate(timeout=60)
    assert eventually(lambda: not marked_processes(mark), 10), marked_processes(mark)


@pytest.mark.slow
@pytest.mark.parametrize("blocks", [0, 2, 16, 64])
def test_a_full_disk(project, blocks):
    """A limit on the size of files makes writes fail part-way, as a full disk does."""
    tiny = project({"flags.py": FLAGS, "test_flags.py": flag_tests()})
    before = snapshot(tiny.root)
    limited = ("sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", sys.executable, "-B", "-m", "oracle_audit")
    full = tiny.run(*limited, "mutate")
    assert full.code != 0 and "Traceback" not in full.output, full.output
    assert snapshot(tiny.root) == before
    assert list(detection(tiny.mutate()).values()) == EXPECTED


@pytest.mark.slow
def test_two_runs_at_once(project, tmp_path):
    tiny = project({"flags.py": FLAGS, "test_flags.py": flag_tests("time.sleep(0.02)")})
    reports = [tmp_path / f"{number}.json" for number in range(3)]
    for running in [start(tiny, "--json", report) for report in reports]:
        output, _ = running.communicate(timeout=240)
        assert running.returncode == 1, output
    after = tiny.mutate()
    assert list(detection(after).values()) == EXPECTED and all(mutant["cached"] for mutant in after.mutants)
    for report in reports:
        outcomes = [mutant["outcome"] for mutant in json.loads(report.read_text())["mutants"]]
        assert outcomes == [mutant["outcome"] for mutant in after.mutants]


@pytest.mark.slow
def test_damaged_state_is_made_again(project):
    tiny = project({"calc.py": CALC, "test_calc.py": TEST_CALC})
    expected = detection(tiny.mutate())
    for path in (tiny.root / ".audit").rglob("*"):
        if path.is_file():
            os.truncate(path, path.stat().st_size // 2)
    assert detection(tiny.mutate()) == expected
