"""Mutants that are kept between runs, and generated ahead of one."""

import os
import signal
import threading

import pytest

from oracle_audit.mutation import ahead, mutator
from oracle_audit.mutation.generate import generate, is_kept
from oracle_audit.mutation.source import MAX_BYTES, Sources
from oracle_audit.settings import Settings

CALC = {"calc.py": "def add(a, b):\n    log.info('adding')\n    return a + b\n"}


def test_kept_mutants_are_never_stale(project, tmp_path):
    tiny, state = project(CALC), tmp_path / "state"

    def both(settings):
        kept, fresh = (
            generate(["calc.py"], Sources(tiny.root), settings, folder) for folder in (state, None)
        )
        assert kept == fresh
        return len(kept.mutants)

    assert both(Settings()) == both(Settings()) == 1
    assert both(Settings(include_noise=("logging",))) == 4
    tiny.write({"calc.py": "a = 1\n"})
    assert both(Settings(include_noise=("logging",))) == 2
    (file,) = (state / "mutants").iterdir()
    both(Settings())
    key = file.read_text().partition("\n")[0]
    for damage in ("", *(f"{key}\n{body}" for body in ("[]", "{}", "{"))):
        file.write_text(damage)
        assert both(Settings()) == 2


def test_kept_mutants_are_read_without_parsing(project, tmp_path, monkeypatch):
    sources = Sources(project(CALC | {"other.py": "a = 1\n"}).root)
    first = generate(["calc.py", "other.py"], sources, Settings(), tmp_path)
    monkeypatch.delattr(mutator, "mutate")
    assert generate(["calc.py", "other.py"], sources, Settings(), tmp_path) == first
    assert (len(first.mutants), first.skipped) == (3, {"logging": 3})
    assert not is_kept(sources["calc.py"], Settings(exclude_calls=("f",)), tmp_path)


def test_a_store_that_cannot_be_written_costs_only_time(project):
    root = project(CALC).root
    assert len(generate(["calc.py"], Sources(root), Settings(), root / "calc.py").mutants) == 1


def test_each_file_that_cannot_be_read_is_named(project, snapshot):
    files = {
        "latin.py": b"\n\na = '\xe9'",
        "coding.py": "# coding: klingon",
        "huge.py": b"#" * (MAX_BYTES + 1),
    }
    sources = Sources(project(CALC | files | {"full.py": b"#" * MAX_BYTES}).root)
    generated = generate([*files, "absent.py", "calc.py"], sources, Settings(), None)
    snapshot("\n".join(f"{path}: {why}" for path, why in generated.unreadable.items()))
    assert (len(generated.mutants), len(sources["full.py"].text)) == (1, MAX_BYTES)


@pytest.fixture
def forks(monkeypatch):
    """The helpers that are started. The test runner's own threads are overlooked."""
    started, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: started.append(fork()) or started[-1])
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    return started


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize(("most", "characters", "helpers"), [(9, 100, 1), (9, 18, 2), (9, 1, 3), (2, 1, 2)])
def test_helpers_keep_the_mutants_of_every_file(
    project, tmp_path, monkeypatch, forks, most, characters, helpers
):
    monkeypatch.setattr(ahead, "CHARACTERS_PER_HELPER", characters)
    files = dict.fromkeys(("a.py", "b.py", "c.py"), "a = 1\n")
    sources = Sources(project(files).root)
    for _ in ("cold", "warm"):
        with ahead.generating(["absent.py", *files], sources, Settings(), tmp_path, most) as wait:
            wait()
            assert all(is_kept(sources[name], Settings(), tmp_path) for name in files)
        assert len(forks) == helpers


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_no_helper_outlives_a_run_that_stops_early(project, tmp_path, monkeypatch, forks):
    monkeypatch.setattr(ahead, "generate", lambda *_: signal.pause())
    with ahead.generating(["calc.py"], Sources(project(CALC).root), Settings(), tmp_path, 1):
        (helper,) = forks
    with pytest.raises(ProcessLookupError):
        os.kill(helper, 0)


def test_a_process_with_threads_is_not_forked(project, tmp_path, monkeypatch, forks):
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    with ahead.generating(["calc.py"], Sources(project(CALC).root), Settings(), tmp_path, 1):
        assert forks == []
