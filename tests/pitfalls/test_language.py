"""What Python does late or out of sight: annotations, lazy imports, t-strings and subinterpreters."""

import pytest

from tests.pitfalls.helpers import CALC, TEST_CALC, agree, detection, outcomes, within


def test_annotated_and_generic_functions_are_swapped_in(project):
    source = """
        def add(a: int, b: int) -> int:
            def inner(c: int) -> int:
                return a + c
            return inner(b)

        class Box[T]:
            def rest[U](self, items: list[U]) -> list[U]:
                return items[1:]
    """
    test = "import calc\ndef test():\n    assert (calc.add(2, 3), calc.Box().rest([1, 2])) == (5, [2])\n"
    run = agree(project({"calc.py": source, "test_calc.py": test}))
    assert {mutant["route"] for mutant in run.mutants} == {"warm"}


@pytest.mark.slow
def test_an_annotation_is_evaluated_once_for_all_its_readers(project):
    source = """
        from typing import Annotated

        class Order:
            count: Annotated[int, 5]

        def ship(
            weight: Annotated[int, 7],
        ): ...
    """
    test = """
        import shop

        def test_look(): shop.Order.__annotations__, shop.ship.__annotations__
        def test_count(): assert shop.Order.__annotations__["count"].__metadata__ == (5,)
        def test_weight(): assert shop.ship.__annotations__["weight"].__metadata__ == (7,)
    """
    settings = "[tool.audit]\ninclude_noise = ['annotations']\n"
    run = agree(project({"shop.py": source, "test_shop.py": test, "pyproject.toml": settings}))
    assert set(detection(run).values()) == {"detected"}


@pytest.mark.slow
def test_a_lazy_import_loads_in_the_first_test_that_needs_it(project):
    files = {
        "rates.py": "RATE = 3\nSPARE = 4\ndef double(n):\n    return n * 2\n",
        "shop.py": "lazy import missing\nlazy from rates import RATE, double\ndef fee(n):\n    return double(n) + RATE\n",
        "test_shop.py": "lazy import shop\ndef test_first(): shop.fee(1)\ndef test_then(): assert shop.fee(2) == 7\n",
    }
    tiny = project(files)
    assert {mutant["path"] for mutant in agree(tiny).mutants} == {"rates.py", "shop.py"}
    agree(tiny.write({"rates.py": files["rates.py"].replace("n * 2", "n + 2")}))


@pytest.mark.slow
def test_new_syntax_in_a_function_that_runs_at_import(project):
    source = """
        def parts(rows, n):
            if not rows:
                return None
            try:
                template = t"{n + 1:>{n + 2}} left"
            except KeyError, ValueError:
                return None
            flat = [*row[1:] for row in rows]
            return template.values, flat, {**{"k": n * 2} for _ in rows}, frozendict(a=n - 1)

        NOTHING, ONE = parts([], 1), parts([[0]], 1)[0]
    """
    test = "import shop\ndef test():\n    assert shop.parts([[1, 2]], 3)[:3] == ((4,), [2], {'k': 6})\n"
    run = agree(project({"shop.py": source, "test_shop.py": test}))
    assert {"killed", "survived"} <= outcomes(run, "parts")


@pytest.mark.slow
def test_state_inside_a_frozendict(project):
    source = "LOGS = frozendict(big=[])\ndef work(n):\n    if n > 10:\n        LOGS['big'].append(n)\n    return n + 1\n"
    test = "import shop\ndef test_work(): shop.work(10)\ndef test_clean(): assert not shop.LOGS['big']\n"
    agree(project({"shop.py": source, "test_shop.py": test}))


MAKE = "child = interpreters.create(); atexit.register(child.close)"


@pytest.mark.slow
@pytest.mark.parametrize(("at_import", "in_test"), [(MAKE, "pass"), ("", MAKE)], ids=["at-import", "in-test"])
def test_code_that_runs_in_a_subinterpreter(project, at_import, in_test):
    test = (
        f"import atexit\nfrom concurrent import interpreters\n{at_import}\ndef test():\n    {in_test}\n"
        "    child.exec('import calc; assert calc.loose(2, 3) == 6')\n"
    )
    run = agree(project({"calc.py": CALC, "test_calc.py": TEST_CALC, "test_child.py": test}))
    assert all(mutant["killed_by"] for mutant in within(run, "loose"))


def test_bodies_on_the_line_of_their_def_are_seen_to_run(project):
    source = "BIG = []\ndef work(n):\n    if n > 10:\n        BIG.append(n)\n    return n + 1\n"
    test = "import shop\ndef test_work(): assert shop.work(10) == 11\ndef test_clean(): assert not shop.BIG\n"
    agree(project({"shop.py": source, "test_shop.py": test}))


@pytest.mark.slow
def test_a_generator_finishes_its_line_in_a_later_test(project):
    source = "def add(out):\n    out.append((yield) + 1)\n"
    test = """
        import shop
        out = []
        running = shop.add(out)

        def test_begin(): next(running)
        def test_finish():
            try: running.send(1)
            except StopIteration: assert out == [2]
    """
    agree(project({"shop.py": source, "test_shop.py": test}))


def test_a_block_that_begins_on_the_last_line_of_its_header(project):
    source = """
        def fee(n,
                rate=2): return n * rate

        def cap(n):
            if (n > 9
                and n < 0): return 0
            if (1
                & 2): return 0
            return n
    """
    test = "import shop\ndef test():\n    assert (shop.fee(3), shop.cap(5)) == (6, 5)\n"
    agree(project({"shop.py": source, "test_shop.py": test}))


@pytest.mark.slow
def test_freezegun_does_not_bring_a_lazy_import_forward(project):
    files = {
        "rates.py": "import os\nRATE = int(os.environ.get('RATE', '0')) + 3\n",
        "shop.py": "lazy import rates\ndef fee(n):\n    return n + rates.RATE\n",
        "test_shop.py": "import freezegun, shop\ndef test():\n    assert shop.fee(2) == 5\n",
    }
    assert "killed" in outcomes(agree(project(files)), "")
