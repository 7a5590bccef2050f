"""A function that runs at import takes the slow route only for the mutants that are felt there."""

import pytest

from tests.pitfalls.helpers import agree, changed_lines, outcomes, within

LIMITS = """
    def clamp(value):
        return 9 if value > 9 else value

    DEFAULT = clamp(3)
"""
TEST_LIMITS = """
    import limits

    def test_default():
        assert limits.DEFAULT == 3
"""


def mutant(run, line):
    (found,) = (each for each in within(run, "clamp") if changed_lines(each)[-1].endswith(line))
    return found


def test_a_mutant_that_collection_does_not_feel_is_swapped_in(project):
    calls = "def test_call():\n    import limits\n    assert limits.clamp(20) == 9\n"
    run = agree(project({"limits.py": LIMITS, "test_limits.py": TEST_LIMITS, "test_call.py": calls}))
    unfelt, felt = mutant(run, "10 if value > 9 else value"), mutant(run, "or True else value")
    assert (unfelt["route"], unfelt["killed_by"]) == ("warm", "test_call.py::test_call")
    assert (felt["route"], felt["killed_by"]) == ("import", "test_limits.py::test_default")


def test_a_new_parameter_can_make_collection_feel_a_mutant(project):
    tiny = project({"limits.py": LIMITS, "test_limits.py": TEST_LIMITS})
    test = "import pytest, limits\n@pytest.mark.parametrize('x', [limits.clamp({})])\ndef test(x): assert x < 10\n"
    for argument, outcome in ((1, "survived"), (20, "killed")):
        run = tiny.write({"test_more.py": test.format(argument)}).mutate()
        assert mutant(run, "10 if value > 9 else value")["outcome"] == outcome


@pytest.mark.slow
def test_a_conftest_that_fails_to_import_names_the_cause(project):
    files = {"limits.py": "SIZE = 1 // 1\nHALF = 2 // (2 - SIZE)\n", "conftest.py": "import limits\n"}
    run = agree(project({**files, "test_limits.py": "def test(): pass\n"}))
    reasons = {each["reason"] for each in run.mutants if each["outcome"] == "setup-failed"}
    assert any(reason.startswith("ZeroDivisionError") for reason in reasons)


@pytest.mark.slow
def test_a_check_uses_up_no_iterator(project):
    source = """
        def pick(wanted, names):
            if wanted in names:
                return 10
            return 20

        LIMIT = pick("a", (name for name in "ab"))
    """
    agree(
        project(
            {
                "limits.py": source,
                "test_limits.py": "import limits\ndef test(): assert limits.LIMIT in (10, 20)\n",
            }
        )
    )


@pytest.mark.slow
def test_an_edit_to_a_property_that_only_the_mutant_reads_at_import(project):
    source = """
        class Settings:
            @property
            def verbose(self):
                return {}

        def level(debug, settings):
            return 10 if debug and settings.verbose else 20

        LEVEL = level(False, Settings())
    """
    tiny = project({"test_levels.py": "import levels\ndef test(): assert levels.LEVEL == 20\n"})
    for is_verbose in (False, True):
        agree(tiny.write({"levels.py": source.format(is_verbose)}))


@pytest.mark.slow
def test_hypothesis_draws_a_mutated_constant_under_strict_warnings(project):
    test = """
        from hypothesis import given, settings, strategies as st
        import limits

        @settings(max_examples=400)
        @given(st.integers(0, 10**7), st.text())
        def test(number, text):
            assert number != limits.RESERVED or number % 2 == 0
    """
    files = {
        "limits.py": "RESERVED = 987654\n",
        "conftest.py": "import hypothesis, limits\n",
        "pytest.ini": "[pytest]\nfilterwarnings = error\n",
    }
    agree(project({**files, "test_limits.py": test}))


@pytest.mark.slow
def test_freezegun_loads_no_lazy_module_ahead_of_its_mutant(project):
    package = """
        import importlib

        def __dir__():
            return ["sizes"]

        def __getattr__(name):
            if name != "sizes":
                raise AttributeError(name)
            return importlib.import_module("shop.sizes")
    """
    test = "import freezegun, shop\ndef test(): assert shop.sizes.largest() == 10\n"
    sizes = "def largest():\n    return 10\n"
    tiny = project({"shop/__init__.py": package, "shop/sizes.py": sizes, "test_shop.py": test})
    agree(tiny, "shop/sizes.py")


@pytest.mark.slow
def test_a_value_that_another_test_file_overrides_as_it_is_collected(project):
    files = {
        "limits.py": "RETRIES = 3\n\ndef attempts():\n    return range(RETRIES)\n",
        "test_a.py": "import limits\ndef test(): assert limits.attempts()\n",
        "test_b.py": "import limits\nlimits.RETRIES = 1\ndef test(): pass\n",
    }
    agree(project(files))


def test_only_what_runs_while_a_test_loads_a_module_reaches_the_later_tests(project):
    late = "def at_load(a):\n    return a + 1\ndef afterwards(a):\n    return a + 1\nVALUE = at_load(1)\n"
    tests = """
    import sys, weakref

    def test_first():
        import late
        sys.modules["dead"] = weakref.proxy(type(sys)("dead"))
        late.afterwards(1)

    def test_later():
        assert vars(sys.modules["la" + "te"])["VAL" + "UE"] == 2
    """
    run = agree(project({"late.py": late, "test_late.py": tests}))
    assert {mutant["killed_by"] for mutant in within(run, "at_load")} == {"test_late.py::test_later"}
    assert {mutant["tests_run"] for mutant in within(run, "afterwards")} == {1}


def test_a_module_may_skip_itself(project):
    skipping = (
        "import limits, pytest, unittest\nif {}:\n    {}\ndef test():\n    assert limits.DEFAULT == 3\n"
    )
    files = {
        "limits.py": LIMITS,
        "test_extra.py": skipping.format(True, "pytest.importorskip('no_such_extra')"),
        "test_pytest.py": skipping.format("not limits.DEFAULT", "pytest.skip(allow_module_level=True)"),
        "test_unittest.py": skipping.format("not limits.DEFAULT", "raise unittest.SkipTest"),
        "test_other.py": "def test():\n    pass\n",
    }
    assert outcomes(agree(project(files)), "") == {"killed", "setup-failed", "survived"}


def test_a_function_under_except_and_an_entry_that_is_not_looked_up_are_swapped_in(project):
    source = """
        try:
            from no_such_extra import clamp
        except ImportError:
            def clamp(value):
                return {3: 3, 20: 9}.get(value)

        DEFAULT = clamp(3)
    """
    run = agree(project({"limits.py": source, "test_limits.py": TEST_LIMITS}))
    assert mutant(run, "{3: 3, 20: 10}.get(value)")["route"] in ("warm", "")
    assert mutant(run, "{3: 4, 20: 9}.get(value)")["route"] == "import"
