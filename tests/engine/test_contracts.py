"""What the worker assumes about private parts of Python, pytest, Hypothesis and freezegun.

These patch their libraries for good, so each runs in a process of its own.
"""

import functools
import re
import sys
from array import array

import pytest

from oracle_audit.worker.holdings import addresses
from oracle_audit.worker.values import is_mere_memo


def run(project, program, files=None):
    finished = project({"check.py": program, **(files or {})}).run(sys.executable, "check.py")
    assert finished.code == 0, finished.output
    return finished.stdout


def test_the_tracer_sees_lines_and_then_calls(project):
    program = """
        from oracle_audit.worker.reach import Tracer

        tracer = Tracer(lambda name: name if name == "calc.py" else None, None)
        source = "def sign(n):\\n    if n < 0:\\n        return -1\\n    return 1\\ndef once(): pass\\n"
        code, names = compile(source + "def never(): pass\\n", "calc.py", "exec"), {}
        exec(code, names)
        tracer.register(code)
        tracer.trace(True)
        for number, lines in [(-1, (2, 3)), (1, (2, 4)), (1, (2, 4))]:
            names["sign"](number)
            assert tracer.take_lines() == {"calc.py": sum(1 << line for line in lines)}
        tracer.trace(False)
        names["once"]()
        called = {name for _, name in tracer.take_calls(is_last=False)}
        assert "once" in called and "never" not in called, called
        assert ("calc.py", "once") not in tracer.take_calls(is_last=False)
        names["once"]()
        assert ("calc.py", "once") in tracer.take_calls(is_last=True)
    """
    run(project, program)


def test_a_list_keeps_the_addresses_of_its_items_in_a_row():
    for items in ([], [None], [object() for _ in range(100)]):
        assert array("L", addresses(items)).tolist() == list(map(id, items))


def test_subprocess_starts_programs_through_fork_exec(project):
    program = """
        import subprocess
        from oracle_audit.worker import programs

        calls, start = [], subprocess._fork_exec
        subprocess._fork_exec = lambda *given: calls.append(given) or start(*given)
        subprocess._USE_POSIX_SPAWN = False
        subprocess.run(["/bin/sh", "-c", ":"], env={"A": "b"}, check=True)
        (given,) = calls
        assert given[programs.ARGUMENTS] == ["/bin/sh", "-c", ":"]
        assert given[programs.EXECUTABLES] == (b"/bin/sh",)
        assert given[programs.ENVIRONMENT] == [b"A=b"]
    """
    run(project, program)


def test_patterns_can_be_compiled_early_unless_they_warn(project):
    program = """
        import re, warnings
        from oracle_audit.worker import warmup

        warnings.simplefilter("ignore")
        re.purge()
        re.compile("a+", re.IGNORECASE), re.compile("[[a]")
        patterns = warmup.compiled_patterns()
        assert patterns == [("a+", 2), ("[[a]", 0)]
        re.purge()
        warmup.compile_early(patterns)
        assert warmup.compiled_patterns() == [("a+", 2)]
    """
    run(project, program)


def test_freezegun_still_finds_a_clock_that_a_module_gains(project):
    program = """
        import sys, time, types, freezegun.api
        from oracle_audit.worker import freezegun_internals

        thorough = getattr(freezegun.api, freezegun_internals.FINGERPRINT)
        module = sys.modules["late"] = types.ModuleType("late")
        module.other = 1
        freezegun_internals.speed_up()
        freezegun_internals.build_index()
        assert getattr(freezegun.api, freezegun_internals.FINGERPRINT) is not thorough
        del module.other
        module.now = time.time
        with freezegun.freeze_time("1970-01-02"):
            assert module.now() == 86400
    """
    run(project, program)


def test_hypothesis_takes_our_seed_and_settings(project):
    program = """
        import hypothesis
        from hypothesis import given, settings, strategies
        from oracle_audit.worker.hypothesis_internals import HypothesisAdapter

        def draws(decorate=lambda test: test):
            drawn = []
            decorate(settings(deadline=1, derandomize=False)(given(strategies.integers())(
                lambda number: drawn.append(number)
            )))()
            return drawn

        with_seven, with_eight = draws(hypothesis.seed(7)), draws(hypothesis.seed(8))
        adapter = HypothesisAdapter({"seed": 7, "shared": "."}, lambda kind, _: noted.append(kind))
        adapter.adapt_if_loaded()
        noted = []
        assert hypothesis.find(strategies.integers(), lambda number: number > 50) == 51
        assert set(noted) == {"draws", "shrinks"}
        adapter.shrink = False
        adapter.warm_up()
        adapter.gather_constants()
        assert draws() == with_seven != with_eight == draws(hypothesis.seed(8))
        strict = settings(deadline=1)
        assert (strict.deadline, strict.database) == (None, None)
        assert hypothesis.Phase.shrink not in strict.phases and hypothesis.Phase.generate in strict.phases
    """
    run(project, program)


