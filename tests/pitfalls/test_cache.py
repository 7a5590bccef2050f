"""A verdict is reused only while all that it rests on is unchanged."""

import os
import random
import shutil

import pytest

from tests.pitfalls.helpers import (
    CALC,
    TEST_CALC,
    agree,
    detection,
    environment_with,
    outcomes,
    use_python,
    within,
)

FILES = {"calc.py": CALC, "test_calc.py": TEST_CALC}
STRICT = "from calc import loose\n\ndef test_strict():\n    assert loose(2, 3) == 6\n"


def rerun(run):
    """The scopes in which some mutant really ran."""
    return {mutant["scope"] for mutant in run.mutants if not mutant["cached"] and mutant["route"]}


def test_what_an_edit_costs(project):
    tiny = project(FILES)
    first = tiny.mutate()
    assert rerun(first) == {"add", "loose"}

    moved = tiny.write({"calc.py": "\n    # A comment.\n\n" + CALC}).mutate()
    assert (rerun(moved), detection(moved)) == (set(), detection(first))
    assert [mutant["line"] - 3 for mutant in moved.mutants] == [mutant["line"] for mutant in first.mutants]

    added = tiny.write({"test_strict.py": STRICT}).mutate()
    assert (rerun(added), outcomes(added, "loose")) == ({"loose"}, {"killed"})

    (tiny.root / "test_strict.py").unlink()
    assert outcomes(tiny.mutate(), "loose") == {"survived"}

    edited = tiny.write({"calc.py": CALC.replace("a * b", "b * a")}).mutate()
    assert rerun(edited) == {"loose"}

    asked = within(edited, "add")[0]["id"]
    assert rerun(tiny.mutate("--only", asked)) == {"add"}


# Each way of learning whether the test is strict: at first, and the files that then make it so.
SWITCHES = {
    "data-file": ("Path('mode').read_text() == 'y'", {"mode": "n"}, {"mode": "y"}),
    "file-appears": ("Path('mode').exists()", {}, {"mode": ""}),
    "folder-listing": ("len(os.listdir('cases')) > 1", {"cases/a": ""}, {"cases/b": ""}),
    "file-size": ("os.path.getsize('mode') > 0", {"mode": ""}, {"mode": "y"}),
    "outside-file": ("Path('{outside}').read_text() == 'y'", {"../mode": "n"}, {"../mode": "y"}),
    "read-by-a-child": ("subprocess.check_output(['cat', 'mode']) == b'y'", {"mode": "n"}, {"mode": "y"}),
    "constant": ("__import__('helper').ON", {"helper.py": "ON = 0\n"}, {"helper.py": "ON = 1\n"}),
    "default": (
        "__import__('helper').on()",
        {"helper.py": "def on(a=0): return a\n"},
        {"helper.py": "def on(a=1): return a\n"},
    ),
    "docstring": (
        "__import__('helper').f.__doc__ == 'y'",
        {"helper.py": "def f(): 'n'\n"},
        {"helper.py": "def f(): 'y'\n"},
    ),
    "module-appears": ("importlib.util.find_spec('helper')", {}, {"helper.py": ""}),
    "conftest-appears": (
        "'ON' in os.environ",
        {},
        {
            "conftest.py": "import os, pytest\n@pytest.fixture(autouse=True)\ndef on(): os.environ['ON'] = ''\n"
        },
    ),
    "settings": (
        "request.config.getini('xfail_strict')",
        {"pytest.ini": "[pytest]\nxfail_strict = false\n"},
        {"pytest.ini": "[pytest]\nxfail_strict = true\n"},
    ),
    "another-test-module": (
        "hasattr(calc, 'ON')",
        {"test_a.py": "import calc\n"},
        {"test_a.py": "import calc\ncalc.ON = 1\n"},
    ),
}


