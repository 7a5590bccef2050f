import shutil

import pytest

from oracle_audit.errors import UsageError
from oracle_audit.evidence import git
from oracle_audit.project import Project
from tests.conftest import TinyProject

ODD = "app/shop/é [x]\t.py"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Three commits on main, and one on a side branch. The project is app/shop, and has a submodule."""
    folder = tmp_path_factory.mktemp("git")
    library = TinyProject(folder / "library").write({"lib.py": "lib\n"})
    library.commit()
    repository = TinyProject(folder / "repository").write({"uv.lock": "top\n", "other/x.py": ""})
    commits = [repository.commit()]
    files = {"app/shop/a.py": "a\n", ODD: "", "app/tox.ini": "", ".gitignore": "*.log\n"}
    repository.write(files | {".gitattributes": "a.py text export-ignore\n"})
    (repository.root / "app/shop/link").symlink_to("a.py")
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "app/shop/vendor")
    commits.append(repository.commit())
    repository.git("checkout", "-q", "-b", "side")
    commits.append(repository.write({"side.txt": ""}).commit())
    repository.git("checkout", "-q", "main")
    commits.append(repository.write({"app/shop/a.py": "b\n"}).commit("parent of nothing\n\nparent "))
    return repository, commits


@pytest.fixture
def repository(built, tmp_path):
    """A copy, for tests that change it."""
    return TinyProject(shutil.copytree(built[0].root, tmp_path / "repository", symlinks=True))


def complaint(root, action):
    with pytest.raises(UsageError) as raised:
        action()
    return str(raised.value).replace(str(root), "ROOT")


def test_commits_are_found_from_a_subfolder(built):
    repository, (first, second, side, last) = built
    home = repository.root / "app/shop"
    assert (git.repository_root(home), git.prefix(home)) == (repository.root, "app/shop/")
    assert (git.head(home), git.resolve(home, "side")) == (last, side)
    assert git.merge_base(home, "side") == second
    assert [git.find_commit(home, name) for name in ("--all", "HEAD:uv.lock", "f" * 40)] == [None] * 3
    pairs = [(first, last), (last, last), (side, last), ("f" * 40, last)]
    assert [git.is_ancestor(home, *pair) for pair in pairs] == [True, True, False, False]
    assert git.descendants(home, first, last) == [second, last]
    assert git.descendants(home, None, last) == [first, second, last]
    assert git.descendants(home, side, last) == git.descendants(home, "f" * 40, last) == []
    assert git.committed_text(home, second, "a.py") == "a"
    assert git.committed_text(home, first, "a.py") is None


def test_the_last_change_is_unknown_at_the_edge_of_a_shallow_clone(built, tmp_path):
    repository, (first, second, _, last) = built
    changes = {"uv.lock": first, ODD: second, "app": last, "app/shop/*.py": None}
    assert {path: git.last_change(repository.root, last, [path]) for path in changes} == changes
    assert git.last_change(repository.root, second, ["uv.lock", "app"]) == second
    assert git.last_change(repository.root, last, []) is None
    repository.git("clone", "-q", "--depth", "1", repository.root.as_uri(), tmp_path / "shallow")
    assert git.last_change(tmp_path / "shallow", last, ["uv.lock"]) is None


def test_what_git_cannot_answer_is_explained(repository, tmp_path, monkeypatch, snapshot):
    root, outside = repository.root, tmp_path / "outside"
    outside.mkdir()
    assert (git.repository_root(outside), git.head(outside), git.prefix(outside)) == (None, None, "")
    snapshot(complaint(outside, lambda: git.resolve(outside, "main")))
    snapshot(complaint(root, lambda: git.resolve(root, "mian")))
    assert complaint(root, lambda: git.run(root, "show", "mian")).startswith("git show failed in ROOT: fatal")
    repository.git("checkout", "-q", "--orphan", "unrelated")
    repository.commit()
    snapshot(complaint(root, lambda: git.merge_base(root, "main")))
    monkeypatch.setenv("PATH", str(outside))
    snapshot(complaint(root, lambda: git.run(root, "status")))


def test_a_checkout_hashes_as_its_commit_does(repository, monkeypatch):
    home = repository.root / "app/shop"
    committed = git.committed_blobs(home, "HEAD")
    assert set(committed) == {"a.py", ODD.removeprefix("app/shop/"), "link", "vendor/lib.py"}
    assert committed["a.py"] == repository.git("rev-parse", "HEAD:app/shop/a.py")
    repository.write({"app/shop/a.py": b"b\r\n", "app/shop/new.py": "", "app/shop/ignored.log": ""})
    assert sorted(git.working_files(home)) == sorted([*committed, "new.py"])
    monkeypatch.setattr(git, "PATHS_PER_CALL", 2)
    assert git.working_blobs(home, [*committed, "missing.py", "vendor"]) == committed


def test_the_files_above_a_project_are_those_on_the_way_to_the_top(built):
    top = built[0].root
    home = top / "app/shop"
    above = git.committed_blobs_above(home, "HEAD")
    names = ("uv.lock", ".gitignore", ".gitattributes", ".gitmodules")
    assert set(above) == {"../tox.ini", *(f"../../{name}" for name in names)}
    assert git.working_blobs(home, git.working_files_above(home)) == above
    assert (git.committed_blobs_above(top, "HEAD"), git.working_files_above(top)) == ({}, [])


def test_files_outside_git_get_the_hashes_that_git_would_give(built, project):
    plain = project({"a.py": "b\n"}).root
    (plain / "link").symlink_to("a.py")
    committed = git.committed_blobs(built[0].root / "app/shop", "HEAD")
    assert git.working_blobs(plain, ["a.py", "link", "gone"]) == {
        name: committed[name] for name in ("a.py", "link")
    }


def test_a_submodule_that_is_not_checked_out_is_left_out(repository):
    home = repository.root / "app/shop"
    repository.git("submodule", "deinit", "-q", "-f", "--all")
    assert "vendor/lib.py" not in git.committed_blobs(home, "HEAD")
    with git.exported(Project(home, home), "HEAD") as export:
        assert not (export.root / "vendor/lib.py").exists()


def test_an_export_has_every_file_and_leaves_the_checkout_alone(repository, built):
    home, (first, second, *_) = repository.root / "app/shop", built[1]
    repository.git("sparse-checkout", "set", "app")
    repository.git("config", "core.splitIndex", "true")
    before = (repository.root / ".git/index").read_bytes(), sorted((repository.root / ".git").iterdir())
    with git.exported(Project(home, home), second) as export:
        assert (export.home, export.root.parts[-3:]) == (home, ("repository", "app", "shop"))
        contents = [
            (export.root / name).read_text() for name in ("link", "vendor/lib.py", "../../other/x.py")
        ]
        assert contents == ["a\n", "lib\n", ""]
    assert not export.root.exists()
    assert (
        (repository.root / ".git/index").read_bytes(),
        sorted((repository.root / ".git").iterdir()),
    ) == before
    assert complaint(home, git.exported(Project(home, home), first).__enter__) == (
        f"Commit {first[:12]} has no folder app/shop/. Name a later commit."
    )
