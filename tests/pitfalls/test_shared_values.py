"""One test runs the mutant and keeps the result somewhere. Only a later test checks it."""

import pytest

from tests.pitfalls.helpers import agree

pytestmark = pytest.mark.slow

HEADER = "import contextvars, enum, functools, logging, pytest, calc\n"
CALC = "def double(a):\n    return a + a\n"
BOX = "    @functools.cached_property\n    def area(self):\n        return calc.double(3)\n"

# What both tests use, their parameters, and how they get the value.
PLACES = {
    "a-fixtures-parameter": (
        f"class Box:\n{BOX}@pytest.fixture(params=[Box()])\ndef box(request):\n    return request.param\n",
        "box",
        "box.area",
    ),
    "a-modules-parameter": (
        f"class Box:\n{BOX}pytestmark = pytest.mark.parametrize('box', [Box()])\n",
        "box",
        "box.area",
    ),
    "an-enum-member": (f"class Size(enum.Enum):\n    ONE = 1\n{BOX}", "", "Size(1).area"),
    "the-stash": (
        "KEY = pytest.StashKey()\ndef get(config):\n    if KEY not in config.stash:\n"
        "        config.stash[KEY] = calc.double(3)\n    return config.stash[KEY]\n",
        "pytestconfig",
        "get(pytestconfig)",
    ),
    "the-config": (
        "def get(config):\n    if not hasattr(config, 'kept'):\n"
        "        config.kept = calc.double(3)\n    return config.kept\n",
        "pytestconfig",
        "get(pytestconfig)",
    ),
    "a-context-variable": (
        "KEPT = contextvars.ContextVar('kept', default=[])\ndef get():\n    if not KEPT.get():\n"
        "        KEPT.get().append(calc.double(3))\n    return KEPT.get()[0]\n",
        "",
        "get()",
    ),
    "a-fixture-asked-for-by-name": (
        "@pytest.fixture(scope='module')\ndef inner():\n    return calc.double(3)\n"
        "@pytest.fixture(scope='module')\ndef outer(request):\n    return request.getfixturevalue('inner')\n",
        "outer",
        "outer",
    ),
    "a-cached-class": (
        "@functools.cache\ndef get():\n    class Model:\n        value = calc.double(3)\n    return Model\n",
        "",
        "get().value",
    ),
    "a-cached-subclass-of-str": (
        "class Html(str): pass\n@functools.cache\ndef get():\n    return Html(calc.double(3))\n",
        "",
        "int(get())",
    ),
    "a-cached-logger": (
        "@functools.cache\ndef get():\n    return logging.getLogger(str(calc.double(3)))\n",
        "",
        "int(get().name)",
    ),
    "a-class-named-like-a-librarys": (
        "class Connection:\n    def __init__(self):\n        self.value = calc.double(3)\n"
        "get = functools.cache(lambda: Connection())\n",
        "",
        "get().value",
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_value_kept_in(project, place):
    shared, parameters, value = PLACES[place]
    tests = f"def test_runs({parameters}):\n    {value}\ndef test_checks({parameters}):\n    assert {value} == 6\n"
    agree(project({"calc.py": CALC, "test_calc.py": HEADER + shared + tests}))


@pytest.mark.parametrize("decorator", ["cache", "lru_cache"])
def test_a_cached_singleton_that_an_earlier_test_fills(project, decorator):
    tests = f"""
        import functools, calc

        @functools.{decorator}
        def counts():
            return {{}}

        def test_fills():
            counts()["a"] = 5

        def test_reads():
            assert calc.count(counts()) == counts().get("a", 0)
    """
    agree(project({"calc.py": "def count(counts):\n    return counts.get('a', 0)\n", "test_calc.py": tests}))
