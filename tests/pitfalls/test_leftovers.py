"""State that one test leaves and another reads, in the forms that are easiest to mistake for no change."""

import pytest

from tests.pitfalls.helpers import agree, detection

pytestmark = pytest.mark.slow

CASES = {
    "which-of-two-alike": (
        "QUEUES = {'fast': [0], 'slow': [0]}\ndef submit(is_urgent):\n"
        "    QUEUES['fast' if is_urgent else 'slow'].append(1)\n",
        "shop.submit(True)",
        "assert 1 in shop.QUEUES['fast']",
    ),
    "an-object-that-is-let-go": (
        "import weakref\nclass Link: pass\nKEEP = True\nPOOL = [Link()]\nOPEN = weakref.WeakSet(POOL)\n"
        "def idle():\n    if not KEEP:\n        POOL.clear()\n",
        "shop.idle()",
        "assert len(shop.OPEN) == 1",
    ),
    "set-before-a-load": (
        "import importlib\nOPTIONS, NAME = {}, 'backend'\ndef load(): return importlib.import_module(NAME)\n"
        "def configure():\n    OPTIONS['wait'] = 30\n",
        "shop.configure(); shop.load(); shop.OPTIONS.clear()",
        "assert shop.load().WAIT == 30",
    ),
    "a-folder-that-was-missing": (
        "import os\ndef prepare(make=False):\n    if make:\n        os.mkdir('out')\n",
        "shop.prepare()",
        "with pytest.raises(OSError): open('out/file', 'w')",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_later_test_feels_it(project, case):
    source, first, later = CASES[case]
    tests = f"import pytest, shop\ndef test_first():\n    {first}\ndef test_later():\n    {later}\n"
    backend = "import shop\nWAIT = shop.OPTIONS.get('wait')\n"
    agree(project({"shop.py": source, "backend.py": backend, "test_shop.py": tests}), "shop.py")


def suite_of(*bodies, header=""):
    """Each is a stretch of its own."""
    tests = (f"def test_{name}:\n    time.sleep(0.03)\n    {body}\n" for name, body in bodies)
    return f"import pathlib, pytest, random, shop, time\n{header}\n{''.join(tests)}"


BONUS = "import functools\n@functools.cache\ndef bonus():\n    return {}\ndef price(n):\n    return n + bonus() if n > 10 else n\n"
BIG = "BIG = []\ndef work(n):\n    if n > 10:\n        BIG.append(n)\n"
WORK, CLEAN = ("work()", "shop.work(10)"), ("clean()", "assert shop.BIG == []")
SEED = ("seed()", "random.seed(shop.amount())")
AT_TEARDOWN = "@pytest.fixture(scope='module')\ndef room():\n    yield\n    assert shop.LIMIT <= int(pathlib.Path('most').read_text())"
# The files, and the edit.
EDITS = {
    "a-test-that-shares-something-live": (
        {
            "shop.py": "def amount():\n    return 5\n",
            "test_shop.py": suite_of(SEED, ("draw()", "random.random()")),
        },
        {"test_shop.py": suite_of(SEED, ("draw()", "assert random.random() == random.Random(5).random()"))},
    ),
    "a-file-that-a-shared-teardown-reads": (
        {
            "shop.py": "LIMIT = 10\n",
            "most": "100",
            "test_shop.py": suite_of(("one(room)", "pass"), ("two()", "pass"), header=AT_TEARDOWN),
        },
        {"most": "10"},
    ),
    "a-cache-that-only-the-mutant-reads": (
        {
            "shop.py": BONUS.format(0),
            "test_shop.py": suite_of(("big()", "shop.price(50)"), ("edge()", "assert shop.price(10) == 10")),
        },
        {"shop.py": BONUS.format(3)},
    ),
    "the-order-that-a-kill-needs": (
        {"shop.py": BIG, "test_shop.py": suite_of(WORK, CLEAN)},
        {"test_shop.py": suite_of(CLEAN, WORK)},
    ),
}


@pytest.mark.parametrize("case", EDITS)
def test_after_an_edit_to_what_passes_between_tests(project, case):
    files, edit = EDITS[case]
    tiny = project(files)
    before = detection(tiny.mutate())
    after = detection(agree(tiny.write(edit)))
    assert any(after[mutant] != before[mutant] for mutant in after.keys() & before.keys())


# With `>=`, the later test reads a setting that it never does with no mutant.
DETOURS = {
    "in-the-same-function": "SETTINGS = {{}}\ndef fee(n):\n    if n > 5:\n        return SETTINGS{}\n    return 0\n",
    "in-one-that-collection-runs": "SETTINGS = {{'fee': 0}}\ndef high():\n    return SETTINGS{}\nhigh()\ndef fee(n):\n    return high() if n > 5 else 0\n",
    "in-another": "SETTINGS = {{}}\ndef high():\n    return SETTINGS{}\ndef fee(n):\n    return high() if n > 5 else 0\n",
}


@pytest.mark.parametrize("where", DETOURS)
@pytest.mark.parametrize(("lookup", "value"), [("['fee']", 0), (".get('fee', 0)", 1)])
def test_state_that_a_test_reads_only_under_the_mutant(project, where, lookup, value):
    setting, asking = ("set()", f"shop.SETTINGS['fee'] = {value}"), ("ask()", "assert shop.fee(5) == 0")
    tiny = project({"shop.py": DETOURS[where].format(lookup)})
    unset, new = ("set()", "pass"), ("new()", setting[1])
    for tests in ([setting, asking], [unset, asking], [new, asking], [asking, new]):
        agree(tiny.write({"test_shop.py": suite_of(*tests)}))


def test_a_feeder_that_a_killer_turns_out_to_need_fails_first(project):
    source = "A, B = {}, {}\ndef a():\n    return A['k']\ndef b():\n    return B['k']\n"
    source += "def pick(is_quick, read):\n    if not is_quick:\n        return read()\n"
    tests = (
        "import shop, time\ndef test_first():\n    shop.A['k'] = None\n"
        "def test_slow():\n    time.sleep(0.05)\n    shop.B['k'] = None\n    assert shop.pick(True, shop.a) is None\n"
        "def test_quick():\n    assert shop.pick(True, shop.b) is None\n"
    )
    agree(project({"shop.py": source, "test_shop.py": tests}))


def test_a_reader_moves_behind_the_test_that_sets_the_state(project):
    setting = ("set()", "shop.SETTINGS['fee'] = 1")
    edge, low = ("edge()", "assert shop.fee(5) == 0"), ("low()", "assert shop.fee(1) == 0")
    tiny = project({"shop.py": DETOURS["in-another"].format(".get('fee', 0)")})
    before = detection(tiny.write({"test_shop.py": suite_of(edge, setting, low)}).mutate())
    assert detection(agree(tiny.write({"test_shop.py": suite_of(low, setting, edge)}))) != before