def switched_test(condition, where):
    header = "import calc, importlib.util, os, subprocess\nfrom pathlib import Path\n"
    check = "    assert calc.loose(2, 3) == 6 or not on\n"
    if where == "at-import":
        return f"{header}on = {condition}\ndef test():\n{check}"
    if where == "under-the-mutant":
        return f"{header}def test(request):\n    assert calc.loose(2, 3) == 6 or not ({condition})\n"
    return f"{header}def test(request):\n    on = {condition}\n{check}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("switch", "where"),
    [
        *((switch, "in-the-test") for switch in SWITCHES),
        *(
            (switch, where)
            for switch in ("data-file", "constant")
            for where in ("at-import", "under-the-mutant")
        ),
    ],
)
def test_a_change_to_what_a_test_reads_voids_its_verdicts(project, tmp_path, switch, where):
    condition, before, after = SWITCHES[switch]
    test = switched_test(condition.format(outside=tmp_path / "mode"), where)
    tiny = project(FILES | before | {"test_switch.py": test})
    assert outcomes(tiny.mutate("calc.py"), "loose") == {"survived"}
    assert outcomes(tiny.write(after).mutate("calc.py"), "loose") == {"killed"}
    for name in after.keys() - before.keys():
        (tiny.root / name).unlink()
    assert outcomes(tiny.write(before).mutate("calc.py"), "loose") == {"survived"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("condition", "where"),
    [
        ("os.getenv('STRICT')", "in-the-test"),
        ("'STRICT' in os.environ", "at-import"),
        ("'STRICT' in dict(os.environ)", "in-the-test"),
        ("os.environb.get(b'STRICT')", "under-the-mutant"),
        ("subprocess.run(['printenv', 'STRICT']).returncode == 0", "in-the-test"),
    ],
)
def test_a_variable_that_a_test_reads(project, condition, where):
    tiny = project(FILES | {"test_switch.py": switched_test(condition, where)})
    assert outcomes(tiny.mutate(), "loose") == {"survived"}
    assert outcomes(tiny.mutate(env={"STRICT": "1"}), "loose") == {"killed"}


@pytest.mark.slow
def test_a_proxy_that_urllib_finds(project):
    condition = "'gopher' in importlib.import_module('urllib.request').getproxies()"
    tiny = project(FILES | {"test_switch.py": switched_test(condition, "in-the-test")})
    assert outcomes(tiny.mutate(), "loose") == {"survived"}
    assert outcomes(tiny.mutate(env={"Gopher_Proxy": "unused"}), "loose") == {"killed"}


@pytest.mark.slow
def test_the_selection_and_installed_packages(project, tmp_path):
    tiny = project(FILES | {"test_switch.py": switched_test("__import__('library').ON", "in-the-test")})

    def installed(version):
        metadata = f"Metadata-Version: 2.1\nName: library\nVersion: {version}\n"
        files = {"library.py": f"ON = {version}\n", f"library-{version}.dist-info/METADATA": metadata}
        shutil.rmtree(tmp_path / "venv", ignore_errors=True)
        use_python(tiny, environment_with(tmp_path / "venv", files))
        return tiny

    assert outcomes(installed(0).mutate(), "loose") == {"survived"}
    assert outcomes(installed(1).mutate(), "loose") == {"killed"}
    assert outcomes(tiny.mutate("--", "test_calc.py"), "loose") == {"survived"}


@pytest.mark.slow
def test_code_that_only_a_mutant_reaches(project):
    source = "def fallback():\n    return {}\n\ndef pick(a):\n    return a if a is not None else fallback()\n"
    tiny = project(
        {"calc.py": source.format(5), "test_calc.py": "import calc\ndef test(): assert calc.pick(5) == 5\n"}
    )
    tiny.mutate()
    agree(tiny.write({"calc.py": source.format(6)}))


@pytest.mark.slow
def test_the_cache_can_be_restored_in_another_checkout(project):
    first, second = project(FILES), project(FILES, "elsewhere/clone")
    expected = detection(first.mutate())
    shutil.move(first.root / ".audit", second.root)
    shutil.rmtree(first.root)
    restored = second.mutate(env={"UNRELATED": "1", "PWD": str(second.root)})
    assert (rerun(restored), detection(restored)) == (set(), expected)


