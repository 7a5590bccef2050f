import json
import os
import subprocess
import sys

import pytest

from oracle_audit.cluster.bundle import Bundle
from oracle_audit.mutation.source import Sources
from oracle_audit.project import Project
from tests.cli.conftest import SHOP, outcomes
from tests.cli.dask_cluster import dask_cluster, wait_until

TABLE = {
    **SHOP,
    "src/table.py": f"def table():\n    return [{', '.join(map(str, range(40)))}]\n",
    ".gitignore": "expected.json\n",
    "expected.json": json.dumps(list(range(30))),
    "test_table.py": """
        import json, pathlib, time
        from table import table

        def test_table():
            time.sleep(0.1)
            assert table()[:30] == json.loads(pathlib.Path("expected.json").read_text())
    """,
}


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_verdicts_of_a_local_run(project, tmp_path):
    shop, report = project(TABLE), tmp_path / "cluster.json"
    shop.commit()
    importable = {"PYTHONPATH": str(shop.root / "src")}
    with dask_cluster(tmp_path / "cluster", 2, shop.environment()) as (client, workers):
        command = [sys.executable, "-m", "oracle_audit", "mutate", "--scheduler", client.scheduler.address]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        environment = shop.environment(importable)
        with subprocess.Popen([*command, "--json", report], cwd=shop.root, env=environment, **pipes) as run:
            assert " done" in run.stderr.readline()
            assert all(client.processing().values()), "both workers should be at work"
            workers[0].kill()
            errors = run.stderr.read()
        assert run.returncode == 1, errors
        assert len(client.nthreads()) == 1
        (folder,) = client.run(lambda dask_worker: dask_worker.local_directory).values()
        wait_until(lambda: not any(name.startswith("audit-") for name in os.listdir(folder)))
    remote = json.loads(report.read_text())
    local = shop.mutate("--no-cache", env=importable)
    assert remote["complete"]
    assert {mutant["id"]: mutant["outcome"] for mutant in remote["mutants"]} == outcomes(local)
    assert set(outcomes(local).values()) == {"killed", "survived", "unreached"}


def test_a_bundle_holds_ignored_files_only_if_the_tests_read_them(project, tmp_path):
    files = {".gitignore": "*.env\n", "secret.env": "", "read.env": "1", "pkg/a.py": "x = 1\n", "run.sh": ""}
    source = project(files)
    (source.root / "run.sh").chmod(0o755)
    (source.root / "link").symlink_to(source.root / "pkg")
    source.commit()
    sources = Sources(source.root)
    assert sources["pkg/a.py"].text == "x = 1\n"
    source.write({"pkg/a.py": "edited after the mutants were made"})

    bundle = Bundle.of(Project(source.root, source.root), sources, {"read.env"}, {"pkg/a.py"})
    root = Bundle.unpacked(bundle.packed()).write(tmp_path / "elsewhere")
    assert sorted(os.listdir(root)) == [".gitignore", "link", "pkg", "read.env", "run.sh"]
    assert (root / "link/a.py").read_text() == "x = 1\n"
    assert os.access(root / "run.sh", os.X_OK)
