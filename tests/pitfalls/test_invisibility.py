"""Tests that inspect the code or their surroundings cannot tell that the tool is there."""

import pytest

from tests.pitfalls.helpers import CALC, TEST_CALC, agree, outcomes


def test_functions_and_classes_keep_their_shape(project):
    # The values of the products are never checked, so only instrumentation could fail a test.
    files = {
        "shapes.py": """
            import dataclasses, enum, sys

            async def waits(a, *, b=...):
                a * a

            def yields(a):
                yield a * a
                return a

            async def streams(log, a):
                try:
                    yield a * a
                finally:
                    log.clear()

            class Colour(enum.Enum):
                RED = enum.auto()

                def mix(self, a):
                    a * a

            class Base:
                def __init_subclass__(cls, a):
                    a * a

            @dataclasses.dataclass
            class Point(Base, a=len(__name__)):
                x: int

            def caller(a):
                a * a
                return sys._getframe()
        """,
        "test_shapes.py": """
            import asyncio, inspect, pytest, shapes

            def test_coroutine():
                asyncio.run(shapes.waits(2))
                assert inspect.iscoroutinefunction(shapes.waits)
                assert str(inspect.signature(shapes.waits)) == "(a, *, b=Ellipsis)"

            def test_generator():
                running = shapes.yields(2)
                next(running)
                with pytest.raises(StopIteration) as stop:
                    next(running)
                assert stop.value.value == 2 and inspect.isgeneratorfunction(shapes.yields)

            def test_async_generator():
                async def close_early(log):
                    stream = shapes.streams(log, 2)
                    await anext(stream)
                    await stream.aclose()
                    assert not log
                asyncio.run(close_early([1]))

            def test_classes():
                shapes.Colour.RED.mix(2)
                assert [colour.value for colour in shapes.Colour] == [1]
                assert shapes.Point(1) == shapes.Point(1)
                assert [name for name in vars(shapes.Base) if not name.startswith("__")] == []

            def test_frames():
                frame = shapes.caller(2)
                assert frame.f_back.f_code.co_name == "test_frames"
                assert (frame.f_code.co_filename, frame.f_lineno) == (shapes.__file__, 32)
                assert list(frame.f_locals) == ["a"]
                assert {name for name in vars(shapes) if not name.startswith("__")} == set(
                    "dataclasses enum sys waits yields streams Colour Base Point caller".split()
                )
        """,
    }
    run = agree(project(files))
    assert outcomes(run, "caller") >= {"survived"}


@pytest.mark.slow
def test_the_process_looks_like_pytests(project):
    test = """
        import calc, gc, logging, os, signal, sys, threading, warnings, weakref
        import pytest

        @pytest.fixture(autouse=True)
        def reach():
            calc.loose(2, 3)

        def test_threads():
            assert threading.current_thread() is threading.main_thread() and threading.active_count() == 1

        def test_signals():
            assert signal.getsignal(signal.SIGTERM) == signal.getsignal(signal.SIGALRM) == signal.SIG_DFL
            assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)

        def test_no_children():
            with pytest.raises(ChildProcessError):
                os.waitpid(-1, os.WNOHANG)

        def test_current_test():
            assert os.environ["PYTEST_CURRENT_TEST"] == "test_process.py::test_current_test (call)"

        def test_capture(capfd, caplog, recwarn):
            os.write(1, b"raw")
            logging.warning("logged")
            warnings.warn("warned")
            assert (capfd.readouterr().out, caplog.messages, len(recwarn)) == ("raw", ["logged"], 1)

        def test_cache_and_paths(cache, pytestconfig):
            cache.set("a/b", 1)
            assert str(pytestconfig.rootpath) == os.getcwd() and os.getcwd() in sys.path

        def test_assertions_are_rewritten():
            with pytest.raises(AssertionError, match="1 == 2"):
                one = 1
                assert one == 2

        class Cycle: pass
        OLD = Cycle()
        OLD.me = OLD

        def test_an_object_made_at_import_is_collected():
            global OLD
            reference = weakref.ref(OLD)
            del OLD
            gc.collect()
            assert gc.isenabled() and reference() is None

        def test_deep_recursion():
            def down(n): return n and down(n - 1)
            down(900)

        def test_no_heavy_imports():
            assert not {"libcst", "mutmut", "jinja2", "rich", "click"} & set(sys.modules)
    """
    run = agree(project({"calc.py": CALC, "test_calc.py": TEST_CALC, "test_process.py": test}))
    assert not run.json["set_aside"]


@pytest.mark.slow
def test_tests_that_replace_what_the_tool_might_use(project):
    test = """
        import builtins, calc, json, os, pytest, sys, time

        @pytest.fixture(scope="module", autouse=True)
        def frozen():
            with pytest.MonkeyPatch.context() as patch:
                for clock in ("time", "monotonic", "perf_counter", "process_time"):
                    patch.setattr(time, clock, lambda: 1e9)
                for owner, name in ((os, "write"), (os, "getpid"), (os, "fork"), (json, "dumps"), (os, "_exit")):
                    patch.setattr(owner, name, None)
                yield

        def test_loose(monkeypatch):
            monkeypatch.chdir("..")
            monkeypatch.setattr(builtins, "open", None)
            calc.loose(2, 3)

        def test_add():
            assert calc.add(2, 3) == 5
    """
    assert outcomes(agree(project({"calc.py": CALC, "test_calc.py": test})), "add") == {"killed"}
