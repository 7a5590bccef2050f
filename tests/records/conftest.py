"""Projects that have been through a campaign. Each is built once, and tests get a copy."""

import json
import shutil

import pytest

from tests.conftest import TinyProject

PLAIN = {
    "fees.py": """
        def fee(weight):
            return 5 if weight <= 10 else 9


        def label(weight):
            return str(weight) + " kg"
    """,
    "test_fees.py": """
        from pathlib import Path

        from fees import fee


        def test_light():
            assert fee(1) == 5


        def test_limit():
            assert fee(int(Path("limit.txt").read_text())) == 5
    """,
    "limit.txt": "10\n",
    "notes.md": "Parcels of up to 10 kg cost 5.\n",
    "pytest.ini": "[pytest]\n",
    "mutants/fees.toml": """
        [record]
        law = "Up to 10 kg costs 5."
        authority = "The price list."
        cites = ["notes.md"]
        limits = "Whole kilograms."

        [record.attest.ORC-001]  # checked against the list
        says = "The price list grants it."

        [[mutant]]
        name = "strict-limit"
        why = "Charge | more <b>at</b> the *limit*"
        file = "fees.py"
        find = "weight <= 10"
        replace = "weight < 10"
        killed_by = "test_fees.py::test_limit"
    """,
}


def succeeds(finished):
    assert finished.code == 0, finished.output
    return finished


def record_of(project, campaign):
    return json.loads((project.root / f"reports/{campaign}.json").read_text())


def markdown_of(project, campaign):
    return (project.root / f"audits/{campaign}.md").read_text()


def rows_of(project, campaign):
    return {row["rule"]: row for row in record_of(project, campaign)["orc"]}


def edit(project, path, old, new):
    text = (project.root / path).read_text()
    assert old in text
    (project.root / path).write_text(text.replace(old, new))


def audited(project, campaign, gate=0):
    """Commit the project, run the campaign and write its record. Returns the commit."""
    commit = project.commit()
    finished = project.audit("mutate", "--campaign", campaign)
    assert finished.code == gate, finished.output
    succeeds(project.audit("report", "--commit", commit))
    return commit


@pytest.fixture(scope="session")
def recorded_once(tmp_path_factory):
    project = TinyProject(tmp_path_factory.mktemp("recorded") / "project").write(PLAIN)
    project.commit()
    succeeds(project.audit("attest", "fees", "--by", "A. Tester"))
    audited(project, "fees")
    project.commit("Record")
    return project


@pytest.fixture
def recorded(recorded_once, tmp_path):
    """A project of plain tests. HEAD adds the record of its parent."""
    return TinyProject(shutil.copytree(recorded_once.root, tmp_path / "project", symlinks=True))
