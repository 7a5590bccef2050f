"""Files that version 0.1.0 wrote. Users have such files, so these must keep opening: never renew them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.records.conftest import markdown_of, record_of, rows_of, succeeds

SAMPLE = Path(__file__).with_name("format-1")


@pytest.fixture
def released(project):
    """The files have a suffix, so that no tool takes them for this project's own."""
    files = {path.relative_to(SAMPLE).with_suffix(""): path.read_bytes() for path in SAMPLE.rglob("*.stored")}
    sample = project(files)
    (sample.root / "state").rename(sample.root / ".audit")
    with closing(sqlite3.connect(sample.root / ".audit/results-1.db")) as database:
        database.executescript((sample.root / ".audit/results-1.sql").read_text())
    (sample.root / ".audit/.gitignore").write_text("*\n")
    sample.commit()
    return sample


def test_a_record_verifies_and_is_evidence_for_a_new_one(released):
    assert "consistent, not rerun" in succeeds(released.audit("verify")).stdout
    (released.root / ".audit/evidence-1").rename(released.root / ".audit/aside")
    succeeds(released.audit("report"))
    assert record_of(released, "fees")["commit"] == released.git("rev-parse", "HEAD")
    assert "1 of 1 mutant killed as declared" in markdown_of(released, "fees")


def test_the_evidence_of_a_run_makes_a_record(released):
    released.git("rm", "-q", "-r", "audits", "reports")
    released.commit()
    succeeds(released.audit("report"))
    assert rows_of(released, "fees")["ORC-007"]["verdict"] == "pass"


def test_a_campaign_and_its_stamps_are_read(released):
    assert "weight <= LIMIT -> weight < LIMIT" in succeeds(released.audit("list", "--all-campaigns")).stdout
    assert (
        "Every statement has a valid stamp" in succeeds(released.audit("attest", "fees", "--by", "B")).stdout
    )


def test_stored_verdicts_and_reviews_are_read(released):
    assert "as declared" in succeeds(released.audit("show", "fees/strict-limit")).stdout
    assert "2 accepted" in succeeds(released.audit("show")).stdout
    assert "No entry of audit-accepted.toml is stale" in succeeds(released.audit("accept", "--prune")).stdout


def test_shards_are_merged(released):
    merged = released.audit("merge", "shard-1.json", "shard-2.json")
    assert (merged.code, "2 unreached" in merged.stdout) == (1, True), merged.output
