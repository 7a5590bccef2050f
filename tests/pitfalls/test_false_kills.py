"""Tests that fail for reasons of their own kill nothing."""

import contextlib
import itertools
import socket
import threading

import pytest

from benchmarks.yardstick import DETECTED
from tests.pitfalls.helpers import CALC, TEST_CALC, agree, outcomes

MANY_LOOSE = CALC + "".join(f"\n    def loose{n}(a, b):\n        return a * b\n" for n in range(6))
CALL_ALL = "[getattr(calc, name)(2, 3) for name in dir(calc) if name.startswith('loose')]"
PADDING = "import pytest\n@pytest.mark.parametrize('n', range(30))\ndef test_padding(n): pass\n"


def false_kills(run):
    loose = [mutant for mutant in run.mutants if mutant["scope"].startswith("loose")]
    return [mutant for mutant in loose if mutant["outcome"] in DETECTED]


def test_a_red_test_is_set_aside_and_named(project):
    red = "import calc\ndef test_red():\n    assert calc.loose(2, 3) == 0\n"
    tiny = project({"calc.py": CALC, "test_a.py": red, "test_calc.py": TEST_CALC, "test_more.py": PADDING})
    run = agree(tiny, plain_args=["--deselect=test_a.py::test_red"])
    assert "test_a.py::test_red" in run.output
    assert outcomes(run, "loose") == {"survived"}


def test_tests_that_depend_on_their_order(project):
    files = {
        "calc.py": CALC + "\n    def later(a, b):\n        return a * b\n",
        "test_calc.py": """
            from calc import add, later, loose

            STATE = set()

            def test_prepares(): STATE.add("ready")
            def test_needs_it():
                loose(2, 3)
                assert "ready" in STATE

            def test_pollutes():
                later(2, 3)
                STATE.add("dirty")
            def test_cleans(): STATE.discard("dirty")
            def test_needs_it_clean():
                later(2, 3)
                assert "dirty" not in STATE

            def test_add():
                assert "ready" in STATE and add(2, 3) == 5
        """,
    }
    agree(project(files))


@pytest.mark.parametrize(
    ("arguments", "conftest", "said"),
    [
        (["--no-such-flag"], "", "unrecognized arguments: --no-such-flag"),
        (["-k", "matches_nothing"], "", "deselected"),
        pytest.param(["missing.py"], "", "not found: missing.py", marks=pytest.mark.slow),
        pytest.param(
            [], "def pytest_collection_modifyitems(): 1 / 0", "ZeroDivision", marks=pytest.mark.slow
        ),
    ],
    ids=["usage", "empty", "path", "internal"],
)
def test_pytests_own_errors_are_shown_and_kill_nothing(project, arguments, conftest, said):
    run = project({"calc.py": CALC, "test_calc.py": TEST_CALC, "conftest.py": conftest}).mutate(
        "--", *arguments
    )
    assert run.code in (2, 3), run.output
    assert said in run.output
    assert not (run.json and run.mutants)


@pytest.mark.parametrize("without", ["", pytest.param("fork", marks=pytest.mark.slow)])
def test_the_tool_raises_no_warning_of_its_own(project, without):
    files = {
        "pytest.ini": "[pytest]\nfilterwarnings = error\n",
        "calc.py": CALC + "\n    UNUSED = True\n",
        "test_a.py": "import calc, gc\ndef test():\n    calc.loose(2, 3)\n    gc.collect()\n",
        "test_calc.py": TEST_CALC,
    }
    agree(project(files), env={"PYTHONWARNINGS": "error", "PYTHONDEVMODE": "1", "AUDIT_WITHOUT": without})


