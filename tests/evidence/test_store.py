import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.errors import AuditError, UsageError
from oracle_audit.evidence import fingerprints
from oracle_audit.evidence.results import Acceptance, Basis, Results
from oracle_audit.evidence.store import FILE_NAME, Store, Stored
from oracle_audit.files import write_atomically
from tests.cli.conftest import entry
from tests.evidence.support import named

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
    with pytest.raises(UsageError, match=r"results-1.db is damaged: .+ `audit mutate` makes it anew"):
        Store(root).results()
    Store(root).save(run(root, entry("a")), {})
    assert set(valid(root)) == {"a"}


def test_a_store_that_cannot_be_opened_is_named(root, snapshot):
    (root / ".audit" / FILE_NAME).mkdir(parents=True)
    with pytest.raises(AuditError) as raised:
        Store(root).save(run(root, entry("a")), {})
    snapshot(str(raised.value).replace(str(root), "ROOT"))


def test_having_no_valid_verdict_is_explained(root, snapshot):
    def complaint():
        with pytest.raises(UsageError) as raised:
            Store(root).some_results()
        return str(raised.value).replace(str(root), "ROOT")

    snapshot(complaint())
    assert (Store(root).results(), Store(root).lookup("a")) == (Results(None, False, ()), None)
    assert not (root / ".audit").exists()
    Store(root).save(run(root, entry("a")), {})
    assert Store(root).some_results() == Store(root).results()
    assert (root / ".audit/.gitignore").read_text() == "*\n"
    (root / "a.py").unlink()
    snapshot(complaint())


def test_one_run_is_read_back_as_it_was_saved(root):
    saved = run(root, entry("a"), tests=("t",), skipped={"pragma": 1}, matrix=True, population=9)
    saved = replace(saved, commit="c" * 40, basis=replace(saved.basis, pytest_args=("-x",), seed=3))
    Store(root).save(saved, {})
    assert Store(root).results() == saved
    assert Store(root).stored() == [Store(root).lookup("a")] == [Stored(entry("a"), (), ("-x",), 3)]


def test_several_runs_are_read_as_one(root):
    larger = run(root, entry("b1", path="b.py"), entry("b2", path="b.py"), tests=("t", "u"), matrix=True)
    larger = replace(larger, skipped={"pragma": 2}, set_aside={"r": "red"}, population=9, pending=("a", "p"))
    later = run(root, entry("a"), tests=("u", "v"), set_aside={"f": "flaky"}, unparsed={"c.py": "No."})
    later = replace(later, commit="c" * 40, missing_shards=("2/2",), basis=replace(later.basis, seed=3))
    for one in (larger, later):
        Store(root).save(one, {})
    assert Store(root).results() == Results(
        "c" * 40,
        False,
        later.entries + larger.entries,
        tests=("t", "u", "v"),
        set_aside={"r": "red", "f": "flaky"},
        skipped={"pragma": 2},
        unparsed={"c.py": "No."},
        pending=("p",),
        missing_shards=("2/2",),
        basis=Basis({**larger.basis.inputs, **later.basis.inputs}, seed=3),
    )


@pytest.mark.parametrize(
    "fault",
    [{"unparsed": {"c.py": "No."}}, {"missing_shards": ("2/2",)}, {"entries": (entry("a", Outcome.ERROR),)}],
)
def test_each_lack_makes_the_stored_results_incomplete(root, fault):
    Store(root).save(replace(run(root, entry("a")), **fault), {})
    assert Store(root).results().complete is False


def test_acceptance_comes_from_todays_file_and_not_from_the_run(root):
    Store(root).save(run(root, entry("a", accepted=Acceptance("oracle-gap", "Then.")), entry("b")), {})
    (root / "audit-accepted.toml").write_text(
        '[b]\npath = "a.py"\ndisposition = "equivalent"\nreason = "Now."'
    )
    assert [one.accepted for one in Store(root).results().entries] == [None, Acceptance("equivalent", "Now.")]


def test_a_finding_follows_a_cached_verdict_but_not_another_outcome(root):
    store = Store(root)
    store.save(run(root, entry("a"), entry("b")), {})
    store.save_findings({"a": FINDING, "b": FINDING})
    (root / "test_a.py").write_text("# an edit that bears on neither\n")
    cached = (Verdict("a", Outcome.SURVIVED, cached=True), Verdict("b", Outcome.KILLED, cached=True))
    store.save(run(root, *(replace(entry(one.mutant), verdict=one) for one in cached)), {})
    assert [one.entry.finding for one in store.stored()] == [FINDING, None]


def test_a_campaigns_verdicts_stay_until_it_drops_the_mutant(root):
    Store(root).save(run(root, named("c/old"), named("c/kept")), {})
    Store(root).save(run(root, entry("a")), {})
    assert Store(root).origins() == {"c/old": "c/", "c/kept": "c/", "a": "a.py"}
    Store(root).save(run(root, entry("a")), {"c/": {"c/kept"}})
    assert set(Store(root).origins()) == {"c/kept", "a"}


def test_the_file_does_not_grow_with_each_run(root):
    sizes = []
    for _ in range(6):
        Store(root).save(run(root, entry("a"), tests=("t" * 20_000,)), {})
        sizes.append((root / ".audit" / FILE_NAME).stat().st_size)
    assert sizes[-1] == sizes[2]


def test_fingerprints_cover_files_and_the_names_of_the_tests_beside_them(project, snapshot):
    names = ("a.py", "t/test_a.py", "t/b_test.py", "t/conftest.py", "t/helper.py", "test_top.py")
    root = project(dict.fromkeys(names, "x = 1\n")).root
    os.utime(root / "a.py", (0, time.time() + 3600))
    tests = ["t/test_a.py::Class::test", "test_top.py::test", "gone/test_b.py"]
    taken = fingerprints.take(root, ["a.py", "missing.txt", "t"], tests, time.time())
    snapshot(taken)
    assert fingerprints.Checkout(root).changed(taken) == ()
    (root / "t/helper.py").unlink()
    (root / "missing.txt").touch()
    assert fingerprints.Checkout(root).changed(taken) == ("missing.txt",)
    (root / "t/b_test.py").unlink()
    assert fingerprints.Checkout(root).changed(taken) == ("missing.txt", "t/")
