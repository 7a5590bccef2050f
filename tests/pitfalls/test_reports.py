"""What a project makes of pytest's reports counts, though we leave most of them out."""

import pytest

from tests.pitfalls.helpers import CALC, TEST_CALC, agree, outcomes

pytestmark = pytest.mark.slow

EXCUSE = """
    import pytest

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport():
        report = yield
        if report.failed and "network is down" in report.longrepr.reprcrash.message:
            report.outcome, report.wasxfail = "skipped", "no network"
        return report
"""
NO_SKIPS = """
    def pytest_sessionfinish(session):
        if session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped"):
            session.exitstatus = 1
"""
LIMITED = "[pytest]\naddopts = --max-warnings=0\n"
# What a test does under the mutant, the files that decide what comes of that, and the verdict.
CASES = {
    "excused": ("raise OSError('network is down')", {"conftest.py": EXCUSE}, "survived"),
    "skip-counted": ("pytest.skip()", {"conftest.py": NO_SKIPS}, "crashed"),
    "warning-counted": ("warnings.warn('odd')", {"pytest.ini": LIMITED}, "crashed"),
    "session-stopped": ("request.session.shouldfail = 'odd'", {}, "killed"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_run_ends_otherwise_than_its_tests_do(project, case):
    action, files, outcome = CASES[case]
    test = f"import calc, pytest, warnings\ndef test(request):\n    if calc.loose(2, 3) != 6:\n        {action}\n"
    run = agree(project({"calc.py": CALC, "test_calc.py": TEST_CALC, "test_odd.py": test, **files}))
    assert outcomes(run, "loose") == {outcome}


BUDGET = """
import time
ENDS = time.monotonic() + 2

def pytest_runtest_teardown(item):
    if time.monotonic() > ENDS:
        item.session.shouldfail = "out of time"
"""


@pytest.mark.parametrize("limit", ["-p budget", "--session-timeout=2"])
def test_a_limit_on_the_sessions_time_does_not_count_earlier_mutants(project, with_plugins, tmp_path, limit):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "budget.py").write_text(BUDGET)
    files = {
        "pytest.ini": f"[pytest]\naddopts = -p no:randomly {limit}\n",
        "calc.py": "def pair(a):\n    first = a\n    return first, a * 2 + a * 3 + a * 4 + a * 5\n",
        "test_calc.py": "import calc\ndef test():\n    sum(range(10**7))\n    assert calc.pair(1)[0] == 1\n",
    }
    agree(project(files), "--jobs=1", env={"PYTHONPATH": str(tmp_path / "plugins")}, python_for=with_plugins)
