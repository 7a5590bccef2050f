import json
import tomllib
from pathlib import Path

import pytest
import yaml

from oracle_audit.errors import UsageError
from oracle_audit.starter import installation, workflow
from tests.conftest import TinyProject
from tests.formats.actions import Actions

ROOT = Path(__file__).parents[2]
WORKFLOW = ".github/workflows/mutation-apps-my-shop.yml"
BASE = "github.event.pull_request.base.sha"
SHOP = {
    "pytest.ini": "[pytest]\n",
    "shop.py": """
        def total(price, count):
            return price * count + price * count


        def is_adult(age):
            return age >= 18
    """,
    "test_shop.py": """
        import pytest
        from shop import is_adult, total

        @pytest.mark.parametrize("price", [3, 4])
        def test_total(price):
            assert total(price, 5) == price * 10

        def test_adult():
            assert is_adult(18) and not is_adult(17)
    """,
}


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not {".git", ".audit"} & set(path.parts)}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    repository = TinyProject(tmp_path_factory.mktemp("init") / "repository")
    shop = TinyProject(repository.root / "apps/my shop").write(SHOP)
    repository.commit()
    finished = shop.audit("init", "--jobs", "1")
    assert finished.code == 0, finished.output
    assert "ORACLE_AUDIT_SOURCE" in finished.stdout
    assert "Git ignores" not in finished.stdout
    return repository, shop, repository.commit()


@pytest.fixture
def actions(started, tmp_path):
    """On a clone, which a test may add commits to."""
    started[0].git("clone", "-q", ".", tmp_path / "repository")
    return Actions(TinyProject(tmp_path / "repository"), WORKFLOW, tmp_path)


def test_it_writes_two_files_and_overwrites_nothing(started):
    repository, shop, _ = started
    added = repository.git("diff", "--name-status", "HEAD^").splitlines()
    assert added == [f"A\t{WORKFLOW}", "A\tapps/my shop/mutants/first.toml"]
    mutants = tomllib.loads((shop.root / "mutants/first.toml").read_text())["mutant"]
    assert [one["killed_by"] for one in mutants] == ["test_shop.py::test_total", "test_shop.py::test_adult"]

    repository.write({WORKFLOW: "mine"})
    (shop.root / "mutants/first.toml").rename(shop.root / "mutants/mine.toml")
    before = contents(repository.root)
    again = shop.audit("init")
    assert (again.code, again.stdout.count("Kept")) == (0, 2)
    assert contents(repository.root) == before


def test_a_pull_request_runs_the_campaign_and_uploads_its_record(actions):
    job = actions.run("campaigns")
    assert job.codes == {"Run the campaigns": 0, "Write fresh records": 0}, job.log
    assert "2 of 2 mutants killed as declared" in job.log
    assert (actions.artifacts["audit-records"] / "audits/first.md").is_file()


def test_a_pull_request_gets_annotations_for_its_own_lines(actions, started):
    context = {BASE: started[2]}
    with (actions.repository.root / "apps/my shop/shop.py").open("a") as file:
        file.write("\n\ndef is_child(age):\n    return age < 13\n")
    actions.repository.commit()
    job = actions.run("changes", context)
    assert job.codes == {"Hunt in the changed lines": 1, "Annotate": 0}, job.log
    assert (
        job.log.count("\n::warning ") == job.log.count("\n::warning file=apps/my shop/shop.py,line=10,") == 1
    )
    assert "+    return age <= 13" in job.summary


def test_a_pull_request_that_changes_no_code_passes(actions, started):
    actions.repository.write({"apps/my shop/README.md": "Shop\n"}).commit()
    job = actions.run("changes", {BASE: started[2]})
    assert job.codes == {"Hunt in the changed lines": 0, "Annotate": 0}, job.log
    assert "0 mutants" in job.summary


def test_the_nightly_shards_are_cached_merged_and_reported(actions):
    def shard(number):
        job = actions.run("shards", {"matrix.shard": number, "strategy.job-total": 2})
        assert job.codes == {"Hunt in this shard": 0}, job.log
        return job.json(f"shard-{number}.json")["mutants"]

    first = shard(1)
    merge = actions.run("merge")
    assert list(merge.codes.values()) == [4, 0], merge.log
    assert "no results were given for shard 2/2" in merge.summary

    second = shard(2)
    assert not any(one["cached"] for one in first + second)
    assert {one["cached"] for one in shard(1)} == {True}
    merge = actions.run("merge")
    assert list(merge.codes.values()) == [0, 0], merge.log
    page = (actions.artifacts["mutation-report"] / "hunt.html").read_text()
    assert all(one["id"] in page for one in first + second)


@pytest.mark.slow
def test_a_pull_request_reproduces_a_committed_record(actions):
    shop = TinyProject(actions.repository.root / "apps/my shop")
    assert shop.audit("mutate", "--all-campaigns").code == shop.audit("report").code == 0
    actions.repository.commit()
    job = actions.run("campaigns")
    assert list(job.codes.values()) == [0, 0, 0], job.log
    assert "reproduced on this head" in job.summary


