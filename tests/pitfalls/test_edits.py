"""Edits that leave a test's own text alone, and yet change what it detects."""

import pytest

from tests.pitfalls.helpers import detection

pytestmark = pytest.mark.slow

CALC = {"calc.py": "def scale(a, b):\n    return a * b\n"}
HEADER = "import calc, os, pkgutil, pytest, subprocess\n"
CART = HEADER + "@pytest.fixture(scope='module')\ndef cart():\n    return [1]\n"
FILLS = "def test_fills(cart):\n    cart.append(3)\n"
READS = "def test_reads(cart):\n    assert calc.scale(2, cart[-1]) == 2 * cart[-1]\n"
STRICT = "def test_strict():\n    assert calc.scale(2, 3) == 6\n"
WRAPPER = "def retry(test):\n    def wrapper():\n        return test()\n    return wrapper\n"
BASE = "import calc\nclass Base:\n    def test(self):\n        assert calc.scale(2, 3) == 6\n"
STUB = "def test_stub(monkeypatch):\n    monkeypatch.setattr(calc, 'scale', lambda a, b: 6)\n"
DRAWN = "from hypothesis import given, settings, strategies\n@settings(max_examples=300)\n@given(strategies.integers())\n"


def suites(before, after, **others):
    return {"test_calc.py": before, **others}, {"test_calc.py": after}


def data(name, how_to_read, **others):
    """With a factor of 1, the test cannot tell a product from a quotient."""
    test = f"{HEADER}def test(tmp_path):\n    {how_to_read}\n    assert calc.scale(2, factor) == 2 * factor\n"
    return {"test_calc.py": test, name: "3", **others}, {name: "1"}


EDITS = {
    "tests-swapped": suites(CART + FILLS + READS, CART + READS + FILLS),
    "a-feeder-added": suites(CART + READS, CART + FILLS + READS),
    "a-fixture-named-like-a-test": suites(
        f"{HEADER}@pytest.fixture\n{STUB}{STRICT}", f"{HEADER}@pytest.fixture(autouse=True)\n{STUB}{STRICT}"
    ),
    "a-mark-above-a-wrapper": suites(
        f"{HEADER}{WRAPPER}@pytest.mark.skip\n@retry\n{STRICT}", f"{HEADER}{WRAPPER}@retry\n{STRICT}"
    ),
    "a-mark-on-a-class-that-only-inherits": suites(
        f"{HEADER}import tests.base\nclass Test(tests.base.Base): pass\n",
        f"{HEADER}import tests.base\n@pytest.mark.skip\nclass Test(tests.base.Base): pass\n",
        **{"tests/base.py": BASE},
    ),
    "a-generator-that-was-never-advanced": (
        {
            "calc.py": "def scale(a, b):\n    yield a * b\n",
            "test_calc.py": HEADER + "def test(): assert calc.scale(2, 3)\n",
        },
        CALC,
    ),
    "a-literal-for-hypothesis-to-draw": (
        {
            "other.py": "def never():\n    return 500  # pragma: no mutate\n",
            "test_calc.py": f"{HEADER}import other\n{DRAWN}def test(a):\n    assert calc.scale(2, 3) == 6 or a != 95563\n",
        },
        {"other.py": "def never():\n    return 95563  # pragma: no mutate\n"},
    ),
    "data-behind-a-link": data(
        "factor.txt",
        "(tmp_path / 'f').symlink_to(os.path.abspath('factor.txt')); factor = int((tmp_path / 'f').read_text())",
    ),
    "package-data-with-no-suffix": data(
        "shop/FACTOR", "factor = int(pkgutil.get_data('shop', 'FACTOR'))", **{"shop/__init__.py": ""}
    ),
    "a-folder-named-like-ours": data(
        "reports/factor", "factor = int(subprocess.check_output(['cat', 'reports/factor']))"
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_cached_run_sees(project, edit):
    before, after = EDITS[edit]
    tiny = project(CALC | before)
    first = detection(tiny.mutate("calc.py"))
    cached = detection(tiny.write(after).mutate("calc.py"))
    assert first != cached == detection(tiny.mutate("calc.py", "--no-cache"))


def test_a_flaky_test_counts_again_once_it_is_mended(project, tmp_path):
    marker = repr(str(tmp_path / "has-failed"))
    flaky = f"def test_strict():\n    assert os.path.exists({marker}) or os.mkdir({marker})\n"
    tiny = project(CALC | {"test_calc.py": HEADER + flaky + "def test_other(): pass\n"})
    assert list(tiny.mutate().json["set_aside"]) == ["test_calc.py::test_strict"]
    mended = tiny.write({"test_calc.py": HEADER + STRICT + "def test_other(): pass\n"}).mutate()
    assert not mended.json["set_aside"] and set(detection(mended).values()) == {"detected"}


def test_deleting_the_test_that_writes_a_file_turns_the_baseline_red(project):
    writer, reader = "def test(): open('out', 'w').close()\n", f"{HEADER}def test(): open('out').close()\n"
    tiny = project(CALC | {"test_a.py": writer, "test_b.py": reader})
    assert tiny.mutate().code == 1
    (tiny.root / "test_a.py").unlink()
    assert tiny.mutate().code == 3
