"""Which commits evidence counts for."""

import shutil

import pytest

from oracle_audit.evidence import git
from oracle_audit.project import Project
from oracle_audit.records.content import is_executable
from tests.conftest import TinyProject
from tests.records.conftest import PLAIN, audited, edit, markdown_of, record_of, rows_of, succeeds


def test_a_docs_commit_carries_evidence_forward_and_stales_what_was_attested(recorded):
    ran_on = recorded.git("rev-parse", "HEAD~")
    assert rows_of(recorded, "fees")["ORC-001"]["verdict"] == "pass"
    later = recorded.write({"notes.md": "Parcels are free.\n"}).commit()
    succeeds(recorded.audit("report", "--commit", "HEAD"))
    text = markdown_of(recorded, "fees")
    assert f"for commit `{later}`" in text
    assert f"**Executable commit:** `{ran_on}`. Its evidence is carried forward" in text
    row = rows_of(recorded, "fees")["ORC-001"]
    assert (row["verdict"], row["attested"]["state"]) == ("unresolved", "stale")


@pytest.mark.parametrize("path", ["added.py", "uv.lock", "limit.txt"])
def test_executable_or_opened_files_void_evidence(recorded, path):
    commit = recorded.write({path: "9\n"}).commit()
    finished = recorded.audit("report", "--commit", "HEAD")
    assert finished.code == 2
    assert f"differs from it in {path}" in finished.stderr
    assert f"audit mutate --campaign fees --commit {commit}" in finished.stderr
    assert recorded.git("status", "--porcelain") == ""


def test_which_files_are_executable():
    counted = ["a/b.py", "setup.cfg", "tox.ini", "requirements-dev.txt", "requirements/ci.txt", "../uv.lock"]
    assert all(map(is_executable, counted))
    assert not any(map(is_executable, ["README.md", "docs/notes.txt", "reports/x.json", "audits/x.md"]))


def test_the_same_evidence_renders_to_the_same_bytes_even_without_the_state_folder(recorded):
    for _ in range(2):
        succeeds(recorded.audit("report", "--commit", "HEAD~"))
        assert recorded.git("status", "--porcelain") == ""
        shutil.rmtree(recorded.root / ".audit", ignore_errors=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--commit", "nowhere"], "Unknown commit 'nowhere'"),
        (["--campaign", "feez"], 'Did you mean "fees"?'),
        (["--output", "x.md"], "--output needs --format"),
    ],
)
def test_bad_arguments(recorded, arguments, message):
    finished = recorded.audit("report", *arguments)
    assert (finished.code, message in finished.stderr) == (2, True), finished.output


def test_a_persons_own_file_is_not_replaced(recorded):
    recorded.git("rm", "-q", "reports/fees.json")
    recorded.write({"audits/fees.md": "Mine.\n"})
    assert recorded.audit("report").code == 2
    assert markdown_of(recorded, "fees") == "Mine.\n"


def test_uncommitted_edits_count_once_committed_and_weakening_heads_the_record(recorded):
    edit(
        recorded, "mutants/fees.toml", 'killed_by = "test_fees.py::test_limit"', 'equivalent = "No one asks."'
    )
    edit(recorded, "test_fees.py", "def test_limit", "def limit")
    before = recorded.git("rev-parse", "HEAD")
    finished = succeeds(recorded.audit("mutate", "--campaign", "fees"))
    assert (
        "counts for no commit until these are committed: mutants/fees.toml, test_fees.py" in finished.stdout
    )
    succeeds(recorded.audit("report", "--commit", before))
    assert record_of(recorded, "fees")["evidence"]["mutants"][0]["outcome"] == "killed"

    holder = recorded.commit()
    for _ in range(2):  # Committing the record and writing it again must not hide the admission.
        succeeds(recorded.audit("report", "--commit", "HEAD"))
        opening = markdown_of(recorded, "fees").partition("\n## ")[0]
        assert len(opening.splitlines()) <= 15
        assert "mutant `strict-limit` declared equivalent; 1 test no longer run" in opening
        assert record_of(recorded, "fees")["executable_commit"] == holder
        recorded.commit()


@pytest.mark.slow
def test_an_older_commit_of_a_subfolder_runs_its_own_code_and_leaves_the_checkout_alone(project):
    repository = project({"uv.lock": "1\n", "shop/src/fees.py": PLAIN["fees.py"]})
    repository.commit()
    shop = TinyProject(repository.root / "shop").write({k: v for k, v in PLAIN.items() if k != "fees.py"})
    edit(shop, "mutants/fees.toml", '"fees.py"', '"src/fees.py"')
    old = repository.commit()
    edit(shop, "src/fees.py", "return 5", "return 6")
    repository.commit()
    shop.write({"src/fees.py": "raise SystemExit('work in progress')\n"})
    installed = {"PYTHONPATH": str(shop.root / "src")}

    finished = succeeds(shop.mutate("--campaign", "fees", "--commit", old, env=installed))
    assert (finished.json["commit"], finished.mutants[0]["outcome"]) == (old, "killed")
    (repository.root / "shop-results.json").unlink()
    assert repository.git("status", "--porcelain") == "M shop/src/fees.py"
    assert shop.audit("report", "--commit", "HEAD").code == 2
    succeeds(shop.audit("report", "--commit", old))
    assert "../uv.lock" in record_of(shop, "fees")["evidence"]["content"]
    assert "src/fees.py" in succeeds(shop.audit("verify")).stdout
    assert (
        "Reproduced"
        in succeeds(shop.audit("replay", "fees/strict-limit", "--commit", old, env=installed)).stdout
    )


@pytest.mark.slow
def test_an_opened_file_that_git_ignores_counts_for_no_commit(project):
    ignoring = project(PLAIN | {".gitignore": "limit.txt\n"})
    ignoring.commit()
    succeeds(ignoring.audit("mutate", "--campaign", "fees"))
    finished = ignoring.audit("report")
    assert (finished.code, "limit.txt" in finished.stderr) == (2, True)


@pytest.mark.slow
def test_explains_findings_appear_beside_their_survivors(project):
    lax = project(PLAIN | {"limit.txt": "3\n"})
    audited(lax, "fees", gate=1)
    succeeds(lax.audit("explain", "fees/strict-limit"))
    succeeds(lax.audit("report"))
    assert "`audit explain` finds `untested-input`" in markdown_of(lax, "fees")


def test_export_and_hashes_agree_with_git(project):
    files = {".gitattributes": "*.txt text eol=crlf\ntests export-ignore\n", "tests/é x.txt": b"a\r\nb\r\n"}
    repository = project(files)
    (repository.root / "link").symlink_to("tests")
    commit = repository.commit()
    blobs = git.committed_blobs(repository.root, commit)
    assert set(blobs) == {*files, "link"}
    assert git.working_blobs(repository.root, [*git.working_files(repository.root), "absent"]) == blobs
    with git.exported(Project(repository.root, repository.root), "HEAD") as export:
        assert (export.root / "link/é x.txt").read_bytes() == b"a\r\nb\r\n"
    assert not export.root.exists()
