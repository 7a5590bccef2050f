"""However a project is laid out and imported, the tests run the mutant and see the whole tree."""

import pytest

from tests.pitfalls.helpers import CALC, TEST_CALC, agree, environment_with, outcomes, use_python

ADD = "def add(a, b):\n    return a + b\n"
FINDER = """
import importlib.util, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "calc":
            return importlib.util.spec_from_file_location(name, {path!r})

sys.meta_path.append(Finder)
"""


def test_code_is_known_by_its_file_whatever_name_it_is_imported_under(project):
    files = {
        "README.md": "5",
        "src/dotted.py": ADD,
        "src/rates.txt": "5",
        "scripts/bare.py": ADD,
        "scripts/by-path.py": ADD,
        "scripts/twice.py": ADD,
        "tests/test_all.py": """
            import importlib.util, sys
            from pathlib import Path
            import src.dotted, scripts.twice

            ROOT = Path(__file__).parent.parent
            sys.path.insert(0, str(ROOT / "scripts"))
            import bare, twice

            def test_dotted():
                assert src.dotted.add(2, 3) == int(Path(src.dotted.__file__).with_name("rates.txt").read_text())

            def test_bare():
                assert bare.add(2, 3) == int(Path("README.md").read_text())

            def test_by_path():
                spec = importlib.util.spec_from_file_location("invented", ROOT / "tests/../scripts/by-path.py")
                module = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(module)
                assert module.add(2, 3) == 5

            def test_twice():
                scripts.twice.add(2, 3)
                assert twice.add(2, 3) == 5
        """,
    }
    run = agree(project(files), "src", "scripts")
    assert len({mutant["path"] for mutant in run.mutants}) == 4


@pytest.mark.parametrize(
    "how", ["pth", *(pytest.param(how, marks=pytest.mark.slow) for how in ("finder", "variable", "ini"))]
)
def test_imports_that_lead_to_the_real_tree_reach_the_mutant(project, tmp_path_factory, how):
    files = {
        "pytest.ini": "[pytest]\n" + ("pythonpath = src\n" if how == "ini" else ""),
        "src/calc/__init__.py": CALC + "\n    def far(a, b):\n        return a - b\n",
        "tests/test_calc.py": TEST_CALC,
    }
    if how in ("pth", "finder"):
        files["tests/test_child.py"] = """
            import subprocess, sys

            def test_child_with_nothing_inherited(tmp_path):
                code = "import calc; assert calc.far(5, 3) == 2"
                subprocess.run([sys.executable, "-I", "-c", code], cwd=tmp_path, env={}, check=True)
        """

    def python_for(root):
        finder = FINDER.format(path=str(root / "src/calc/__init__.py"))
        installed = {
            "pth": {"calc.pth": f"{root / 'src'}\n"},
            "finder": {"calc_finder.py": finder, "calc.pth": "import calc_finder\n"},
        }
        return environment_with(tmp_path_factory.mktemp("venv"), installed.get(how, {}))

    env = {"PYTHONPATH": "{root}/src"} if how == "variable" else {}
    assert outcomes(agree(project(files), env=env, python_for=python_for), "loose") == {"survived"}


def test_an_installed_copy_that_shadows_the_source_stops_the_run(project, tmp_path):
    tiny = project({"src/calc.py": ADD, "tests/test_calc.py": "import calc\ndef test(): calc.add(1, 2)\n"})
    use_python(tiny, environment_with(tmp_path / "venv", {"calc.py": ADD}))
    run = tiny.mutate("src")
    assert run.code == 2, run.output
    assert "site-packages/calc.py" in run.output and "src/calc.py" in run.output
    assert "%" not in run.output


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["mutants", "build", "env", "lib", "test_tools", "with space é"])
def test_no_folder_name_is_special(project, folder):
    ini = f"[pytest]\npythonpath = '{folder}'\n"
    agree(
        project({"pytest.ini": ini, f"{folder}/calc.py": CALC, "test_calc.py": TEST_CALC}),
        f"{folder}/calc.py",
    )


@pytest.mark.slow
def test_a_project_in_a_monorepo_sees_its_siblings_and_ignored_files(project):
    files = {
        ".gitignore": "generated.py\n*.dat\n",
        "common/five.txt": "5",
        "common/sibling.py": "FIVE = 5\n",
        "services/shop/pytest.ini": "[pytest]\npythonpath = . ../../common\n",
        "services/shop/calc.py": CALC,
        "services/shop/tests/generated.py": "FIVE = 5\n",
        "services/shop/tests/five.dat": "5",
        "services/shop/tests/test_calc.py": """
            from pathlib import Path
            import calc, generated, sibling

            def test():
                assert Path("../../common/five.txt").read_text() == Path("tests/five.dat").read_text()
                assert calc.add(2, 3) == generated.FIVE == sibling.FIVE
                calc.loose(2, 3)
        """,
    }
    tiny = project(files)
    tiny.commit()
    agree(tiny, folder="services/shop")


@pytest.mark.slow
def test_links_modes_and_empty_folders_are_as_in_the_project(project):
    files = {
        "real/calc.py": CALC,
        "tool.sh": "#!/bin/sh\necho 5\n",
        "test_calc.py": """
            import os, subprocess
            from alias.calc import add, loose

            def test():
                assert os.path.islink("alias") and os.path.islink("dangling") and os.listdir("empty") == []
                assert add(2, 3) == int(subprocess.check_output(["./tool.sh"]))
                loose(2, 3)
        """,
    }
    tiny = project(files)
    (tiny.root / "tool.sh").chmod(0o755)
    (tiny.root / "empty").mkdir()
    (tiny.root / "alias").symlink_to("real")
    (tiny.root / "dangling").symlink_to("nowhere")
    agree(tiny, "real")


@pytest.mark.slow
def test_modules_named_like_the_tools_own_imports(project):
    files = {
        "worker.py": ADD,
        "engine.py": ADD,
        "psutil.py": ADD,
        "click.py": ADD,
        "test_all.py": """
            import click, engine, psutil, worker

            def test():
                assert [module.add(2, 3) for module in (click, engine, psutil, worker)] == [5] * 4
        """,
    }
    agree(project(files))


@pytest.mark.slow
def test_a_project_that_is_a_pytest_plugin(project):
    files = {
        "pytest.ini": "[pytest]\naddopts = -p plug\npythonpath = .\n",
        "plug.py": """
            import pytest

            def pytest_collection_modifyitems(items):
                for item in items:
                    item.tagged = True

            @pytest.fixture
            def answer():
                return 42
        """,
        "test_plug.py": "def test(answer, request):\n    assert answer == 42 and request.node.tagged\n",
    }
    agree(project(files), "plug.py")
