"""Tiny projects, driven through the real command."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

# The outer run's settings must not steer the inner one. Bytecode is allowed, as it is for users.
OUTER_VARIABLES = ("PYTEST_", "AUDIT_", "PYTHONDONTWRITEBYTECODE", "GIT_")


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str
    json: dict | None = None

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def mutants(self):
        assert self.json is not None, self.output
        return self.json["mutants"]


class TinyProject:
    def __init__(self, root: Path):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        """Text is dedented; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip("\n").encode()
            path.write_bytes(content)
        return self

    def environment(self, extra=None):
        kept = {name: value for name, value in os.environ.items() if not name.startswith(OUTER_VARIABLES)}
        return kept | (extra or {})

    def run(self, *command, env=None, cwd=None, timeout=240):
        done = subprocess.run(
            [str(part) for part in command],
            cwd=cwd or self.root,
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
        return Finished(done.returncode, done.stdout, done.stderr)

    def audit(self, *arguments, **options):
        return self.run(sys.executable, "-m", "oracle_audit", *arguments, **options)

    def pytest(self, *arguments, **options):
        return self.run(sys.executable, "-m", "pytest", *arguments, **options)

    def mutate(self, *arguments, **options):
        """`audit mutate`, with its `--json` output loaded."""
        report = self.root.parent / f"{self.root.name}-results.json"
        report.unlink(missing_ok=True)
        finished = self.audit("mutate", "--json", report, *arguments, **options)
        if report.exists():
            finished.json = json.loads(report.read_text())
        return finished

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        finished = self.run("git", *identity, *arguments)
        assert finished.code == 0, finished.output
        return finished.stdout.strip()

    def commit(self, message="Change"):
        """Commit everything, making the repository if need be. Returns the commit's id."""
        if self.run("git", "rev-parse", "--git-dir").code:
            self.git("init", "-q", "-b", "main")
            (self.root / ".git/info/exclude").write_text("__pycache__/\n")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path):
    """`project({"calc.py": ..., "test_calc.py": ...})` writes a project and returns it."""
    return lambda files, name="project": TinyProject(tmp_path / name).write(files)