SHARED = {
    "temp-root": "(tmp_path / 'mine').touch(exist_ok=False); time.sleep(0.1); (tmp_path / 'mine').unlink()",
    "port": "server = socket.create_server(('127.0.0.1', {port})); time.sleep(0.1); server.close()",
    "file-in-project": "os.mkdir('lock'); time.sleep(0.1); os.rmdir('lock')",
    "after-copying-the-environment": "dict(os.environ); os.mkdir('{outside}/lock'); time.sleep(0.1); os.rmdir('{outside}/lock')",
    "file-outside": "os.mkdir('{outside}/lock'); time.sleep(0.1); os.rmdir('{outside}/lock')",
    "child": "subprocess.run('mkdir {outside}/lock && sleep 0.1 && rmdir {outside}/lock', shell=True, check=True)",
    "database": (
        "db = sqlite3.connect('{outside}/db', timeout=0); db.execute('begin exclusive'); "
        "time.sleep(0.1); db.close()"
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("shared", SHARED)
def test_parallel_mutants_that_share_a_resource(project, tmp_path, port, shared):
    (tmp_path / "outside").mkdir()
    use = SHARED[shared].format(port=port, outside=tmp_path / "outside")
    test = f"""
        import calc, os, socket, sqlite3, subprocess, time

        def test_shared(tmp_path):
            {CALL_ALL}
            {use}
    """
    agree(project({"calc.py": MANY_LOOSE, "test_a.py": test, "test_calc.py": TEST_CALC}), "--jobs", "4")


@pytest.mark.slow
def test_files_that_a_mutant_leaves_do_not_reach_the_next(project, tmp_path):
    test = f"""
        import calc, os, tempfile

        def test_leaves_files():
            {CALL_ALL}
            os.mkdir("made")
            os.mkdir(os.path.join(tempfile.gettempdir(), "made"))
            with open("log.txt", "r+") as log:
                assert log.read() == "start"
                log.write("more")
            os.remove("consumed.txt")
    """
    files = {"calc.py": MANY_LOOSE, "test_a.py": test, "test_calc.py": TEST_CALC}
    agree(
        project(files | {"log.txt": "start", "consumed.txt": ""}),
        "--jobs",
        "1",
        env={"TMPDIR": str(tmp_path)},
    )


def serve(server, answer):
    """Tell each client `answer(number)`, until that is None or the server is shut down."""
    with server:
        for number in itertools.count():
            try:
                client, _ = server.accept()
            except OSError:
                return
            with client:
                if (reply := answer(number)) is None:
                    return
                client.sendall(reply)


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer",
    [
        lambda number: b"ok" if number < 4 else None,
        lambda number: b"no" if number in (3, 4, 5) else b"ok",
        lambda number: b"no" if number % 3 == 2 else b"ok",
    ],
    ids=["vanishes", "comes-back", "flips"],
)
def test_a_service_that_fails_in_mid_run(project, answer):
    server = socket.create_server(("127.0.0.1", 0))
    test = f"""
        import calc, socket

        def test_service():
            {CALL_ALL}
            with socket.create_connection({server.getsockname()}) as service:
                assert service.recv(2) == b"ok"
    """
    tiny = project(
        {"calc.py": MANY_LOOSE, "test_a.py": test, "test_calc.py": TEST_CALC, "test_z.py": PADDING}
    )
    threading.Thread(target=serve, args=(server, answer), daemon=True).start()
    run = tiny.mutate("--jobs", "1")
    with contextlib.suppress(OSError):
        server.shutdown(socket.SHUT_RDWR)
    assert not false_kills(run)
    assert outcomes(run, "add") == {"killed"}
    assert "test_a.py::test_service" in run.output


@pytest.mark.slow
def test_outcomes_that_pytest_does_not_count_as_failures(project):
    files = {
        "calc.py": CALC + "".join(f"\n    def flag{n}():\n        return True\n" for n in range(5)),
        "test_calc.py": TEST_CALC,
        "test_flags.py": """
            import calc, pytest, warnings

            def test_skips():
                if not calc.flag0(): pytest.skip()

            @pytest.mark.xfail
            def test_may_fail(): assert calc.flag1()

            def test_warns():
                if not calc.flag2(): warnings.warn("only a warning")

            @pytest.mark.parametrize("value", [calc.flag3()])
            def test_is_renamed(value): pass

            @pytest.mark.parametrize("value", [1, 2] if calc.flag4() else [1])
            def test_loses_a_case(value): pass
        """,
    }
    agree(project(files))


@pytest.mark.slow
def test_a_threaded_test_that_flips_is_named_and_kills_nothing(project):
    test = f"""
        import calc, os, threading

        def test_race():
            {CALL_ALL}
            threading.Thread().start()
            assert os.getrandom(1)[0] % 3
    """
    # Enough steady tests that one red test is set aside, should it fail in the baseline.
    steady = "".join(f"\n    def test_{n}(): pass" for n in range(20))
    many = MANY_LOOSE + "".join(f"\n    def loose_{n}(a, b):\n        return a * b\n" for n in range(60))
    run = project({"calc.py": many, "test_a.py": test, "test_calc.py": TEST_CALC + steady}).mutate()
    assert list(run.json["set_aside"]) == ["test_a.py::test_race"]
    assert {mutant["killed_by"] for mutant in run.mutants} == {None, "test_calc.py::test_add"}


@pytest.mark.slow
def test_a_killer_whose_helper_reads_the_clock_has_to_fail_again_and_again(project):
    files = {
        "calc.py": "def add(a, b):\n    return a + b\n",
        "tests/__init__.py": "import time\ndef stamp():\n    return time.time()\n",
        "tests/test_calc.py": "import calc, tests\ndef test(): assert tests.stamp() and calc.add(2, 3) == 5\n",
    }
    assert project(files).mutate().mutants[0]["tests_run"] == 4


@pytest.mark.slow
def test_a_test_that_gauges_memory_decides_only_in_a_new_interpreter(project):
    test = """
        import resource, calc

        def test():
            assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss and calc.add(2, 3) == 5
            calc.loose(2, 3)
    """
    run = agree(project({"calc.py": CALC, "test_calc.py": test}))
    assert {mutant["route"] for mutant in run.mutants} == {"fresh"}


@pytest.mark.slow
def test_a_killer_that_needs_one_of_its_many_feeders(project):
    """Without the feeder that lets it off, the last test would fail under the mutants of `loose`."""
    tests = """
    import pytest, calc

    @pytest.mark.parametrize("number", range(40))
    def test_note(number):
        calc.SEEN.append(number)

    def test_last():
        assert calc.add(2, 3) == 5
        product = calc.loose(2, 3)
        if 5 not in calc.SEEN:
            assert product == 6
    """
    run = agree(project({"calc.py": CALC + "\n    SEEN = []\n", "test_calc.py": tests}))
    assert outcomes(run, "loose") == {"survived"}
