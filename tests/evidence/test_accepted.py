from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from oracle_audit.engine.verdict import Outcome
from oracle_audit.errors import UsageError
from oracle_audit.evidence import accepted
from oracle_audit.evidence.accepted import Review
from oracle_audit.evidence.results import Acceptance
from tests.cli.conftest import entry
from tests.evidence.support import named

ARGUED = Acceptance("equivalent", "Both give 0.")
TABLE = '[m]\npath = "a.py"\ndisposition = "{}"\nreason = "{}"\n'


def accept(root, name, reason="why"):
    with accepted.editing(root) as found:
        found[name] = accepted.Review.of(entry(name), Acceptance("oracle-gap", reason))


def test_concurrent_reviews_are_all_kept(tmp_path):
    names = [f"m{number}" for number in range(30)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: accept(tmp_path, name), names))
    assert list(accepted.read(tmp_path)) == sorted(names)


def test_reviews_from_two_branches_merge(project):
    repository = project({})
    accept(repository.root, "m")
    repository.commit()
    for branch in ("a", "z"):
        repository.git("checkout", "-q", "-b", branch, "main")
        accept(repository.root, branch)
        repository.commit()
    repository.git("merge", "-q", "--no-edit", "a")
    assert list(accepted.read(repository.root)) == ["a", "m", "z"]


def test_the_file_reads_the_same_as_windows_saves_it(tmp_path):
    reason = 'two\nlines, """quotes""", a \\ and é'
    accept(tmp_path, "m", reason)
    file = tmp_path / accepted.FILE_NAME
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert accepted.read(tmp_path)["m"].acceptance.reason == reason


BROKEN = {
    "conflict": "<<<<<<< HEAD\n",
    "later format": "format = 2\n",
    "disposition": TABLE.format("fine", "x"),
    "no reason": TABLE.format("equivalent", " "),
    "no path": TABLE.format("equivalent", "x").replace('path = "a.py"', ""),
    "unknown key": TABLE.format("equivalent", "x") + "author = 1",
    "no table": "m = 1",
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_file_is_explained_and_left_alone(tmp_path, snapshot, fault):
    (tmp_path / accepted.FILE_NAME).write_text(BROKEN[fault])
    with pytest.raises(UsageError) as raised:
        accept(tmp_path, "other")
    snapshot(str(raised.value))
    assert (tmp_path / accepted.FILE_NAME).read_text() == BROKEN[fault]


def test_the_file_is_sorted_by_path_and_shows_each_change(tmp_path, snapshot):
    with accepted.editing(tmp_path) as reviews:
        reviews["a"] = Review.of(entry("a", path="z.py", old="    é = 1", new="    é = 2"), ARGUED)
        reviews["c"] = Review.of(entry("c", old="x = '\udce9'\n context"), ARGUED)
        reviews["b"] = Review.of(entry("b"), ARGUED)
    snapshot((tmp_path / "audit-accepted.toml").read_text(encoding="utf-8"))
    assert accepted.read(tmp_path)["a"] == Review("z.py", "- é = 1\n+ é = 2\n", ARGUED)


def test_an_edit_that_changes_nothing_leaves_the_users_file_alone(tmp_path):
    written = "# Mine.\n" + TABLE.format("Product_Bug", "x")
    (tmp_path / accepted.FILE_NAME).write_text(written)
    with accepted.editing(tmp_path) as reviews:
        assert reviews == {"m": Review("a.py", "", Acceptance("product-bug", "x"))}
    assert (tmp_path / accepted.FILE_NAME).read_text() == written


def test_no_file_is_written_that_could_not_be_read_back(tmp_path, monkeypatch, snapshot):
    accept(tmp_path, "m")
    content = (tmp_path / accepted.FILE_NAME).read_bytes()
    monkeypatch.setattr(accepted, "MAX_BYTES", len(content))
    (tmp_path / accepted.FILE_NAME).unlink()
    accept(tmp_path, "m")
    with pytest.raises(UsageError) as raised:
        accept(tmp_path, "n")
    snapshot(str(raised.value))
    assert (tmp_path / accepted.FILE_NAME).read_bytes() == content


def test_the_dispositions_and_their_spellings(snapshot):
    snapshot(accepted.DISPOSITIONS)
    assert accepted.disposition_named(" Oracle  gap") == "oracle-gap"
    assert accepted.disposition_named("gap") is None


def test_a_review_excuses_only_a_hunts_undetected_mutant():
    reviews = dict.fromkeys(("m", "c/m"), Review("a.py", "", ARGUED))
    assert accepted.applied(entry("m"), reviews) == replace(entry("m"), accepted=ARGUED)
    for other in (entry("m", Outcome.KILLED), entry("m", Outcome.ERROR), entry("n"), named("c/m")):
        assert accepted.applied(other, reviews) == other


def test_a_review_is_stale_once_its_mutant_is_gone_or_detected(project):
    root = project({"a.py": "", "unseen.py": ""}).root
    paths = {"lives": "a.py", "dies": "a.py", "edited": "a.py", "unseen": "unseen.py", "deleted": "b.py"}
    reviews = {name: Review(path, "", ARGUED) for name, path in paths.items()}
    entries = [entry("lives"), entry("dies", Outcome.CRASHED), entry("unreviewed", Outcome.KILLED)]
    assert accepted.stale(root, reviews, entries, {"a.py": {"lives", "dies"}}) == {
        "edited": "no such mutant exists any more",
        "deleted": "no such mutant exists any more",
        "dies": "it is now detected (crashed)",
    }
