"""A small project for each way in which a mutant can be run, and each kind of test that costs more."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import tomli_w

from benchmarks import by_hand, postgres
from benchmarks.corpus import Corpus
from benchmarks.hunts import Checkout
from benchmarks.made import made_project, price_tests, prices
from benchmarks.measurements import JOBS, WORKERS, Measurement

DJANGO, FRESH = "django-postgresql", "fresh-interpreter"
DJANGO_NEEDS = ("django==6.1.4", "psycopg[binary]==3.3.11", "pytest-django==4.14.0")
SOURCE, TESTS = "shop/__init__.py", "tests/test_shop.py"
Files = dict[str, str]


def _generated() -> Files:
    return {SOURCE: prices(5), TESTS: price_tests(5)}


def _named() -> Files:
    edits = (("amount * count", "amount + count"), ("count > 10", "count < 10"), ("amount // 2", "amount"))
    mutants = [
        {"name": f"price-{n}-{k}", "why": "Miscount", "file": SOURCE, "within": f"price_{n}"}
        | {"find": find, "replace": replace, "killed_by": f"{TESTS}::test_price_{n}"}
        for n in range(10)
        for k, (find, replace) in enumerate(edits)
    ]
    campaign = tomli_w.dumps({"tests": ["tests"], "mutant": mutants})
    return {SOURCE: prices(10), TESTS: price_tests(10), "mutants/named.toml": campaign}


def _import_time() -> Files:
    source = "".join(f'RATE_{n} = {{"base": {n} + 2, "step": 3 * 4}}\n' for n in range(10))
    test = 'def test_rate_{n}():\n    assert shop.RATE_{n}["base"] == {n} + 2\n'
    return {SOURCE: source, TESTS: "\n".join(["import shop", *(test.format(n=n) for n in range(10))])}


def _small() -> Files:
    return {SOURCE: prices(1), TESTS: price_tests(1)}


def _child() -> Files:
    test = """
import subprocess
import sys

def test_in_a_child():
    code = "import shop; print(shop.price_0(4, 2), shop.price_0(4, 20))"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"8", b"78"]
"""
    return {SOURCE: prices(1), TESTS: test}


def _hypothesis() -> Files:
    test = """
@given(st.integers(0, 1000), st.integers(0, 30))
def test_price_{n}(amount, count):
    assert shop.price_{n}(amount, count) == amount * count + {n} - (count > 10) * (amount // 2)
"""
    header = "import shop\nfrom hypothesis import given, strategies as st"
    return {SOURCE: prices(3), TESTS: "\n".join([header, *(test.format(n=n) for n in range(3))])}


def _sleeping() -> Files:
    return {SOURCE: prices(3), TESTS: price_tests(3, "import shop, time", before="time.sleep(0.2)")}


def _django() -> Files:
    models = "from django.db import models\n\nclass Item(models.Model):\n    price = models.IntegerField()\n"
    header, store = "import shop\nfrom shop.models import Item", "Item.objects.create(price=1)"
    return {
        "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\n",
        "shop/models.py": models,
        SOURCE: prices(3),
        TESTS: price_tests(3, header, fixtures="db", before=store),
    }


ROUTES: Mapping[str, Callable[[], Files]] = {
    "named": _named,
    "generated": _generated,
    "import-time": _import_time,
    FRESH: _small,
    "child-interpreter": _child,
    "hypothesis-heavy": _hypothesis,
    "sleep-heavy": _sleeping,
    DJANGO: _django,
}


def environment(corpus: Corpus, route: str) -> Path:
    return corpus.environment("django", DJANGO_NEEDS) if route == DJANGO else corpus.environment("plain")


@contextmanager
def _services(route: str) -> Iterator[Files]:
    """Starts what the tests need, and gives the files that tell them of it."""
    if route != DJANGO:
        yield {}
        return
    with postgres.server() as port:
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": "shop", "USER": postgres.USER}
        databases = {"default": database | {"HOST": "127.0.0.1", "PORT": str(port)}}
        yield {"settings.py": f"INSTALLED_APPS = ['shop']\nDATABASES = {databases}\n"}


def measure(corpus: Corpus, scratch: Path, route: str, sample: int) -> Measurement:
    with _services(route) as more:
        installed = made_project(route, ROUTES[route]() | more, environment(corpus, route), scratch)
        target = "--campaign=named" if route == "named" else SOURCE
        variables = {"AUDIT_WITHOUT": "fork"} if route == FRESH else {}
        hunt = Checkout.make(installed, scratch).hunt(JOBS, target, variables=variables)
        at_a_time = 1 if route == DJANGO else WORKERS  # Plain runs would share one test database.
        return by_hand.against(hunt, installed.suite(), scratch, sample, at_a_time)
