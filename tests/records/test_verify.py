import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from oracle_audit.records.evidence import sealed
from oracle_audit.records.record import text_digest
from oracle_audit.render import record as render
from tests.conftest import TinyProject
from tests.records.conftest import edit, record_of, succeeds

WORKFLOW = Path(__file__).parents[2] / ".github/workflows/mutation.yml"


def rewrite(project, change, markdown=render.markdown):
    """Change a record and renew its digests, as a careful editor would."""
    record = record_of(project, "fees")
    del record["digest"]
    change(record)
    text = markdown(record)
    project.write({"audits/fees.md": text.encode()})
    project.write({"reports/fees.json": sealed(record | {"markdown_sha256": text_digest(text)}).encode()})


def test_changed_files_are_noted_without_failing(recorded):
    recorded.write({"fees.py": "", "notes.md": "", "unrelated.md": "", "reports/coverage.json": "{}"})
    for path in ("audits/fees.md", "reports/fees.json"):
        text = (recorded.root / path).read_bytes()
        recorded.write({path: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")})
    output = succeeds(recorded.audit("verify")).stdout
    assert "audits/fees.md: consistent, not rerun" in output
    assert "Changed since: fees.py, notes.md.\n" in output


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("audits/fees.md", "Verdict: unresolved", "Verdict: pass", "audits/fees.md was edited"),
        ("reports/fees.json", '"unresolved"', '"pass"', "reports/fees.json was edited"),
        ("reports/fees.json", "{", "", "not valid JSON"),
        ("audits/README.md", "| unresolved |", "| pass |", "does not match the records"),
    ],
)
def test_edits_fail(recorded, path, old, new, message):
    edit(recorded, path, old, new)
    finished = recorded.audit("verify")
    assert (finished.code, message in finished.stdout) == (1, True), finished.output


@pytest.mark.parametrize("path", ["audits/fees.md", "reports/fees.json"])
def test_half_a_record_fails(recorded, path):
    (recorded.root / path).unlink()
    assert recorded.audit("verify").code == 1


def test_a_record_moved_to_other_content_fails(recorded):
    other = recorded.write({"fees.py": ""}).commit()
    rewrite(recorded, lambda record: record.update(commit=other))
    finished = recorded.audit("verify", "audits/fees.md")
    assert (finished.code, "does not hold the content named for fees.py" in finished.stdout) == (1, True)


def test_only_another_template_may_render_other_bytes(recorded):
    rewrite(recorded, lambda record: None, markdown=lambda record: "All is well.\n")
    assert "not what its evidence renders to" in recorded.audit("verify").stdout
    rewrite(recorded, lambda record: record.update(renderer="older"), markdown=lambda record: "Old layout.\n")
    assert "only its digest was compared" in succeeds(recorded.audit("verify")).stdout


def test_a_record_outlives_a_squash_and_a_shallow_clone(recorded, tmp_path):
    squashed = recorded.git("commit-tree", "HEAD^{tree}", "-m", "Squashed")
    recorded.git("branch", "squashed", squashed)
    recorded.git("clone", "-q", "--depth=1", "-b", "squashed", recorded.root.as_uri(), tmp_path / "clone")
    clone = TinyProject(tmp_path / "clone")
    output = succeeds(clone.audit("verify")).stdout
    assert "is not in this clone" in output and "Changed since" not in output
    succeeds(clone.audit("report"))
    assert record_of(clone, "fees")["commit"] == squashed


def test_trimmed_white_space_is_no_edit(recorded):
    for path in (recorded.root / "audits").iterdir():
        path.write_text(path.read_text().replace(" \n", "\n").replace("|\n", "| \n") + "\n")
    succeeds(recorded.audit("verify"))


def test_nothing_to_verify_is_no_pass(project):
    assert project({"pytest.ini": ""}).audit("verify").code == 2


def test_only_a_rerun_exposes_results_that_were_made_up(recorded):
    rewrite(recorded, lambda record: record["evidence"]["mutants"][0].update(checkpoint="invented"))
    succeeds(recorded.audit("verify"))
    finished = recorded.audit("verify", "--rerun")
    assert finished.code == 1
    assert "mutant strict-limit: checkpoint was invented, now none" in finished.stdout


def run_workflow(project, summary):
    """Each command after the installation, whether or not the one before it failed."""
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["campaigns"]["steps"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"PATH": path, "GITHUB_STEP_SUMMARY": str(summary), "CI": "true", "GITHUB_ACTIONS": "true"}
    commands = [step["run"] for step in steps if "run" in step and step.get("id") != "install"]
    return [project.run("bash", "-e", "-c", command, env=variables).code for command in commands]


@pytest.mark.slow
def test_the_workflows_commands(recorded, tmp_path):
    summary = tmp_path / "summary.md"
    shutil.rmtree(recorded.root / ".audit")
    assert run_workflow(recorded, summary) == [0, 0, 0]
    assert "`audits/fees.md`: **reproduced on this head**" in summary.read_text()

    head = recorded.write({"limit.txt": "3\n"}).commit()
    assert run_workflow(recorded, summary) == [1, 1, 0]
    assert "mutant `strict-limit`: outcome was killed, now survived" in summary.read_text()
    fresh = json.loads((recorded.root / "reports/fees.json").read_text())
    assert (fresh["commit"], fresh["verdict"]) == (head, "fail")
