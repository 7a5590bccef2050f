"""The package as users get it: built here, and installed outside the checkout. It downloads dependencies."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.conftest import TinyProject
from tests.formats.actions import Actions

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv")
SHOP = {
    "pytest.ini": "[pytest]\n",
    "shop.py": "def double(x):\n    return x * 2\n\n\ndef is_adult(age):\n    return age >= 18\n",
    "test_shop.py": """
        from shop import double, is_adult

        def test_double():
            assert double(3) == 6

        def test_adult():
            assert is_adult(40)
    """,
}
PROBE = """
    import json, os, sys

    def test_probe(request):
        plugins = sorted(dist.project_name for _, dist in request.config.pluginmanager.list_plugin_distinfo())
        ours = [name for name in sys.modules if name.startswith("oracle_audit")]
        hooks = [getattr(finder, "__name__", type(finder).__name__) for finder in sys.meta_path]
        print("\\n" + json.dumps([plugins, ours, hooks, sys.path, sorted(os.environ), repr(sys.gettrace())]))
"""


def succeeds(finished):
    assert finished.code == 0, finished.output
    return finished


def new_environment(project, path, installer="uv"):
    make = (sys.executable, "-m", "venv") if installer == "pip" else (*UV, "venv", "--python", sys.executable)
    succeeds(project.run(*make, path))
    return path


def pip(project, environment, installer, verb, *arguments):
    python = environment / "bin/python"
    command = (python, "-m", "pip", verb) if installer == "pip" else (*UV, "pip", verb, "--python", python)
    succeeds(project.run(*command, *arguments, timeout=1200))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A repository with the checkout's files as they are now, and a wheel built from it through an sdist."""
    copy = TinyProject(tmp_path_factory.mktemp("install") / "repository")
    listed = TinyProject(ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    copy.write({name: (ROOT / name).read_bytes() for name in listed.split("\0") if (ROOT / name).is_file()})
    copy.commit()
    succeeds(copy.run(*UV, "build", "--python", sys.executable, "--out-dir", copy.root.parent / "dist"))
    (wheel,) = copy.root.parent.glob("dist/*.whl")
    return {"wheel": wheel, "git": f"git+{copy.root.as_uri()}"}


def use_every_part(shop, environment):
    def audit(*arguments):
        return shop.run(environment / "bin/audit", *arguments)

    place = shop.run(environment / "bin/python", "-c", "import oracle_audit; print(oracle_audit.__file__)")
    assert Path(place.stdout.strip()).is_relative_to(environment)
    succeeds(audit("init"))
    assert "audit merge" in (shop.root / ".github/workflows/mutation.yml").read_text()
    shop.commit()
    assert "killed as declared" in succeeds(audit("mutate", "--campaign", "first")).stdout
    succeeds(audit("report", "--commit", "HEAD"))
    succeeds(audit("verify"))
    hunt = audit("mutate", "--json", "/dev/stdout")
    assert hunt.code == 1, hunt.output
    assert {one["outcome"] for one in json.loads(hunt.stdout)["mutants"]} == {"killed", "survived"}
    succeeds(audit("explain"))
    page = succeeds(audit("report", "--format", "html")).stdout
    assert all(part in page for part in ("var MutationTestElements=", "Apache License", "is_adult(18)"))


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_works_outside_the_checkout(project, tmp_path, sources, source, installer):
    shop = project(SHOP)
    environment = new_environment(shop, tmp_path / "venv", installer)
    pip(shop, environment, installer, "install", sources[source])
    use_every_part(shop, environment)


def test_the_oldest_allowed_dependencies_work(project, tmp_path, sources):
    shop = project(SHOP)
    environment = new_environment(shop, tmp_path / "venv")
    oldest = ("--resolution", "lowest-direct", "--requirements", ROOT / "pyproject.toml")
    pip(shop, environment, "uv", "install", *oldest, sources["wheel"])
    use_every_part(shop, environment)


def test_its_presence_changes_nothing_in_plain_pytest(project, tmp_path, sources):
    shop = project(SHOP | {"test_probe.py": PROBE})
    environment = new_environment(shop, tmp_path / "venv")

    def observed():
        run = succeeds(shop.run(environment / "bin/pytest", "-s", "-rA"))
        *lines, _timing = run.output.splitlines()
        return lines, sorted(path.name for path in shop.root.iterdir())

    # Our dependencies stay: two of them, Hypothesis and platformdirs, are pytest plugins in their own right.
    pip(shop, environment, "uv", "install", sources["wheel"])
    present = observed()
    pip(shop, environment, "uv", "uninstall", "oracle-audit")
    assert observed() == present


@pytest.mark.parametrize("locked", [False, True], ids=["dependency-group", "uv-lock"])
def test_the_workflows_install_step(project, tmp_path, sources, locked):
    pyproject = """
        [project]
        name = "shop"
        version = "1"
        requires-python = ">=3.15"
        [dependency-groups]
        test = ["six"]
        [tool.setuptools]
        py-modules = ["shop"]
    """
    shop = project(SHOP | {"pyproject.toml": pyproject})
    wheel = shutil.copy(sources["wheel"], shop.root)
    if locked:
        succeeds(shop.run(*UV, "lock", "--python", sys.executable))
    succeeds(shop.audit("init", *(["--source", wheel] if locked else [])))
    shop.write({"conftest.py": "import six\n"}).commit()
    actions = Actions(shop, ".github/workflows/mutation.yml", tmp_path)
    environment = new_environment(shop, tmp_path / "venv", "pip")
    if not locked:
        unset = actions.run("campaigns", {"vars.ORACLE_AUDIT_SOURCE": ""}, environment)
        assert list(unset.codes) == ["Install"]
        assert "Set the repository variable" in unset.log
    job = actions.run("campaigns", {"vars.ORACLE_AUDIT_SOURCE": sources["git"]}, environment)
    assert job.codes == {"Install": 0, "Run the campaigns": 0, "Write fresh records": 0}, job.log
