"""The speed benchmark's raw results: a file for each part and subject, so that any can be taken again."""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.corpus import CHECKOUT, call
from oracle_audit.files import write_atomically

WORKERS = 2
JOBS = f"--jobs={WORKERS}"

Measurement = Mapping[str, Any]


@dataclass(frozen=True)
class Measurements:
    folder: Path

    def save(self, part: str, subject: str, measurement: Measurement) -> None:
        circumstances = {
            "taken": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
            "commit": call("git", "describe", "--always", "--dirty", cwd=CHECKOUT).strip(),
            "load": os.getloadavg()[0],
        }
        write_atomically(self.folder / part / f"{subject}.json", json.dumps({**circumstances, **measurement}))

    def of(self, part: str) -> dict[str, Measurement]:
        """By subject. One that failed has the key `failure`, and no figures."""
        paths = sorted((self.folder / part).glob("*.json"))
        return {path.stem: json.loads(path.read_bytes()) for path in paths}

    def successful(self, part: str) -> dict[str, Measurement]:
        return {subject: found for subject, found in self.of(part).items() if "failure" not in found}
