"""docs/tutorial.md, followed to the letter."""

import os
import re
import sys
from pathlib import Path

from tests.records.conftest import record_of

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
BLOCK = re.compile(r"(?P<lead>[^\n]*)\n\n```(?P<language>\w+)\n(?P<body>.*?)```", re.DOTALL)
FILE = re.compile(r"(?P<verb>as|to) `(?P<path>[\w/]+\.\w+)`:$")


def test_the_tutorial_leads_to_a_record(project):
    newcomer = project({})
    variables = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    output = ""
    for block in BLOCK.finditer(TUTORIAL.read_text()):
        if file := FILE.search(block["lead"]):
            before = (newcomer.root / file["path"]).read_text() + "\n" if file["verb"] == "to" else ""
            newcomer.write({file["path"]: before + block["body"]})
        elif block["language"] == "diff":
            old, new = (line[1:] for line in block["body"].splitlines())
            (path,) = (path for path in newcomer.root.glob("*.py") if old in path.read_text())
            path.write_text(path.read_text().replace(old, new))
        elif block["language"] == "sh":
            output = ""
            for line in block["body"].splitlines():
                finished = newcomer.run("bash", "-c", line, env=variables)
                assert finished.code == line.endswith("# exits with 1"), (line, finished.output)
                output += finished.output
        else:
            assert block["language"] == "text"
            for line in block["body"].splitlines():
                assert all(part in output for part in line.split("...")), (line, output)
    record = record_of(newcomer, "shipping")
    assert [survivor["name"] for survivor in record["earlier_survivors"]] == ["strict-limit"]
    assert newcomer.git("status", "--porcelain") == ""
