"""The delivery command, run on a copy of the subject that holds one of its campaign's mutants."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from oracle_audit.mutation.campaign import load_campaign
from oracle_audit.mutation.named import resolve
from oracle_audit.mutation.source import Sources
from oracle_audit.settings import load_settings

ROOT = Path(__file__).parents[2]


def test_the_failure_of_a_real_mutant_is_reduced_to_one_step(tmp_path):
    campaign = load_campaign(ROOT, load_settings(ROOT), "delivery-stepper")
    chosen = tuple(named for named in campaign.mutants if named.name == "lost-publish-is-success")
    sources = Sources(ROOT)
    [mutant] = resolve(replace(campaign, mutants=chosen), sources)
    shutil.copytree(ROOT / "subjects/delivery", tmp_path / "subjects/delivery")
    shutil.copy(ROOT / "subjects/__init__.py", tmp_path / "subjects")
    (tmp_path / mutant.path).write_bytes(sources.mutated(mutant)[mutant.path])

    def command(*arguments):
        line = [sys.executable, "-m", "subjects.delivery", *arguments]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, check=False)
        return done.returncode, json.loads(done.stdout)["failure"]

    original, reduced = (
        tmp_path / f"artifacts/failures/delivery-seed-3-valid{end}.json" for end in ("", "-reduced")
    )
    failed = (1, "a receipt has no publication")
    assert command("--seed", "3") == command("--replay", original) == command("--replay", reduced) == failed
    assert len(json.loads(original.read_text())["steps"]) == 48
    [step] = json.loads(reduced.read_text())["steps"]
    assert [fault["operation"] for fault in step["faults"]] == ["publish"]
