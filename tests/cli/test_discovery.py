from pathlib import Path

import pytest

from oracle_audit.discovery import source_files
from oracle_audit.errors import UsageError
from oracle_audit.settings import Settings

# A name that starts with "+" is source.
LAYOUTS = {
    "flat": "+pkg/__init__.py +pkg/a.py +pkg/tools/b.py +pkg/tasks.py +pkg/testing/c.py +pkg/test/client.py "
    "pkg/tests/helper.py pkg/test_a.py pkg/a_test.py pkg/conftest.py setup.py noxfile.py docs/conf.py "
    "examples/e.py dev/bump.py scripts/s.py unit_tests/test_u.py unit_tests/helper.py",
    "src": {"+src/pkg/__init__.py": "", "build/lib/pkg/__init__.py": "", "tests/test_a.py": "import pkg"},
    "single file": "+calc.py test_calc.py setup.py",
    "namespace": "+src/acme/one/a.py +src/acme/two/b.py test/test_a.py test/helper.py",
    "foreign": "+a.py env/pyvenv.cfg env/lib/b.py .tox/c.py node_modules/d.py sub/.git sub/e.py "
    "mutants/a.py mutants/a.py.meta",
    "only scripts": "+scripts/a.py docs/conf.py tests/test_a.py",
    "imported under a tooling name": {
        "+main.py": "from tools import (\n  a,\n)",
        "+tools/__init__.py": "",
        "+tools/a.py": "",
        "+scripts/deploy.py": "",
        "scripts/other.py": "",
        "+tasks.py": "",
        "examples/json.py": "",
        "tests/test_a.py": "import json, tasks as t\nfrom scripts import deploy",
    },
    "an example copied beside the tests": {
        "+pkg/__init__.py": "",
        "docs/coerce.py": "",
        "tests/coerce.py": "",
        "tests/test_a.py": "import coerce",
    },
    "a tutorial with tests of its own": {
        "pytest.ini": "[pytest]\ntestpaths = tests",
        "+pkg/__init__.py": "",
        "tests/test_a.py": "import pkg",
        "docs/tutorial/__init__.py": "",
        "docs/test_tutorial.py": "import tutorial",
    },
    "python_files": {
        "pytest.ini": "[pytest]\npython_files = *.py",
        "+app/a.py": "def f(): pass",
        "app/check.py": "def test_f(): pass",
    },
    "django": {"+app/models.py": "", "app/tests.py": "class A(TestCase): pass", "manage.py": ""},
    "testpaths": {
        "pytest.ini": "[pytest]\ntestpaths = oracle one two",
        "oracle/test_law.py": "import one",
        "oracle/model.py": "",
        "+one/__init__.py": "import two",
        "+one/a.py": "",
        "one/test_a.py": "",
        "+two/__init__.py": "",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_projects_own_source_is_found(project, layout):
    files = LAYOUTS[layout]
    files = dict.fromkeys(files.split(), "") if isinstance(files, str) else files
    root = project({name.lstrip("+"): text for name, text in files.items()}).root
    assert source_files(root, Settings()).files == tuple(sorted(name[1:] for name in files if name[0] == "+"))


def test_what_git_ignores_and_links_are_left_out(project):
    tiny = project({"a.py": "", "_version.py": "", "out/b.py": "", ".gitignore": "out/\n_version.py\n"})
    tiny.commit()
    tiny.write({"new.py": ""})
    (tiny.root / "link.py").symlink_to("a.py")
    assert source_files(tiny.root, Settings()).files == ("a.py", "new.py")
    assert source_files(tiny.root, Settings(), [Path("out"), Path("link.py")]).files == ("a.py", "out/b.py")


@pytest.fixture
def root(project):
    files = dict.fromkeys(["src/a.py", "src/gen/b.py", "src/test_a.py", "docs/c.py", "README", "x.txt"], "")
    return project(files | {"run": "#!/usr/bin/env python3\n", "tests/test_b.py": ""}).root


@pytest.mark.parametrize(
    ("settings", "paths", "files", "excluded"),
    [
        ({}, "docs run", "docs/c.py run", ""),
        ({"paths": ("docs/", "src/*/b.py")}, "", "docs/c.py src/gen/b.py", ""),
        ({"paths": ("docs",)}, "src", "src/a.py src/gen/b.py", ""),
        ({"exclude": ("gen",)}, "", "src/a.py", "src/gen/b.py"),
        ({"exclude": ("./src/gen/",)}, "src", "src/a.py", "src/gen/b.py"),
        ({"exclude": ("src/**/a.py",)}, "", "src/gen/b.py", "src/a.py"),
        ({"exclude": ("*",)}, "src/a.py", "src/a.py", ""),
        ({"only": ("*/b.py",)}, "", "src/gen/b.py", "src/a.py"),
    ],
)
def test_paths_and_exclusions(root, settings, paths, files, excluded):
    found = source_files(root, Settings(**settings), [root / path for path in paths.split()])
    assert (" ".join(found.files), " ".join(found.excluded)) == (files, excluded)


@pytest.mark.parametrize(
    ("settings", "paths", "message"),
    [
        ({}, ["scr"], "scr does not exist. Did you mean"),
        ({}, [".."], "outside the project"),
        ({}, ["README"], "not Python source"),
        ({}, ["x.txt"], "not Python source"),
        ({}, ["tests"], "no Python source, other than tests and tooling, was found in tests"),
        ({"paths": ("lib",)}, [], 'The settings name "lib"'),
        ({"exclude": ("src",)}, [], r"left out by exclude = \['src'\]"),
    ],
)
def test_bad_paths(root, settings, paths, message):
    with pytest.raises(UsageError, match=message):
        source_files(root, Settings(**settings), list(map(Path, paths)))