@pytest.mark.slow
def test_the_campaign_runs_despite_a_red_test_and_windows_files(project):
    source = '\ufeffdef sign(x):\r\n    return ("$a" if x > 0\r\n            else "é")\r\n'
    tests = """
        import pytest
        from calc import sign

        @pytest.mark.parametrize("x", range(30))
        def test_sign(x):
            assert sign(x) == ("$a" if x else "é")

        def test_red():
            assert False
    """
    settings = '[tool.audit]\ncampaigns = "checks/named"\n'
    calc = project({"pyproject.toml": settings, "calc.py": source.encode(), "test_calc.py": tests})
    assert calc.audit("init").code == 0
    assert (calc.root / "checks/named/first.toml").is_file()
    assert (calc.root / ".github/workflows/mutation.yml").is_file()
    assert calc.audit("mutate", "--campaign", "first").code == 0


@pytest.mark.slow
def test_tests_that_kill_nothing_get_a_campaign_that_fails(project):
    shop = project(SHOP | {"test_shop.py": "import shop\ndef test_nothing(): shop.is_adult(1)\n"})
    shop.write({".gitignore": "mutants/\n"}).commit()
    said = shop.audit("init").stdout
    assert "this campaign fails" in said
    assert "Git ignores it" in said
    run = shop.mutate("--all-campaigns")
    assert (run.code, [one["outcome"] for one in run.mutants]) == (1, ["unreached", "survived"])


def test_a_red_suite_gets_a_workflow_and_no_campaign(project):
    shop = project(SHOP | {"test_shop.py": "def test_red(): assert False\n"})
    assert shop.audit("init", "--jobs", "1").code == 3
    assert (shop.root / ".github/workflows/mutation.yml").is_file()
    assert not (shop.root / "mutants").exists()


def test_our_own_workflow_is_the_one_that_users_get():
    ours = (ROOT / ".github/workflows/mutation.yml").read_text()
    assert ours == workflow.text(ROOT, "", ".", "3.15"), "Delete it, and run `audit init --source .`"
    parsed = yaml.safe_load(ours)
    assert parsed["permissions"] == {"contents": "read"}
    assert not any("permissions" in job for job in parsed["jobs"].values())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"setup.py": "", "notes.txt": ""}, ["--editable ."]),
        (
            dict.fromkeys(["requirements.txt", "requirements-docs.txt", "Tests/requirements.txt"], ""),
            ["--requirement Tests/requirements.txt --requirement requirements.txt"],
        ),
        (
            {
                "pyproject.toml": "project.optional-dependencies = {dev = [], tests = []}\n"
                "dependency-groups.dev = []"
            },
            ["'pip>=25.1'", "--editable '.[tests]' --group dev"],
        ),
    ],
)
def test_the_install_step_follows_the_project(project, files, expected):
    commands = installation.commands(project(files).root, "./a b.whl")
    assert [one.removeprefix("python -m pip install ") for one in commands] == [*expected, "'./a b.whl'"]


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        (
            {"url": "https://example.invalid/a.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "git+https://example.invalid/a.git@abc",
        ),
        ({"url": "https://example.invalid/a.whl", "archive_info": {}}, "https://example.invalid/a.whl"),
        ({"url": "https://token@example.invalid/a.whl", "archive_info": {}}, None),
        ({"url": "ssh://git@example.invalid/a.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}, None),
        ({"url": "ROOT/my%20wheels/a.whl", "archive_info": {}}, "./../my wheels/a.whl"),
        ({"url": "file:///elsewhere/a.whl", "archive_info": {}}, None),
        ({}, None),
    ],
)
def test_ci_installs_the_tool_from_where_it_came(project, monkeypatch, origin, expected):
    root = project({"my wheels/a.whl": "", "app/pytest.ini": ""}).root
    record = json.dumps(origin).replace("ROOT", root.as_uri())
    site = project({"oracle_audit-1.dist-info/direct_url.json": record}, "site")
    site.write({"oracle_audit-1.dist-info/METADATA": "Name: oracle-audit\n"})
    monkeypatch.syspath_prepend(site.root)
    assert installation.own_source(root / "app", root) == expected


@pytest.mark.parametrize(
    "source",
    ["oracle-audit", "oracle-audit==0.1", "", "https://me:secret@example.invalid/a.whl", "https://[/a"],
)
def test_a_source_that_is_a_name_or_holds_a_login_is_refused(project, monkeypatch, source):
    root = project({"pyproject.toml": "[project]\nname = 'shop'"}).root
    monkeypatch.chdir(root)
    with pytest.raises(UsageError, match="--source") as raised:
        installation.checked_source(source, root, root)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("folder", "source"), [("${{ a }}/", None), ("a\nb/", None), ("", "https://a/${{ b }}")]
)
def test_text_that_github_would_evaluate_is_refused(tmp_path, folder, source):
    with pytest.raises(UsageError):
        workflow.text(tmp_path, folder, source, "3.15")