@pytest.mark.slow
def test_an_id_finds_its_mutant_or_is_out_of_date(project):
    tiny = project(FILES)
    first = tiny.mutate()
    kept, gone = within(first, "add")[0]["id"], within(first, "loose")[0]["id"]
    tiny.write({"calc.py": "\n    X = ...\n" + CALC.replace("a * b", "a")})
    assert [mutant["outcome"] for mutant in agree(tiny, "--only", kept).mutants] == ["killed"]
    stale = tiny.mutate("--only", gone)
    assert stale.code == 2 and gone in stale.output


@pytest.mark.slow
@pytest.mark.parametrize("without", ["", "fork"])
def test_bytecode_hides_neither_a_mutant_nor_an_edit(project, without):
    source = "".join(f"VALUE{n} = 1\n" for n in range(6))
    tiny = project({"calc.py": source, "test_calc.py": "import calc\ndef test(): assert calc.VALUE3 == 1\n"})
    assert tiny.pytest().code == 0
    agree(tiny, env={"AUDIT_WITHOUT": without})

    test = tiny.root / "test_calc.py"
    times = test.stat()
    test.write_text(test.read_text().replace("VALUE3", "VALUE4"))
    os.utime(test, ns=(times.st_atime_ns, times.st_mtime_ns))
    shutil.rmtree(tiny.root / "__pycache__")  # Else plain pytest would run the old test too.
    agree(tiny, env={"AUDIT_WITHOUT": without})


# A project is a choice for each slot, and every combination is green.
SLOTS = {
    "padding": ["", "# Moved.\n\n", "UNUSED = ...\n"],
    "base": ["BASE = 2", "BASE = 1 + 1", "BASE = double(1)"],
    "double": ["a * 2", "a + a"],
    "total": ["double(a) + BASE", "2 * a + BASE", "BASE + double(a) if a else fallback()"],
    "fallback": ["2", "BASE", "len('ab')"],
    "cache": ["", "@functools.cache\n"],
    "fixture": ["0", "1", "2"],
    "scope": ["function", "session"],
    "data": ["0", "2", "3"],
    "variable": ["0", "1"],
    "first": ["", "def test_double(): calc.double(2)", "def test_double(): assert calc.double(2) == 4"],
    "extra": [None, "def test_base(): assert calc.BASE == 2", "def test_three(): assert calc.total(3) == 8"],
}


def lay_out(tiny, choice):
    source = (
        "{padding}import functools\n\n{cache}def double(a):\n    return {double}\n\n{base}\n\n"
        "def fallback():\n    return {fallback}\n\ndef total(a):\n    return {total}\n"
    )
    conftest = "import calc, pytest\n@pytest.fixture(scope='{scope}')\ndef case(): return {fixture}, calc.total({fixture})\n"
    tests = (
        "import calc, os\n{first}\n"
        "def test_fixture_runs(case): pass\n"
        "def test_fixture(case): assert case[1] % 2 == 0\n"
        "def test_data():\n    with open('data') as file: a = int(file.read())\n"
        "    assert calc.total(a) == 2 * a + 2 or os.environ['LENIENT'] == '1'\n"
    )
    templates = {"calc.py": source, "conftest.py": conftest, "test_calc.py": tests, "data": "{data}"}
    tiny.write({name: template.format(**choice) for name, template in templates.items()})
    (tiny.root / "test_extra.py").unlink(missing_ok=True)
    if choice["extra"]:
        tiny.write({"test_extra.py": f"import calc\n{choice['extra']}\n"})
    return tiny.mutate(env={"LENIENT": choice["variable"]})


@pytest.mark.parametrize(
    ("seed", "edits"), [(0, 2), *(pytest.param(seed, 12, marks=pytest.mark.slow) for seed in range(1, 5))]
)
def test_after_any_edits_warm_equals_cold(project, seed, edits):
    rng = random.Random(seed)
    choice = {slot: rng.choice(options) for slot, options in SLOTS.items()}
    warm = project({})
    lay_out(warm, choice)
    for step in range(edits):
        slot = rng.choice(list(SLOTS))
        choice[slot] = rng.choice([option for option in SLOTS[slot] if option != choice[slot]])
        cold = lay_out(project({}, f"cold{step}"), choice)
        assert detection(lay_out(warm, choice)) == detection(cold), f"After changing {slot}: {choice}"