BRIEF_PLUGIN = """
    import pytest
    from oracle_audit.worker import pytest_internals, pytest_protocol

    pytest_protocol.KNOWN_PLUGINS += (__name__,)
    brief, failed = [], []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(item, nextitem):
        if item.config.getoption("verbose") and pytest_protocol.run_briefly(item, nextitem):
            brief.append(item.name)
            return True

    def pytest_configure(config):
        if config.getoption("verbose"):
            pytest_internals.start_quickly()

    def pytest_collection_finish(session):
        if session.config.getoption("verbose"):
            pytest_internals.remember_packages(session.items)
            pytest_internals.skip_rendering(session.config)
            pytest_internals.remember_lookups(session)

    def pytest_runtest_logreport(report):
        if report.failed or report.skipped:
            failed.append((report.nodeid, report.when, report.outcome))

    def pytest_unconfigure():
        print("RESULT", failed, "BRIEF", brief)
"""
VARIED_TESTS = """
    import logging, os, unittest, warnings, pytest

    events = []

    @pytest.fixture(scope="module")
    def shared():
        events.append("up")
        yield
        raise OSError

    @pytest.fixture(scope="module")
    def doubled(request):
        return 2 * request.param

    @pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 2)])
    def test_parameters(a, b):
        assert a == b and "test_parameters" in os.environ["PYTEST_CURRENT_TEST"]

    @pytest.mark.parametrize("doubled", [1, 2], indirect=True)
    def test_indirect(doubled):
        assert doubled == 2

    @pytest.mark.parametrize("_", [1, 2])
    def test_shared(shared, _):
        assert events == ["up"]

    def test_own_fixture(capsys):
        print("a")
        assert capsys.readouterr().out == "a\\n"

    @pytest.mark.xfail(strict=True)
    def test_strict():
        pass

    @pytest.mark.filterwarnings("error")
    def test_warning():
        warnings.warn("a")

    def test_bad_log_call():
        logging.warning("%d", "a")

    def test_temporary_folder(tmp_path, caplog):
        assert tmp_path.is_dir() and caplog.get_records("setup") == []

    def test_own_finalizer(request):
        request.addfinalizer(lambda: logging.warning("%d", "a"))

    def test_marked_while_running(request):
        request.applymarker(pytest.mark.xfail(strict=True))

    def test_skip():
        pytest.skip()

    class Case(unittest.TestCase):
        def tearDown(self):
            assert self._testMethodName != "test_b"

        def test_a(self):
            pass

        def test_b(self):
            self.skipTest("")

        def test_c(self):
            self.fail()

    def test_last():
        pass
"""


@pytest.mark.parametrize("hook", ["sessionstart", "runtest_setup", "fixture_setup", "runtest_logreport"])
def test_the_brief_protocol_gives_pytests_results(project, hook):
    conftest = f"def pytest_{hook}(): pass"
    tiny = project(
        {
            "brief.py": BRIEF_PLUGIN,
            "suite/__init__.py": "",
            "suite/test_varied.py": VARIED_TESTS,
            "conftest.py": conftest,
        }
    )

    def results(*options):
        return tiny.pytest("-p", "brief", *options).stdout.partition("RESULT")[2].split("BRIEF")

    (usual, _), (found, brief) = results(), results("-v")
    assert found == usual and usual.count("failed") == 10
    ran_briefly = [name in brief for name in ("test_parameters[1-2]", "test_shared[2]", "test_c")]
    assert ran_briefly == ["logreport" not in conftest] * 3


@pytest.mark.parametrize("size", [None, 8])
def test_the_results_in_a_functools_cache_can_be_told_from_its_keys(size):
    remember = functools.lru_cache(size)(lambda key, make: make())
    remember(functools.partial(len), tuple), remember("text", lambda: ("a", re.compile("a")))
    assert is_mere_memo(remember)
    remember("text", dict)
    assert not is_mere_memo(remember)
