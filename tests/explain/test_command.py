"""`audit explain` on one small project that has a survivor of each kind."""

import json
import sys

import pytest

from tests.conftest import TinyProject

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": """
        import random
        import subprocess
        import time
        import warnings

        UNITS = {"kg": 1000}


        class Refusal(Exception):
            def __init__(self, message, item):
                super().__init__(message)
                self.item = item


        class Cart:
            def __init__(self):
                self.items = []

            def add(self, item):
                if item in self.items:
                    raise Refusal("twice", item)
                self.items.append(item)


        def is_bulk(count: int) -> bool:
            return count >= 37


        def grams(unit):
            return UNITS.get(unit)


        def larger(a, b):
            return a if a > b else b


        def numbered(items):
            yield from enumerate(items, 1)


        async def doubled(n: int):
            return n * 2


        def old():
            warnings.warn("gone", DeprecationWarning, stacklevel=2)


        def stamp():
            return int(time.time()) + 1


        def coin():
            return random.random() < 0.5


        def save(folder, text):
            if text == "escape":
                open("escaped.txt", "w").close()
                subprocess.run(["touch", "started.txt"])
                return 7


        def unlock(key):
            if hash(key) == id(unlock):
                return 41
    """,
    "test_cart.py": """
        import pytest

        from shop import cart


        @pytest.fixture
        def filled():
            made = cart.Cart()
            made.add("tea")
            return made


        def test_twice(filled):
            with pytest.raises(cart.Refusal):
                filled.add("tea")


        def test_numbers():
            assert cart.is_bulk(500) and not cart.is_bulk(1)
            assert cart.larger(1, 2) == 2 and cart.larger(2, 1) == 2
            assert cart.grams("oz") is None
            assert len(list(cart.numbered("ab"))) == 2


        def test_effects(tmp_path):
            assert cart.stamp() > 0
            cart.coin()
            cart.save(tmp_path, "a")
            cart.unlock("a")
    """,
    "shop/release.py": 'open("release.txt", "w")',
    "pytest.ini": "[pytest]\nfilterwarnings = error\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    made = TinyProject(tmp_path_factory.mktemp("explain") / "shop").write(SHOP)
    hunt = made.mutate()
    report = made.root.parent / "explained.json"
    made.finished = made.audit(
        "explain", "--seconds", "0.15", "--json", report, "--write-tests", "test_new.py"
    )
    assert made.finished.code == 0, made.finished.output
    made.report = json.loads(report.read_text())
    diffs = {row["id"]: row["diff"] for row in hunt.mutants if row["outcome"] in ("survived", "unreached")}
    made.rows = [row | {"diff": diffs.pop(row["id"])} for row in made.report["mutants"]]
    assert not diffs
    written = made.root / "test_new.py"
    made.written = written.read_text()
    written.unlink()
    return made


def finding(shop, mutated):
    (row,) = (
        row
        for row in shop.rows
        if any(line[:1] == "+" and line[1:].strip() == mutated for line in row["diff"].splitlines())
    )
    return row


def test_an_unchecked_result_names_the_test_the_call_and_both_results(shop):
    row = finding(shop, "self.item = None")
    assert (row["finding"], row["test"]) == ("unasserted", "test_cart.py::test_twice")
    assert "'tea'" in row["call"]
    assert "item is 'tea'" in row["original"] and "item is None" in row["mutant"]


def test_every_difference_gives_both_results(shop):
    rows = [row for row in shop.rows if "call" in row]
    assert rows and all(row["original"] != row["mutant"] == row["mutant"].strip() for row in rows)


def test_a_boundary_is_found(shop):
    row = finding(shop, "return count > 37")
    assert (row["finding"], row["call"]) == ("untested-input", "is_bulk(37)")
    assert (row["original"], row["mutant"]) == ("returns True", "returns False")


@pytest.mark.parametrize(
    ("mutated", "assertion"),
    [
        ('UNITS = {"kg": 1001}', 'grams("kg") == 1000'),
        ("yield from enumerate(items, 2)", '[(1, "a"), (2, "b")]'),
        ("return n * 3", "asyncio.run(doubled("),
        ('warnings.warn("GONE", DeprecationWarning, stacklevel=2)', 'message) == "gone"'),
        ('warnings.warn("gone", DeprecationWarning, stacklevel=3)', "filename == __file__"),
    ],
)
def test_tables_generators_coroutines_and_warnings_are_compared(shop, mutated, assertion):
    assert assertion in finding(shop, mutated)["killing_test"]


@pytest.mark.parametrize("mutated", ["return int(time.time()) + 2", "return random.random() <= 0.5"])
def test_clocks_and_chance_are_no_difference(shop, mutated):
    row = finding(shop, mutated)
    assert row["finding"] in ("not-comparable", "no-difference")
    assert "killing_test" not in row


def test_a_search_that_finds_nothing_says_how_much_it_tried(shop):
    rows = [row for row in shop.rows if row["finding"] == "no-difference"]
    assert rows and all(row["inputs"]["compared"] > 0 for row in rows)
    assert "equivalent" not in shop.finished.output


def test_code_out_of_reach_names_the_nearest_branch(shop):
    row = finding(shop, "return 42")
    assert row["finding"] == "unreached"
    assert row["nearest"] == {
        "path": "shop/cart.py",
        "line": row["line"] - 1,
        "tests": ["test_cart.py::test_effects"],
    }


def test_the_search_neither_writes_nor_starts_programs(shop):
    row = finding(shop, 'open("ESCAPED.TXT", "w").close()')
    assert row["finding"] == "not-comparable" and "writes a file" in row["reason"]
    assert not list(shop.root.rglob("*.txt"))
    assert '"escape"' not in shop.written


def test_a_script_that_acts_on_import_is_stopped_and_named(shop):
    reason = finding(shop, 'open("RELEASE.TXT", "w")')["reason"]
    assert "shop.release cannot be imported here, since it writes a file" in reason


def test_the_surest_gaps_come_first(shop):
    order = ["unasserted", "untested-input", "unreached", "no-difference", "not-comparable"]
    ranks = [order.index(row["finding"]) for row in shop.rows]
    assert shop.report["format"] == 1 and ranks == sorted(ranks)


def test_written_tests_pass_under_plain_pytest_and_fail_on_their_mutants(shop, project):
    assert "intended" in shop.written and "oracle_audit" not in shop.written
    copy = project(SHOP | {"test_new.py": shop.written.encode()})
    assert copy.pytest().code == 0
    claimed = [row for row in shop.rows if "test_name" in row]
    assert len({row["test_name"] for row in claimed}) < len(claimed)
    copy.commit()
    for row in claimed[:: len(claimed) // 3]:
        (copy.root.parent / "mutant.diff").write_text(row["diff"])
        copy.git("apply", "../mutant.diff")
        run = copy.run(
            sys.executable,
            "-B",
            "-X",
            "pycache_prefix=none",
            "-m",
            "pytest",
            f"test_new.py::{row['test_name']}",
        )
        assert run.code == 1, run.output
        copy.git("apply", "--reverse", "../mutant.diff")


def test_show_gives_the_finding(shop):
    shown = shop.audit("show", finding(shop, "return count > 37")["id"]).stdout
    assert "untested-input" in shown and "is_bulk(37)" in shown


def test_a_file_is_never_overwritten(shop):
    before = (shop.root / "test_cart.py").read_text()
    finished = shop.audit("explain", "--write-tests", "test_cart.py")
    assert finished.code == 2 and "never overwrites" in finished.stderr
    assert (shop.root / "test_cart.py").read_text() == before


@pytest.mark.parametrize("arguments", [["nothing-00000000"], ["--campaign", "none"], ["--seconds", "0"]])
def test_bad_arguments_are_usage_errors(shop, arguments):
    finished = shop.audit("explain", *arguments)
    assert finished.code == 2 and "Traceback" not in finished.output


def test_with_no_verdicts_the_hunt_runs_first(project):
    made = project(
        {
            "calc.py": b"\xef\xbb\xbfdef label(n):\r\n    return '\xc3\xa9' * 1 if n > 4 else n\r\n",
            "test_calc.py": "from calc import label\n\ndef test_label():\n    assert label(0) == 0\n",
        }
    )
    finished = made.audit("explain", "--seconds", "0.2", "--write-tests", "test_more.py")
    assert finished.code == 0, finished.output
    assert "label(4)" in (made.root / "test_more.py").read_text()


def test_a_project_that_cannot_be_imported_twice_has_its_functions_swapped(project):
    made = project(
        {
            "once.py": """
                import builtins

                assert not hasattr(builtins, "loaded_once")  # pragma: no mutate
                builtins.loaded_once = True  # pragma: no mutate

                def is_adult(age):
                    return age >= 18
            """,
            "test_once.py": "from once import is_adult\n\ndef test_adult():\n    assert is_adult(40)\n",
        }
    )
    finished = made.audit("explain", "--seconds", "0.2", "--write-tests", "test_more.py")
    assert "assert is_adult(18) is True" in (made.root / "test_more.py").read_text(), finished.output


def written_for(project, files, *links):
    made = project(files)
    for link, target in links:
        (made.root / link).symlink_to(target)
    finished = made.audit("explain", "--seconds", "0.3", "--write-tests", "test_more.py")
    assert finished.code == 0, finished.output
    return (made.root / "test_more.py").read_text()


def test_named_limits_and_type_hints_give_inputs(project):
    source = """
        from __future__ import annotations

        from dataclasses import dataclass
        from enum import Enum

        LIMIT = int("731")  # pragma: no mutate
        Size = Enum("Size", "SMALL LARGE")  # pragma: no mutate

        @dataclass  # pragma: no mutate
        class Box:
            size: Size

        def fits(weight):
            return weight < LIMIT

        def is_large(box: Box | None):
            return box.size is Size.LARGE
    """
    tests = "from boxes import fits\n\ndef test_fits():\n    assert fits(1) and not fits(5000)\n"
    written = written_for(project, {"boxes.py": source, "test_boxes.py": tests})
    assert "assert fits(731) is False" in written and "assert is_large(Box(Size." in written


def test_no_test_rests_on_a_table_that_it_fills_or_on_the_command_line(project):
    source = """
        import sys

        NAMES = []  # pragma: no mutate

        def register(name: str):
            NAMES.append(name)

        def known(name: str):
            return name in NAMES

        def arguments():
            return len(sys.argv) + 1
    """
    tests = "import names\n\ndef test_import():\n    assert names.known\n"
    written = written_for(project, {"names.py": source, "test_names.py": tests})
    assert "known(" in written and "register" not in written and "arguments() ==" not in written


@pytest.mark.slow
def test_a_module_that_is_imported_through_a_link_is_searched(project):
    files = {
        "lib/__init__.py": "",
        "lib/ages.py": "def is_adult(age):\n    return age >= 18\n",
        "test_ages.py": "from test_link import is_adult\n\ndef test_adult():\n    assert is_adult(40)\n",
    }
    assert "is_adult(18) is True" in written_for(project, files, ("test_link.py", "lib/ages.py"))


@pytest.mark.slow
def test_an_import_that_fails_in_the_new_file_costs_only_its_own_tests(project):
    conftest = """
        import sys

        def pytest_collect_file(file_path):
            if file_path.name == "test_more.py":
                sys.modules["teens"] = None
    """
    files = {
        "ages.py": "def is_adult(age):\n    return age >= 18\n",
        "teens.py": "def is_teen(age):\n    return age < 20\n",
        "test_ages.py": "import ages, teens\n\ndef test_adult():\n    assert ages.is_adult(40)\n",
        "conftest.py": conftest,
    }
    made = project(files)
    finished = made.audit("explain", "--seconds", "0.3", "--write-tests", "test_more.py")
    written = (made.root / "test_more.py").read_text()
    assert "is_adult(18)" in written and "is_teen" not in written and "is_teen(20)" in finished.stdout


def test_a_campaign_s_record_holds_the_finding(project):
    campaign = """
        [[mutant]]
        name = "late"
        file = "ages.py"
        find = "age >= 18"
        replace = "age > 18"
    """
    made = project(
        {
            "ages.py": "def is_adult(age):\n    return age >= 18\n",
            "test_ages.py": "from ages import is_adult\n\ndef test_adult():\n    assert is_adult(40)\n",
            "mutants/ages.toml": campaign,
        }
    )
    made.commit()
    assert made.audit("mutate", "--campaign", "ages").code == 1
    assert made.audit("explain", "--campaign", "ages").code == 0
    finished = made.audit("report", "--commit", "HEAD")
    record = (made.root / "audits/ages.md").read_text()
    assert "untested-input" in record and "assert is_adult(18) is True" in record, finished.output


def test_a_kit_oracle_gives_a_history_to_pin(project):
    made = project(
        {
            "fees.py": "def fee(n):\n    return 0 if n < 30 else 5\n",
            "test_fees.py": '''
                """Small orders are free."""
                from dataclasses import dataclass

                from hypothesis import strategies as st

                from fees import fee
                from oracle_audit.kit import Grammar, Oracle

                @dataclass(frozen=True)
                class Case:
                    n: int

                def model(case):
                    return {"fee": 5 * (case.n >= 30)}

                def driver(case, run):
                    return {"fee": fee(case.n)}

                grammar = Grammar(Case, "Orders.", drawn={"n": st.integers(0, 40)}, pinned={"big": Case(40)})
                oracle = Oracle(
                    "fees", contract=__doc__, grammar=grammar, model=model, driver=driver,
                    checkpoints={"fee": "The fee."}, reach={}, budget=2, seed=1,
                )
                test_fee = oracle.lanes("fixed", "seeded")
            ''',
            "mutants/fees.toml": """
                [[mutant]]
                name = "late"
                file = "fees.py"
                find = "n < 30"
                replace = "n <= 30"
            """,
        }
    )
    assert made.audit("mutate", "--campaign", "fees").code == 1
    finished = made.audit("explain", "--campaign", "fees", "--json", "/dev/stdout")
    (row,) = json.loads(finished.stdout)["mutants"]
    assert (row["finding"], row["call"], row["history"]) == ("untested-input", "Case(n=30)", {"n": 30})