@pytest.mark.slow
def test_a_test_added_to_a_class_that_another_file_inherits(project):
    base = "import calc\nclass TestBase:\n    def test_add(self):\n        assert calc.add(2, 3) == 5\n"
    child = "import calc, test_base\nclass TestChild(test_base.TestBase):\n    def test_loose(self):\n        calc.loose(2, 3)\n"
    tiny = project({"calc.py": CALC, "test_base.py": base, "test_child.py": child})
    assert outcomes(tiny.mutate(), "loose") == {"survived"}
    strict = "    def test_strict(self):\n        assert calc.loose(2, 3) == 6\n"
    added = tiny.write({"test_base.py": base + strict}).mutate()
    assert (rerun(added), outcomes(added, "loose")) == ({"loose"}, {"killed"})


def test_libraries_that_go_through_the_environment_do_not_tie_the_cache_to_it(project):
    tiny = project(
        {**FILES, "conftest.py": "import hypothesis, urllib.request\nurllib.request.getproxies()\n"}
    )
    assert rerun(tiny.mutate(env={"RUN_NUMBER": "1"})) and not rerun(tiny.mutate(env={"RUN_NUMBER": "2"}))


def slow_tests(count):
    """Each is long enough to be a stretch of its own, and the one function that it calls is its own too."""
    source = "UNUSED = 'a'\n" + "".join(f"def f{n}(a):\n    return a\n" for n in range(count))
    tests = "".join(f"def test_{n}():\n    sleep(0.03)\n    assert calc.f{n}(1)\n" for n in range(count))
    return {"calc.py": source, "test_calc.py": f"import calc\nfrom time import sleep\n{tests}"}


def test_an_edit_retries_an_import_time_survivor_on_the_tests_that_reach_it(project):
    files = slow_tests(6)
    tiny = project(files)
    assert all(mutant["tests_run"] >= 6 for mutant in within(tiny.mutate(), ""))
    for body in ("a or a", "a and a"):
        source = files["calc.py"].replace("def f2(a):\n    return a", f"def f2(a):\n    return {body}")
        retried = within(tiny.write({"calc.py": source}).mutate(), "")
        assert {(mutant["outcome"], mutant["tests_run"]) for mutant in retried} == {("survived", 1)}
    reading = files["calc.py"].replace("def f2(a):\n    return a", "def f2(a):\n    return UNUSED == 'a'")
    assert outcomes(tiny.write({"calc.py": reading}).mutate(), "") == {"killed"}


LEAVING = {
    "warm": "def note(a):\n    LEFT.append(a + 1)\n",
    "import": "IS_KEPT = False\ndef note(a):\n    if IS_KEPT:\n        LEFT.append(a)\n",
}


@pytest.mark.parametrize("route", ["warm", pytest.param("import", marks=pytest.mark.slow)])
def test_a_new_test_that_sees_what_an_old_one_leaves_under_the_mutant(project, route):
    old = "import calc\ndef test_note():\n    calc.note(1)\n    assert calc.LEFT is not None\n"
    tiny = project({"calc.py": "LEFT = []\n" + LEAVING[route], "test_a.py": old})
    agree(tiny)
    agree(tiny.write({"test_b.py": "import calc\ndef test_left():\n    assert calc.LEFT in ([], [2])\n"}))


@pytest.mark.slow
def test_an_edit_elsewhere_leaves_a_timeout_alone(project):
    spin = "\n    def spin(n):\n        while n:\n            n = False\n"
    tests = TEST_CALC + "\n    def test_spin():\n        __import__('calc').spin(True)\n"
    tiny = project({"calc.py": CALC + spin, "test_calc.py": tests})
    assert "timeout" in outcomes(tiny.mutate(), "spin")
    assert rerun(tiny.write({"calc.py": CALC.replace("a * b", "b * a") + spin}).mutate()) == {"loose"}


