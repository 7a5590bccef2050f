"""Code that runs once and is felt later, and failures that are easy to miss."""

import textwrap

import pytest

from tests.pitfalls.helpers import CALC, agree, outcomes, within


def test_code_that_runs_at_import_or_collection(project):
    files = {
        "shop.py": """
            LIMIT = 3

            class Cart:
                size = 4

            def scaled(value, by=2):
                return value

            def table(a, b):
                return a + b

            TABLE = table(LIMIT, LIMIT)

            def cases(a, b):
                return a - b
        """,
        "test_a.py": "import shop\ndef test_imports_it_first(): pass\n",
        "test_b.py": """
            import pytest, shop

            def test_values():
                assert (shop.LIMIT, shop.Cart.size, shop.scaled.__defaults__, shop.TABLE) == (3, 4, (2,), 6)

            @pytest.mark.parametrize("value", [shop.cases(5, 3)])
            def test_collected(value):
                assert value == 2
        """,
    }
    agree(project(files))


def test_code_that_runs_once_is_felt_by_tests_that_never_call_it(project):
    files = {
        "once.py": """
            import functools

            @functools.cache
            def cached(a, b):
                return a + b

            def for_module(a, b):
                return a + b

            def for_session(a, b):
                return a + b

            def left_behind(a, b):
                return a + b
        """,
        "lazy.py": "VALUE = True\n",
        "conftest.py": """
            import pytest, once

            @pytest.fixture(scope="session")
            def wide():
                return once.for_session(2, 3)
        """,
        "test_a.py": """
            import pytest, once

            STATE = []

            @pytest.fixture(scope="module")
            def shared():
                return once.for_module(2, 3)

            def test_fills(shared, wide):
                import lazy
                once.cached(2, 3)

            def test_leaves():
                STATE.append(once.left_behind(2, 3))

            def test_fixture(shared):
                assert shared == 5

            def test_state():
                assert STATE in ([], [5])
        """,
        "test_b.py": """
            import once

            def test_cache():
                assert once.cached(2, 3) == 5

            def test_session(wide):
                assert wide == 5

            def test_lazy():
                import lazy
                assert lazy.VALUE
        """,
    }
    agree(project(files))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keep", "read"),
    [
        ("global _memo\n    if _memo is None:\n        _memo = compute(a, b)\n    return _memo", "get(2, 3)"),
        ("if a not in _table:\n        _table[a] = compute(a, b)\n    return _table[a]", "get(2, 3)"),
        ("Box.value = compute(a, b)", "getattr(Box, 'value', 5)"),
        ("box.items.append(compute(a, b))", "(box.items or [5])[0]"),
        ("os.environ['KEPT'] = str(compute(a, b))", "int(os.environ.get('KEPT', 5))"),
        ("Path('kept').write_text(str(compute(a, b)))", "int(Path('kept').read_text())"),
        ("logging.getLogger('x').setLevel(compute(a, b) % 9)", "logging.getLogger('x').level or 5"),
    ],
    ids=["global", "dict", "class", "instance", "environ", "file", "library"],
)
def test_a_value_kept_by_an_earlier_test(project, keep, read):
    files = {
        "calc.py": "def compute(a, b):\n    return a + b\n",
        "keeper.py": (
            "import logging, os\nfrom pathlib import Path\nfrom calc import compute\n_memo, _table = None, {}\n"
            f"class Box: pass\nbox = Box()\nbox.items = []\ndef get(a, b):\n    {keep}\n"
        ),
        "test_a.py": "from keeper import *\ndef test_fills():\n    get(2, 3)\n",
        "test_b.py": f"from keeper import *\ndef test_reads():\n    assert ({read}) == 5\n",
    }
    agree(project(files), "calc.py")


def test_every_reference_to_a_function_sees_the_mutant(project):
    files = {
        "held.py": """
            def factory():
                return True

            def registered(a, b):
                return a + b

            def make(a):
                def closure(b):
                    return a + b
                return closure

            def reloaded(a, b):
                return a + b
        """,
        "test_held.py": """
            import dataclasses, functools, importlib, os, sys
            from unittest import mock
            import held

            @dataclasses.dataclass
            class Holder:
                value: bool = dataclasses.field(default_factory=held.factory)

            REGISTRY = {"add": functools.partial(held.registered, 2)}
            CLOSURE = held.make(2)

            def test_factory():
                assert Holder().value

            def test_with_no_environment():
                with mock.patch.dict(os.environ, clear=True):
                    assert REGISTRY["add"](3) == 5

            def test_closure():
                assert CLOSURE(3) == 5

            def test_imported_again(monkeypatch):
                monkeypatch.delitem(sys.modules, "held")
                with mock.patch.dict(os.environ, clear=True):
                    assert importlib.import_module("held").reloaded(2, 3) == 5
        """,
    }
    agree(project(files))


