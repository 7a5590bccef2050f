"""Runs a workflow's own commands here, as a runner would. The actions that it uses are imitated."""

import glob
import json
import os
import re
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.conftest import TinyProject


@dataclass
class Job:
    temp: Path
    codes: dict[str, int] = field(default_factory=dict)
    log: str = ""

    @property
    def summary(self):
        return (self.temp / "summary").read_text()

    def json(self, name):
        return json.loads((self.temp / name).read_text())


class Actions:
    def __init__(self, repository, workflow, scratch):
        self.repository, self.scratch = repository, scratch
        self.workflow = yaml.safe_load((repository.root / workflow).read_text())
        self.caches, self.artifacts = {}, {}
        self.runs = 0

    def run(self, name, context=None, environment=None):
        """A job on a new clone. Only with an `environment` to install into does the Install step run."""
        self.runs += 1
        self.job = job = Job(self.scratch / f"temp-{self.runs}")
        job.temp.mkdir()
        self.workspace = self.scratch / f"clone-{self.runs}"
        self.context = {
            "github.run_id": self.runs,
            "github.run_attempt": 1,
            "github.event.pull_request.head.sha || github.sha": self.repository.git("rev-parse", "HEAD"),
            "runner.temp": job.temp,
            **(context or {}),
        }
        programs = environment / "bin" if environment else Path(sys.executable).parent
        variables = {"CI": "true", "GITHUB_ACTIONS": "true", "PATH": f"{programs}:{os.environ['PATH']}"}
        variables |= {"RUNNER_TEMP": str(job.temp), "GITHUB_STEP_SUMMARY": str(job.temp / "summary")}
        folder = self.workflow.get("defaults", {}).get("run", {}).get("working-directory", "")
        passed = set() if environment else {"install"}
        for step in self.workflow["jobs"][name]["steps"]:
            if step.get("id") in passed or not self._holds(step.get("if"), passed):
                continue
            if "uses" in step:
                action = step["uses"].removeprefix("actions/").partition("@")[0]
                getattr(self, re.sub(r"\W", "_", action))(self._filled(step["with"]))
                continue
            env = variables | self._filled(step.get("env", {}))
            assert "${{" not in step["run"], "An expression in a command is open to injection."
            finished = TinyProject(self.workspace / folder).run("bash", "-e", "-c", step["run"], env=env)
            job.codes[step["name"]] = finished.code
            job.log += finished.output
            if "id" in step and not finished.code:
                passed.add(step["id"])
        return job

    def _holds(self, condition, passed):
        succeeding = not any(self.job.codes.values())
        if condition is None:
            return succeeding
        if files := re.fullmatch(r"\${{ hashFiles\('(.*)'\) != '' }}", condition):
            return succeeding and any(self.workspace.glob(files[1]))
        return (
            re.fullmatch(r"\${{ !cancelled\(\) && steps\.(\w+)\.outcome == 'success' }}", condition)[1]
            in passed
        )

    def _filled(self, values):
        return {
            name: re.sub(r"\${{ (.*?) }}", lambda match: str(self.context[match[1]]), str(value))
            for name, value in values.items()
        }

    def _found(self, patterns):
        return [self.workspace / name for line in patterns.splitlines() for name in self._glob(line)]

    def _glob(self, pattern):
        return glob.glob(pattern, root_dir=self.workspace)

    def checkout(self, inputs):
        depth = [] if inputs.get("fetch-depth") == "0" else ["--depth=1"]
        self.repository.git("clone", "-q", *depth, self.repository.root.as_uri(), self.workspace)
        TinyProject(self.workspace).git("checkout", "-q", "--detach", inputs["ref"])

    def setup_python(self, inputs):
        assert inputs["python-version"] == "{}.{}".format(*sys.version_info)

    def cache_save(self, inputs):
        self.caches[inputs["key"]] = {
            name: (self.workspace / name).read_bytes() for name in self._glob(inputs["path"])
        }

    def cache_restore(self, inputs):
        prefixes = [inputs["key"], *inputs["restore-keys"].splitlines()]
        newest = (
            self.caches[key] for prefix in prefixes for key in reversed(self.caches) if key.startswith(prefix)
        )
        TinyProject(self.workspace).write(next(newest, {}))

    def upload_artifact(self, inputs):
        folder = self.artifacts[inputs["name"]] = self.job.temp / f"artifact-{inputs['name']}"
        folder.mkdir()
        paths = self._found(inputs["path"])
        for path in paths:
            if path.is_dir():
                shutil.copytree(path, folder / path.name if paths[1:] else folder, dirs_exist_ok=True)
            else:
                shutil.copy(path, folder)

    def download_artifact(self, inputs):
        assert inputs["merge-multiple"] == "True"
        for name, folder in self.artifacts.items():
            if Path(name).match(inputs["pattern"]):
                shutil.copytree(folder, inputs["path"], dirs_exist_ok=True)
