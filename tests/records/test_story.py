"""How the retry oracle came to assert its reach, played in a scratch repository and told by its record."""

import shutil
import tomllib
from pathlib import Path

import pytest
import tomlkit

from tests.records.conftest import audited, edit, markdown_of, record_of, rows_of, succeeds

ROOT = Path(__file__).parents[2]
NAME = "retry-grammar"
ORACLE = "oracle/retry/test_decision.py"
STATUSES = ["retry-400", "retry-403", "retry-422", "terminate-404"]
REPAIRED = "test_decision = oracle.lanes()"
STARVED = (
    "import dataclasses\ntest_decision = dataclasses.replace(oracle, fixed_limit=12, reach={}).lanes('fixed')"
)


def campaign(*names):
    mutants = tomllib.loads((ROOT / f"mutants/{NAME}.toml").read_text())["mutant"]
    chosen = [mutant for mutant in mutants if mutant["name"] in names]
    table = {"tests": [ORACLE], "record": {"subject": ["subjects/retry"]}, "mutant": chosen}
    return {f"mutants/{NAME}.toml": tomlkit.dumps(table).encode()}


@pytest.mark.slow
def test_survivors_a_repair_and_a_follow_up(project):
    story = project(
        {"pytest.ini": "[pytest]\npythonpath = .\n", "subjects/__init__.py": "", "oracle/__init__.py": ""}
    )
    for folder in ("subjects/retry", "oracle/retry"):
        shutil.copytree(ROOT / folder, story.root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    production = story.commit("Add the subject")

    edit(story, ORACLE, REPAIRED, STARVED)
    starved = story.write(campaign("false-as-delegation", *STATUSES)).commit("Expand the table")
    first = story.mutate("--campaign", NAME)
    assert (first.code, [one["outcome"] for one in first.mutants]) == (1, ["killed", *["survived"] * 4])

    edit(story, ORACLE, STARVED, REPAIRED)
    story.write(campaign("false-as-delegation", *STATUSES, "twelve-fixed-runs"))
    repaired = audited(story, NAME)
    text = markdown_of(story, NAME)
    assert "6 of 6 mutants killed as declared" in text
    assert f"**Executable commit:** `{repaired}`" in text and f"last changed in `{production}`" in text
    assert "killed at `reach`<br>`12 cells seen of 32" in text
    assert (
        rows_of(story, NAME)["ORC-015"]["measured"][-1]["text"]
        == "The reach check kills `twelve-fixed-runs`."
    )
    earlier = [f"| `{name}` | `{starved}` | survived | killed |" for name in STATUSES]
    assert all(row in text for row in earlier)
    story.commit("Record")

    # Someone else makes the follow-up, so only the committed record remembers the survivors.
    shutil.rmtree(story.root / ".audit")
    with (story.root / "subjects/retry/policy.py").open("a") as policy:
        policy.write("\nVERSION = 2\n")
    follow_up = story.commit("Follow up")
    assert story.audit("report", "--commit", "HEAD").code == 2
    assert "Changed since: subjects/retry/policy.py" in succeeds(story.audit("verify")).stdout
    succeeds(story.audit("mutate", "--campaign", NAME))
    succeeds(story.audit("report", "--commit", follow_up))
    text = markdown_of(story, NAME)
    assert f"**Executable commit:** `{follow_up}`" in text and f"last changed in `{follow_up}`" in text
    assert f"for `{repaired[:12]}`. Since then the subject has changed, and the oracle is unchanged" in text
    assert all(row in text for row in earlier) and len(record_of(story, NAME)["earlier_survivors"]) == 4
    assert "**Weakened since the previous record:** nothing." in text
    replayed = succeeds(story.audit("replay", f"{NAME}/false-as-delegation")).stdout
    assert "Reproduced: killed at stored-decision, on Case(error='ordinary', answer='terminal'" in replayed
    assert "reproduced on this head" in succeeds(story.audit("verify", "--rerun")).stdout
    story.commit("Record")

    edit(story, ORACLE, "AtLeast(fixed=21,", "AtLeast(fixed=20,")
    story.write(campaign("false-as-delegation", *STATUSES))
    audited(story, NAME)
    assert record_of(story, NAME)["weakened"] == [
        "mutant `twelve-fixed-runs` removed",
        "fixed lane of `retry-decision`: reach minimum of `stored terminal` lowered from 21 to 20",
    ]
