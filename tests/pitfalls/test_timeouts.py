"""Hangs end quickly, slowness is not a hang, and load changes nothing."""

import functools
import os
import sys

import pytest

from benchmarks.fidelity import cpu_load
from tests.pitfalls.helpers import CALC, TEST_CALC, agree, detection, outcomes

FLAG = "def flag():\n    return True\n"


def test_an_endless_loop_and_a_blocked_wait(project):
    source = """
        def spin(items):
            while not items:
                pass

        def ready():
            return True
    """
    test = """
        import signal, threading, hangs

        def test_spin():
            hangs.spin([1])

        def test_wait():
            # The watchdog must not rest on signals.
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            hangs.ready() or threading.Event().wait()
    """
    run = project({"hangs.py": source, "test_hangs.py": test}).mutate()
    assert outcomes(run, "spin") == outcomes(run, "ready") == {"timeout"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "test",
    [
        "def test(): flag() or time.sleep(1)",
        "def test(): flag() or sum(range(3 * 10**7))",
        "@pytest.fixture\ndef slow():\n    time.sleep(1.5)\n    yield\n    time.sleep(1.5)\ndef test(slow): flag()",
        (
            "@pytest.fixture(scope='module')\ndef slow():\n    time.sleep(4)\n    yield\n    time.sleep(4)\n"
            "def test_a(slow): pass\ndef test_b(slow): flag()\ndef test_c(slow): pass"
        ),
        (
            "def test():\n    signal.signal(signal.SIGALRM, lambda *_: None)\n"
            "    signal.setitimer(signal.ITIMER_REAL, 0.05)\n    flag()\n    signal.pause()"
        ),
        "def test(): flag() or threading.Thread(target=threading.Event().wait).start()",
    ],
    ids=["sleeps", "computes", "slow-fixture", "slow-shared-fixture", "own-alarm", "thread-blocks-exit"],
)
def test_only_what_never_ends_is_a_timeout(project, test):
    header = "import pytest, signal, threading, time\nfrom flags import flag\n"
    files = {"flags.py": FLAG + "\ndef add(a, b):\n    return a + b\n", "test_flag.py": header + test + "\n"}
    agree(project(files | {"test_z.py": "import flags\ndef test(): assert flags.add(2, 3) == 5\n"}))


@pytest.mark.slow
def test_a_loop_that_turns_far_more_often_and_ends(project):
    source = """
        def settle(size, quick):
            left = size if not quick else len(__name__)
            while left:
                left -= 1
            return size + size
    """
    test = "from loops import settle\ndef test(): assert settle(2_000_000, True) == 4_000_000\n"
    run = agree(project({"loops.py": source, "test_loops.py": test}))
    assert outcomes(run, "settle") >= {"survived", "timeout"}


@pytest.mark.slow
def test_a_hang_at_import_and_one_that_catches_everything(project):
    source = """
        def retry(action):
            while not action:
                try:
                    for _ in action: pass
                except BaseException:
                    pass

        def spin(items):
            while not items:
                pass

        spin(__name__)
    """
    agree(project({"loops.py": source, "test_loops.py": "import loops\ndef test(): loops.retry('x')\n"}))


@pytest.mark.slow
def test_jobs_and_load_change_no_verdict(project):
    busy = """
        import concurrent.futures, calc

        def test_busy_thread():
            with concurrent.futures.ThreadPoolExecutor() as pool:
                pool.submit(sum, range(10**7)).result()
            calc.loose(2, 3)
    """
    tiny = project({"calc.py": CALC + "\n    UNUSED = 1\n", "test_busy.py": busy, "test_calc.py": TEST_CALC})
    expected = detection(agree(tiny, "--jobs", "1"))
    with cpu_load(3 * os.cpu_count()):
        assert detection(tiny.mutate("--no-cache", "--jobs", "8")) == expected


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="taskset is Linux's")
def test_the_default_jobs_follow_the_cores_allowed_and_each_worker_has_a_number(project):
    flags = "".join(f"def flag{n}():\n    return True\n" for n in range(40))
    test = """
        import flags, os, pytest

        @pytest.mark.parametrize("n", range(40))
        def test(n):
            sum(range(10**6))
            if not getattr(flags, f"flag{n}")():
                raise LookupError(os.environ["AUDIT_WORKER"])
    """
    tiny = project({"flags.py": flags, "test_flags.py": test})
    assert len({mutant["reason"] for mutant in tiny.mutate("--jobs", "2").mutants}) >= 2
    core = str(min(os.sched_getaffinity(0)))
    tiny.audit = functools.partial(tiny.run, "taskset", "-c", core, sys.executable, "-m", "oracle_audit")
    assert len({mutant["reason"] for mutant in tiny.mutate("--no-cache").mutants}) == 1
