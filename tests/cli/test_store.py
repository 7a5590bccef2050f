import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from oracle_audit.engine import verdict
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.errors import UsageError
from oracle_audit.evidence import fingerprints, interchange
from oracle_audit.evidence.results import Acceptance, Basis, Results, Shard
from oracle_audit.evidence.store import FILE_NAME, Store
from oracle_audit.files import write_atomically
from tests.cli.conftest import entry

FINDING = {"finding": "unreached", "summary": "No test calls it."}


@pytest.fixture
def root(project):
    return project({"a.py": "x = 1\n", "b.py": "", "test_a.py": ""}).root


def run(root, *entries, started=None, **fields):
    files = {item.mutant.path for item in entries}
    inputs = fingerprints.take(root, files, ["test_a.py::test"], started or time.time())
    return Results(None, True, entries, basis=Basis(inputs), **fields)


def valid(root):
    return {item.mutant.id: item.outcome for item in Store(root).results().entries}


def test_runs_accumulate_and_each_is_voided_by_its_own_inputs(root):
    Store(root).save(run(root, entry("a")), {})
    Store(root).save(run(root, entry("b", path="b.py")), {})
    assert set(valid(root)) == {"a", "b"}
    (root / "a.py").write_text("x = 3\n")
    assert (set(valid(root)), Store(root).results().out_of_date) == ({"b"}, 1)
    assert Store(root).lookup("a").changed == ("a.py",)
    (root / "a.py").write_text("x = 1\n")
    assert set(valid(root)) == {"a", "b"}


def test_a_new_test_file_voids_survivors_but_not_kills(root):
    Store(root).save(run(root, entry("lived"), entry("died", Outcome.KILLED)), {})
    (root / "test_new.py").touch()
    assert set(valid(root)) == {"died"}


def test_a_file_edited_during_the_run_voids_it(root):
    for file in root.iterdir():
        os.utime(file, (1, 1))
    (root / "test_a.py").write_text("# edited\n")
    Store(root).save(run(root, entry("a"), started=time.time() - 60), {})
    assert Store(root).lookup("a").changed == ("test_a.py",)


def test_a_run_of_other_content_displaces_nothing(root):
    Store(root).save(run(root, entry("a", Outcome.KILLED), entry("newer")), {})
    Store(root).save(Results(None, True, (entry("a"),), basis=Basis({"a.py": "old"})), {"a.py": {"a"}})
    assert valid(root) == {"a": Outcome.KILLED, "newer": Outcome.SURVIVED}


def test_mutants_that_no_longer_exist_are_dropped(root):
    Store(root).save(run(root, entry("old"), entry("kept"), entry("deleted", path="b.py")), {})
    (root / "b.py").unlink()
    Store(root).save(run(root, entry("new")), {"a.py": {"kept", "new"}})
    assert set(Store(root).origins()) == {"kept", "new"}


def test_a_later_run_completes_an_interrupted_one(root):
    Store(root).save(run(root, entry("a"), pending=("b",)), {})
    assert not Store(root).results().complete
    Store(root).save(run(root, entry("b")), {})
    assert Store(root).results().complete


def test_a_finding_lasts_until_the_tests_change(root):
    store = Store(root)
    store.save(run(root, entry("a")), {})
    store.save_findings({"a": FINDING})
    store.save(run(root, entry("a")), {})
    assert store.lookup("a").entry.finding == FINDING
    (root / "test_a.py").write_text("# other tests\n")
    store.save(run(root, entry("a")), {})
    assert store.lookup("a").entry.finding is None


def test_concurrent_runs_lose_nothing(root):
    names = [f"m{number}" for number in range(24)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: Store(root).save(run(root, entry(name)), {}), names))
    assert set(valid(root)) == set(names)


def test_a_damaged_store_is_named_and_then_remade(root):
    write_atomically(root / ".audit" / FILE_NAME, "not a database" * 100)
    with pytest.raises(UsageError, match="damaged"):
        Store(root).results()
    Store(root).save(run(root, entry("a")), {})
    assert set(valid(root)) == {"a"}


def test_json_keeps_everything(root):
    failure = verdict.TestResult("t", Outcome.KILLED, "no", "test_a.py:3", "f(x=0)", ({"kind": "lane"},))
    killed = replace(entry("k", old="\udce9"), verdict=Verdict("k", Outcome.KILLED, "t", "no", (failure,), 1))
    argued = entry("e", accepted=Acceptance("equivalent", "why"), finding=FINDING)
    results = run(
        root, killed, argued, shard=Shard(1, 2), pending=("p",), set_aside={"t": "red"}, matrix=True
    )
    write_atomically(root / "out.json", interchange.dumps(results))
    assert interchange.read(root / "out.json") == results
    assert killed.input == "f(x=0)"
