"""Other pytest plugins work as the project has them set up."""

import select
import socket

import pytest

from benchmarks import postgres
from tests.pitfalls.helpers import CALC, TEST_CALC, agree, detection, outcomes

NOT_SHUFFLED = "-p no:randomly"


def test_unittest_and_doctests(project):
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-modules --doctest-glob=*.rst\n",
        "calc.py": '''
            def add(a, b):
                """
                >>> add(2, 3)
                5
                """
                return a + b

            def in_readme(a, b):
                return a + b

            def in_case(a, b):
                return a + b
        ''',
        "README.rst": ">>> import calc\n>>> calc.in_readme(2, 3)\n5\n",
        "test_case.py": """
            import calc, unittest

            class Case(unittest.IsolatedAsyncioTestCase):
                async def test(self):
                    self.assertEqual(calc.in_case(2, 3), 5)
        """,
    }
    assert {mutant["outcome"] for mutant in agree(project(files)).mutants} == {"killed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        f"{NOT_SHUFFLED} --cov=calc --cov-fail-under=100 --cov-report=html --junitxml=junit.xml",
        f"{NOT_SHUFFLED} -n 2 --dist=loadfile",
        f"{NOT_SHUFFLED} --timeout=30",
        f"{NOT_SHUFFLED} --timeout=30 --timeout-method=thread",
        f"{NOT_SHUFFLED} -x --ff --cache-clear --durations=3 -vv --strict-markers --import-mode=importlib",
        f"{NOT_SHUFFLED} -s -p no:cacheprovider -p no:xdist --assert=plain --basetemp=temp",
        f"{NOT_SHUFFLED} --stepwise",
    ],
    ids=["cov", "xdist", "timeout", "timeout-thread", "builtin", "switched-off", "stepwise"],
)
def test_options_in_addopts(project, with_plugins, options):
    files = {
        "pytest.ini": f"[pytest]\npythonpath = .\nmarkers = never\naddopts = {options} -m 'not never'\n",
        "calc.py": CALC + "\n    UNUSED = True\n",
        "test_calc.py": TEST_CALC,
        "test_never.py": "import calc, pytest\n@pytest.mark.never\ndef test(): assert calc.loose(2, 3) == 6\n",
    }
    assert outcomes(agree(project(files), python_for=with_plugins), "loose") == {"survived"}


@pytest.mark.slow
def test_a_shuffling_plugin_gives_the_same_result_every_time(project, with_plugins):
    flags = "".join(f"def flag{n}():\n    return True\n" for n in range(12))
    test = """
        import flags, pytest, random

        @pytest.mark.parametrize("n", range(12))
        def test(n):
            draws = [random.random() for _ in range(12)]
            assert getattr(flags, f"flag{n}")() or draws[n] < 0.5
    """
    tiny = project({"flags.py": flags, "test_flags.py": test})
    first = detection(agree(tiny, python_for=with_plugins, plain_args=["--randomly-seed=0"]))
    assert detection(tiny.mutate("--no-cache", "--jobs", "1")) == first


@pytest.mark.slow
def test_a_projects_own_time_limit_is_kept(project, with_plugins):
    test = (
        "import pytest, time, flags\n@pytest.mark.timeout(0.5)\ndef test(): flags.flag() or time.sleep(0.8)\n"
    )
    files = {"flags.py": "def flag():\n    return True\n", "test_flags.py": test}
    agree(project(files), python_for=with_plugins)


@pytest.mark.slow
def test_async_tests_are_awaited(project, with_plugins):
    files = {
        "pytest.ini": f"""
            [pytest]
            addopts = {NOT_SHUFFLED}
            asyncio_mode = auto
            asyncio_default_fixture_loop_scope = module
            asyncio_default_test_loop_scope = module
        """,
        "calc.py": CALC.replace("def ", "async def "),
        "test_calc.py": """
            import asyncio, pytest_asyncio
            from calc import add, loose

            @pytest_asyncio.fixture(scope="module")
            async def later():
                await asyncio.sleep(0)
                yield asyncio.ensure_future(add(2, 3))

            async def test_starts(later):
                await loose(2, 3)
                await asyncio.sleep(0.01)

            async def test_add(later):
                assert await later == 5
        """,
    }
    assert outcomes(agree(project(files), python_for=with_plugins), "add") == {"killed"}


@pytest.fixture
def postgres_port():
    with postgres.server() as port:
        yield port


def django_project(database, migrations_log):
    return {
        "pytest.ini": f"[pytest]\nDJANGO_SETTINGS_MODULE = config.settings\naddopts = {NOT_SHUFFLED}\n",
        "config/settings.py": f"INSTALLED_APPS = ['shop']\nDATABASES = {{'default': {database}}}\n",
        "shop/__init__.py": "",
        "shop/migrations/__init__.py": "",
        "shop/migrations/0001_initial.py": f"""
            import socket
            from django.db import migrations, models

            def count_this_migration(apps, editor):
                with socket.socket(type=socket.SOCK_DGRAM) as log:
                    log.sendto(b"x", {migrations_log})

            class Migration(migrations.Migration):
                operations = [
                    migrations.CreateModel("Item", [("price", models.IntegerField(primary_key=True))]),
                    migrations.RunPython(count_this_migration),
                ]
        """,
        "shop/models.py": "from django.db import models\nclass Item(models.Model):\n"
        "    price = models.IntegerField(primary_key=True)\n",
        "shop/logic.py": "\n    def lives():\n        return True\n"
        + CALC
        + "".join(f"\n    def loose{n}(a, b):\n        return a * b\n" for n in range(12)),
        "tests/test_shop.py": """
            import os, pytest, time
            from django.test import TestCase
            from shop import logic
            from shop.models import Item

            class Prices(TestCase):
                def test_add(self):
                    Item.objects.create(price=logic.add(2, 3))
                    self.assertEqual(Item.objects.get().price, 5)

            @pytest.mark.django_db(transaction=True)
            def test_committed_rows_are_this_tests_alone():
                Item.objects.create(price=1)
                logic.lives() or os._exit(1)
                [function(2, 3) for name, function in vars(logic).items() if name.startswith("loose")]
                time.sleep(0.05)
                assert Item.objects.count() == 1
        """,
    }


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite-memory", "sqlite-file", "postgresql"])
def test_django(project, with_plugins, request, tmp_path, engine):
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.sqlite"}
    if engine == "sqlite-file":
        database["TEST"] = {"NAME": str(tmp_path / "test.sqlite")}
    if engine == "postgresql":
        port = request.getfixturevalue("postgres_port")
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": "shop", "USER": postgres.USER}
        database |= {"HOST": "127.0.0.1", "PORT": port}
    with socket.socket(type=socket.SOCK_DGRAM) as log:
        log.bind(("127.0.0.1", 0))
        tiny = project(django_project(database, log.getsockname()))
        run = agree(tiny, "shop/logic.py", "shop/models.py", "--jobs", "2", python_for=with_plugins)
        assert outcomes(run, "lives") == {"crashed"}
        if engine != "postgresql":
            return
        left = "select datname from pg_database where datname like 'test_shop_%'"
        listed = tiny.run(
            "psql", "-At", "-c", left, f"postgresql://{postgres.USER}@127.0.0.1:{port}/postgres"
        )
        assert (listed.code, listed.output) == (0, "")

        received(log)
        again = tiny.mutate("shop/logic.py", "--jobs", "2", "--no-cache")
        # Once for each worker, and again after each abnormal end and its repeat.
        assert received(log) <= 6 < len(again.mutants)


def received(log):
    count = 0
    while select.select([log], [], [], 0)[0]:
        count += len(log.recv(1))
    return count