@pytest.mark.slow
def test_a_child_interpreter_rests_on_what_it_runs(project):
    """`loose` is called by the child alone, and `other` only under a mutant."""
    source = "def loose(a):\n    return other() if a > 1 else 0\ndef other():\n    return {}\ndef apart():\n    return {}\n"
    child = "[sys.executable, '-c', 'import calc; assert not calc.loose(1)']"
    tests = f"import calc, subprocess, sys\ndef test_child():\n    subprocess.run({child}, check=True)\n"
    tiny = project(
        {"calc.py": source.format(0, 1), "test_calc.py": tests + "def test_apart():\n    calc.apart()\n"}
    )
    agree(tiny)
    assert rerun(tiny.write({".coverage": "left by a plain run"}).mutate()) == set()
    assert rerun(tiny.write({"calc.py": source.format(0, 2)}).mutate()) == {"apart"}
    agree(tiny.write({"calc.py": source.format(1, 2)}))


@pytest.mark.slow
def test_a_doctest_rests_on_its_own_text(project):
    source = "def add(a):\n    '''\n    >>> add(2) {}\n    True\n    '''\n    return a + 1\ndef apart():\n    return {}\n"
    files = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "calc.py": source.format("> 0", 1)}
    tiny = project(files)
    assert "survived" in outcomes(tiny.mutate(), "add")
    assert rerun(tiny.write({"calc.py": source.format("> 0", 2)}).mutate()) == set()
    assert "survived" not in outcomes(tiny.write({"calc.py": source.format("== 3", 2)}).mutate(), "add")


def test_a_retried_survivor_finds_what_other_test_files_did_as_they_loaded(project):
    """Only `test_a` imports the plugin, and only the new test looks for its entry."""
    files = {
        "calc.py": "TABLE = {}\nNAME = 'plugin'\n",
        "plugin.py": "import calc\ncalc.TABLE[calc.NAME] = ...\n",
        "test_a.py": "import plugin\ndef test_nothing(): assert plugin\n",
    }
    tiny = project(files)
    assert "survived" in outcomes(agree(tiny, "calc.py"), "")
    added = {"test_b.py": "import calc\ndef test_names():\n    assert set(calc.TABLE) <= {'plugin'}\n"}
    assert "survived" not in outcomes(agree(tiny.write(added), "calc.py"), "")


def test_a_new_test_leaves_a_mutant_that_cannot_be_imported_alone(project):
    tests = "import calc, pytest\ndef test_first():\n    assert calc.SIZE\n"
    by_decorator = "@pytest.mark.parametrize('n', calc.CASES)\ndef test_cases(n):\n    pass\n"
    tiny = project({"calc.py": "WORD = ...\nSIZE = len([WORD])\nTWICE = SIZE + SIZE\nCASES = [...]\n"})

    def breaking_collection(text):
        run = agree(tiny.write({"test_calc.py": text}))
        return {each["line"]: each["cached"] for each in run.mutants if each["outcome"] == "setup-failed"}

    assert breaking_collection(tests + by_decorator) == {2: False, 4: False}
    assert breaking_collection(tests + "def test_second():\n    pass\n") == {2: True}


@pytest.mark.slow
def test_a_test_that_only_the_mutant_has_is_retried(project):
    cases = "@pytest.mark.parametrize('n', [calc.LIMIT])\ndef test(n):\n    assert n == 3 or helper.fits(n)\n"
    files = {
        "calc.py": "LIMIT = 3\n",
        "helper.py": "def fits(n):\n    return n < 100\n",
        "test_a.py": "import calc, helper\ndef test():\n    assert helper.fits(1)\n",
        "test_b.py": f"import calc, helper, pytest\n{cases}",
    }
    tiny = project(files)
    assert "survived" in outcomes(tiny.mutate("calc.py"), "")
    tiny.write({"helper.py": files["helper.py"].replace("100", "2")})
    assert "survived" not in outcomes(agree(tiny, "calc.py"), "")


@pytest.mark.slow
def test_a_new_warning_in_a_function_that_a_child_never_calls(project):
    child = "subprocess.run([sys.executable, '-W', 'error', '-c', 'import calc'], check=True)"
    tiny = project(FILES | {"test_quiet.py": f"import subprocess, sys\ndef test():\n    {child}\n"})
    compiling = {"PYTHONDONTWRITEBYTECODE": "1"}
    assert tiny.mutate(env=compiling).code == 1
    assert tiny.write({"calc.py": CALC.replace("a * b", "a is 1")}).mutate(env=compiling).code == 3
