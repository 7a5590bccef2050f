import os
import subprocess
import sys

import pytest

from oracle_audit import __version__
from oracle_audit.cli import COMMANDS, audit


def test_help_lists_every_command_and_imports_nothing_heavy(project):
    run = project({}).run(sys.executable, "-X", "importtime", "-m", "oracle_audit", "--help")
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert run.code == 0
    assert all(f"  {name} " in run.stdout for name in COMMANDS)
    assert "click" in imported
    assert not imported & {"libcst", "pytest", "rich", "jinja2", "hypothesis", "oracle_audit.session"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_listed_command_loads(name):
    assert audit.get_command(None, name).help


def test_version(project):
    assert __version__ in project({}).audit("--version").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("mutat", "mutat"),
        ("mutate --shard 0/2", "from 1 to N"),
        ("mutate --fail-under nan", "not a number"),
        ("mutate --json pytest.ini/out.json", "cannot write"),
        ("mutate --campaign a --fail-under 3", "--fail-under does not apply"),
        ("mutate --since main", "not in a git repository"),
        ("show", "Run `audit mutate`"),
        ("merge pytest.ini", "does not hold results"),
    ],
)
def test_bad_usage_is_explained_and_changes_nothing(project, arguments, words):
    empty = project({"pytest.ini": "[pytest]\n"})
    run = empty.audit(*arguments.split())
    assert (run.code, "Traceback" in run.output) == (2, False)
    assert words in run.stderr
    assert os.listdir(empty.root) == ["pytest.ini"]


def test_a_closed_pipe_changes_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([sys.executable, "-m", "oracle_audit", "-h"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_no_pass_and_no_traceback():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "oracle_audit", "-h"]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 4
    assert "No space left" in run.stderr
    assert "Traceback" not in run.stderr


def test_completion_offers_commands_and_ids(hunted):
    shop, run = hunted

    def complete(*words):
        variables = {"COMP_WORDS": " ".join(words), "COMP_CWORD": str(len(words) - 1)}
        return shop.audit(env={"_AUDIT_COMPLETE": "bash_complete", **variables}).stdout.split()

    assert complete("audit", "m") == ["plain,mutate", "plain,merge"]
    expected = sorted(f"plain,{mutant['id']}" for mutant in run.mutants if mutant["scope"] == "unused")
    assert complete("audit", "show", "unused") == expected
