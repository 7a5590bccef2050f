"""Property tests are seeded and repeatable, and only their own assertions kill."""

import pytest

from tests.pitfalls.helpers import CALC, agree, detection, outcomes, within

ADD = "def add(a, b):\n    return a + b\n"
PROPERTY = """
    from hypothesis import given, strategies as st
    from calc import add

    @given(st.integers(10**6, 10**9), st.integers(10**6, 10**9))
    def test_add(a, b):
        assert a < 2 * 10**6 or add(a, b) - b == a
"""


def test_methods_deadlines_and_the_example_database(project):
    test = """
        import time, unittest
        from hypothesis import given, settings, strategies as st
        from calc import add, loose

        class Test(unittest.TestCase):
            @settings(max_examples=5)
            @given(st.integers())
            def test_add(self, a):
                self.assertEqual(add(a, 1), a + 1)

            @settings(max_examples=2, deadline=20)
            @given(st.integers())
            def test_slow_under_a_mutant(self, a):
                if loose(2, 3) != 6:
                    time.sleep(0.05)
    """
    # `agree` also checks that the database, like every other file, is left alone.
    run = agree(project({"calc.py": CALC, "test_calc.py": test, ".hypothesis/examples/mine/one": "kept"}))
    assert outcomes(run, "loose") == {"survived"}
    assert all("a=" in mutant["input"] for mutant in within(run, "add"))


@pytest.mark.slow
def test_the_seed_decides_the_killing_input(project):
    tiny = project({"calc.py": ADD, "test_calc.py": PROPERTY})

    def inputs(*arguments, **options):
        return [mutant["input"] for mutant in tiny.mutate(*arguments, **options).mutants]

    first = inputs()
    assert all(first)
    assert inputs("--no-cache", "--jobs", "1") == first
    assert first != inputs("--seed", "7") == inputs("--seed", "7", "--no-cache")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 5])
def test_kills_that_depend_on_the_draws_are_plain_pytests(project, seed):
    flags = "".join(f"def flag{n}():\n    return True\n" for n in range(8))
    tests = "".join(
        f"@settings(max_examples=6)\n@given(st.integers(0, 90))\n"
        f"def test_{n}(a): assert flags.flag{n}() or a % 11 != {n + 1}\n"
        for n in range(8)
    )
    header = "import flags\nfrom hypothesis import given, settings, strategies as st\n"
    tiny = project({"flags.py": flags, "test_flags.py": header + tests})
    run = agree(tiny, *(("--seed", seed) if seed else ()), seed=seed)
    assert set(detection(run).values()) == {"detected", "survived"}


@pytest.mark.slow
def test_a_mutants_own_literal_is_drawn_as_in_plain_pytest(project):
    test = """
        from hypothesis import given, settings, strategies as st
        from limits import is_small

        @settings(max_examples=1500)
        @given(st.integers())
        def test(a):
            assert is_small(a) == (a < 54321)
    """
    agree(project({"limits.py": "def is_small(a):\n    return a < 54321\n", "test_limits.py": test}))


@pytest.mark.slow
def test_stateful_inner_and_slowly_generated_tests(project):
    test = """
        import time
        from hypothesis import given, settings, strategies as st
        from hypothesis.stateful import RuleBasedStateMachine, rule
        from calc import add, inner, loose

        class Machine(RuleBasedStateMachine):
            @rule(a=st.integers())
            def step(self, a):
                assert add(a, 1) == a + 1

        TestMachine = Machine.TestCase
        TestMachine.settings = settings(max_examples=5, stateful_step_count=5)

        def test_inner():
            @settings(max_examples=2, deadline=20)
            @given(st.integers())
            def check(a):
                time.sleep(0 if inner(2, 3) == 6 else 0.05)
            check()

        @settings(max_examples=5)
        @given(st.integers().filter(lambda a: loose(2, 3) == 6 or a % 23 == 5))
        def test_filters_much_under_a_mutant(a):
            pass
    """
    source = CALC + "\n    def inner(a, b):\n        return a * b\n"
    run = agree(project({"calc.py": source, "test_calc.py": test}))
    assert all("step(" in mutant["input"] for mutant in within(run, "add"))


@pytest.mark.slow
def test_the_projects_profile_is_kept_and_ci_raises_no_warning(project):
    files = {
        "pytest.ini": "[pytest]\nfilterwarnings = error\nnorecursedirs = .hypothesis\n",
        "conftest.py": """
            from hypothesis import settings
            settings.register_profile("mine", max_examples=7, derandomize=False)
            settings.load_profile("mine")
        """,
        "calc.py": CALC,
        "test_calc.py": PROPERTY,
        "test_profile.py": """
            from hypothesis import given, strategies as st
            from calc import loose

            def test_profile():
                seen = []
                given(st.integers())(lambda a: seen.append(loose(1, 1)))()
                assert len(seen) == 7
        """,
    }
    agree(project(files), env={"CI": "true"})


@pytest.mark.slow
def test_a_test_that_relies_on_shrinking(project):
    test = """
        from hypothesis import Phase, find, settings, strategies as st
        from limits import is_big

        def test():
            assert find(st.integers(), is_big, settings=settings(phases=list(Phase))) == 51
    """
    run = agree(project({"limits.py": "def is_big(a):\n    return a > 50\n", "test_limits.py": test}))
    assert outcomes(run, "is_big") == {"killed"} and not run.json["set_aside"]