def test_a_mutant_that_breaks_import_or_a_fixture_is_setup_failed(project):
    files = {
        "calc.py": "def at_import():\n    return True\n\ndef in_fixture():\n    return True\n",
        "test_calc.py": """
            import pytest, calc

            if not calc.at_import():
                raise LookupError("broken at import")

            @pytest.fixture
            def thing():
                assert calc.in_fixture()

            def test(thing):
                pass
        """,
    }
    run = agree(project(files))
    assert outcomes(run, "at_import") == outcomes(run, "in_fixture") == {"setup-failed"}
    assert all("broken at import" in mutant["reason"] for mutant in within(run, "at_import"))


ENDINGS = {
    "teardown": """
        @pytest.fixture
        def thing():
            yield
            assert flag()
        def test(thing): pass
    """,
    "session-teardown": """
        SEEN = []
        @pytest.fixture(scope="session", autouse=True)
        def thing():
            yield
            assert all(SEEN)
        def test_first(): SEEN.append(flag())
        def test_last(): pass
    """,
    "strict-xfail": """
        @pytest.mark.xfail(strict=True)
        def test(): assert not flag()
    """,
    "xfail-raises": """
        @pytest.mark.xfail(raises=KeyError)
        def test(): raise KeyError if flag() else ValueError
    """,
    "unskipped": """
        @pytest.mark.skipif(flag(), reason="never")
        def test(): assert False
        def test_other(): pass
    """,
    "unskipped-inside": """
        def test():
            if flag(): pytest.skip()
            assert False
        def test_other(): pass
    """,
    "new-parameter": """
        @pytest.mark.parametrize("value", [True] if flag() else [True, False])
        def test(value): assert value
    """,
    "subtests": """
        def test(subtests):
            with subtests.test(): assert flag()
    """,
    "unittest-subtest": """
        class Test(unittest.TestCase):
            def test(self):
                with self.subTest(): self.assertTrue(flag())
    """,
    "unexpected-success": """
        class Test(unittest.TestCase):
            @unittest.expectedFailure
            def test(self): self.assertFalse(flag())
    """,
    "class-setup": """
        class Test(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.value = flag()
            def test_a(self): pass
            def test_b(self): self.assertTrue(self.value)
    """,
    "thread-exception": """
        @pytest.mark.filterwarnings("error")
        def test():
            thread = threading.Thread(target=lambda: 1 / flag())
            thread.start()
            thread.join()
    """,
    "unraisable": """
        class Thing:
            def __del__(self): assert flag()
        @pytest.mark.filterwarnings("error")
        def test(): Thing()
    """,
    "system-exit": "def test(): flag() or sys.exit(0)",
    "pytest-exit": "def test(): flag() or pytest.exit('stop')",
    "interrupt": "def test():\n    if not flag(): raise KeyboardInterrupt",
    "dead-process": "def test(): flag() or os._exit(3)",
    "signal": "def test(): flag() or os.kill(os.getpid(), 9)",
    "nothing-collected": "if flag():\n    def test(): pass",
    "reads-the-source": """
        def test():
            with open(sys.modules["flags"].__file__) as file: assert "True" in file.read()
    """,
    "getsource": "def test(): assert 'True' in inspect.getsource(flag)",
    "exec": """
        def test():
            space = {}
            with open("flags.py") as file: exec(file.read(), space)
            assert space["flag"]()
    """,
    "runpy": "def test(): assert runpy.run_path('flags.py')['flag']()",
    "reload": "def test(): assert importlib.reload(sys.modules['flags']).flag()",
    "own-tracer": """
        def test_a(): sys.settrace(None)
        def test_b():
            sys.settrace(lambda *_: None)
            try: assert flag()
            finally: sys.settrace(None)
    """,
    "raw-thread": """
        def test():
            answers = queue.Queue()
            _thread.start_new_thread(lambda: answers.put(flag()), ())
            assert answers.get()
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("ending", ENDINGS)
def test_every_way_in_which_pytest_fails_is_a_detection(project, ending):
    imports = "import _thread, importlib, inspect, os, pytest, queue, runpy, sys, threading, unittest"
    files = {
        "flags.py": "def flag():\n    return True\n",
        "test_flag.py": f"{imports}\nfrom flags import flag\n{textwrap.dedent(ENDINGS[ending])}\n",
    }
    agree(project(files))


@pytest.mark.slow
def test_a_hook_that_fails_the_session(project):
    files = {
        "calc.py": CALC,
        "conftest.py": """
            import calc

            def pytest_sessionfinish(session):
                if calc.add(2, 3) != 5:
                    session.exitstatus = 1
        """,
        "test_calc.py": "import calc\ndef test(): calc.loose(2, 3)\n",
    }
    agree(project(files))


@pytest.mark.slow
def test_edits_that_matter_where_their_own_line_never_runs(project):
    files = {
        "scopes.py": """
            def spread(a, b):
                return (
                    a
                    +
                    b
                )

            def handler(run):
                try:
                    return run()
                except (KeyError, ValueError)[0]:
                    pass

            def folded():
                return (
                    1,
                    2,
                )

            def captured(a):
                return lambda: abs(a)

            def lazily(items):
                return (item + item for item in items)
        """,
        "test_scopes.py": """
            import scopes

            LATER = scopes.lazily([2, 3])

            def test_spread(): assert scopes.spread(2, 3) == 5
            def test_handler(): scopes.handler({}.popitem)
            def test_folded(): assert scopes.folded() == (1, 2)
            def test_captured(): assert scopes.captured(1).__closure__
            def test_generator_made_at_import(): assert list(LATER) == [4, 6]
        """,
    }
    agree(project(files))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "second"),
    [
        ("ready = []\ndef prepare():\n    if not ready:\n        ready.append(1)\n", "assert state.ready"),
        (
            "import random\ndef prepare():\n    random.seed(1)\n",
            "assert random.randrange(10**9) == 144272509",
        ),
    ],
    ids=["a-write-left-out", "the-random-seed"],
)
def test_a_later_test_relies_on_what_the_mutant_no_longer_does(project, source, second):
    tests = f"import random, state\ndef test_a():\n    state.prepare()\ndef test_b():\n    {second}\n"
    agree(project({"state.py": source, "test_state.py": tests}))


@pytest.mark.slow
def test_a_doctest_reads_what_an_earlier_test_left(project):
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-glob=*.txt\n",
        "state.py": "kept = []\ndef keep(a, b):\n    kept.append(a + b)\n",
        "test_a.py": "import state\ndef test():\n    state.keep(2, 3)\n",
        "test_b.txt": ">>> import state\n>>> set(state.kept) <= {5}\nTrue\n",
    }
    agree(project(files))


@pytest.mark.slow
def test_a_locale_that_an_earlier_test_leaves(project):
    source = """
        import locale

        def switch(wanted):
            if wanted == 1:
                locale.setlocale(locale.LC_TIME, "C.UTF-8")

        def total(a, b):
            return a + b
    """
    tests = """
        import locale, state

        def test_a():
            state.switch(1)

        def test_b():
            assert locale.setlocale(locale.LC_TIME) != "C"

        def test_c():
            assert state.total(2, 3) == 5 or locale.setlocale(locale.LC_TIME) != "C"
    """
    assert outcomes(agree(project({"state.py": source, "test_state.py": tests})), "total") == {"survived"}


@pytest.mark.slow
def test_an_edit_that_runs_at_import_needs_every_test_only_if_it_matters_there(project):
    source = """
        import calendar

        def pick(size, é="é"):
            return int("1") if size > 100 else int("2") if é and size >= 3 else (lambda: size + 1)

        def guarded(size):
            try:
                return size - 1 < 9
            except TypeError:
                return False

        def choose(day):
            calendar.setfirstweekday(day + 2 if day < 4 else 0)

        SMALL, LATER, IS_LOW = pick(5), pick(0), guarded(5)
        choose(1)
    """
    tests = """
        import calendar, sizes

        def test_made_at_import():
            assert (sizes.SMALL, sizes.LATER(), sizes.IS_LOW, calendar.firstweekday()) == (2, 1, True, 3)

        def test_called():
            assert sizes.pick(101) == 1

    """
    padding = "".join(f"def test_{n}(): pass\n" for n in range(50))
    tiny = project({"sizes.py": source, "test_sizes.py": tests, "test_padding.py": padding})
    run = agree(tiny)
    (boundary,) = [mutant for mutant in run.mutants if "size >= 100" in mutant["diff"]]
    assert (boundary["outcome"], boundary["route"]) == ("survived", "warm") and boundary["tests_run"] < 52
    assert all(mutant["cached"] for mutant in tiny.mutate().mutants if mutant["route"])
    tiny.write({"test_more.py": "import sizes\ndef test():\n    assert sizes.pick(100) == 2\n"})
    assert [each["outcome"] for each in tiny.mutate().mutants if each["id"] == boundary["id"]] == ["killed"]


@pytest.mark.slow
def test_a_fixture_that_registers_a_plugin_to_fail_its_test(project):
    conftest = """
        import pytest

        class SoftChecks(list):
            __hash__ = object.__hash__

            @pytest.hookimpl(wrapper=True)
            def pytest_runtest_makereport(self, call):
                report = yield
                if call.when == "call" and not all(self):
                    report.outcome, report.longrepr = "failed", "a soft check failed"
                return report

        @pytest.fixture
        def check(request):
            checks = SoftChecks([True])
            request.config.pluginmanager.register(checks)
            return checks.append
    """
    test = "import sizes\ndef test(check): check(sizes.largest() == 10)\n"
    agree(
        project(
            {"sizes.py": "def largest():\n    return 10\n", "conftest.py": conftest, "test_sizes.py": test}
        )
    )


@pytest.mark.slow
def test_a_deprecated_module_warns_when_a_test_imports_it(project):
    test = """
        import warnings, noise

        def test():
            with warnings.catch_warnings(action="ignore" if noise.is_quiet() else "error"):
                import nturl2path
    """
    agree(project({"noise.py": "def is_quiet():\n    return True\n", "test_noise.py": test}))
