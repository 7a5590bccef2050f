"""From raw results to published figures."""

from xml.etree import ElementTree

import pytest

from benchmarks import chart, tables
from benchmarks.cold import mutmut_seconds
from benchmarks.measurements import Measurements


def ours(tested, seconds, complete=True):
    memory = {"peak_mb": 60, "plain_mb": 40, "mb_on_the_way": [50, 55, 60]}
    return {"tested": tested, "seconds": seconds, "complete": complete, "floor": 1, "routes": {}, **memory}


@pytest.fixture
def results(tmp_path):
    saved = Measurements(tmp_path)
    saved.save("whole", "a", ours(200, 10))
    saved.save("whole", "b&c", ours(800, 10, complete=False))
    saved.save("mutmut", "a", {"tested": 100, "seconds": 10, "start_up": 5, "capped": False})
    saved.save("mutmut", "b&c", {"tested": 50, "seconds": 10, "start_up": 5, "capped": True})
    saved.save("fermut", "a", {"failure": "Its baseline failed."})
    return saved


def test_rates_mark_what_was_cut_short_and_average_only_what_was_measured(results):
    lines = tables.markdown(results).replace("\N{MULTIPLICATION SIGN}", "x").splitlines()
    assert "| a | 200 | 20 | 10 (2.0x) | not run | no result | not run |" in lines
    assert "| b&c (incomplete) | 800 | 80 | 10 † (8.0x) | not run | not run | not run |" in lines
    assert "| geometric mean |  |  | 4.0x |  |  |  |" in lines


def test_the_chart_places_rates_on_a_logarithmic_scale(results):
    dots = ElementTree.fromstring(chart.svg(results)).findall("{*}circle")[len(chart.COLOURS) :]
    at_20, at_10, at_80, also_at_10 = (float(dot.get("cx")) for dot in dots)
    assert at_10 == also_at_10
    assert at_80 - at_20 == pytest.approx(2 * (at_20 - at_10), abs=0.3)
    assert [dot.get("fill") == "#fff" for dot in dots] == [False, False, False, True]


@pytest.mark.parametrize(("capped", "expected"), [(False, 20 - 30 / 2), (True, 1 + 6 / 2)])
def test_mutmut_is_not_charged_for_mutants_that_are_not_shared(capped, expected):
    mutants = [{"seconds": 2}, {"seconds": 4}, {"seconds": 30}]
    run = {"seconds": 20, "start_up": 1, "capped": capped, "mutants": mutants}
    assert mutmut_seconds(run, mutants[:2]) == expected
