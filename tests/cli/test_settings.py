import pytest
from _pytest.config.findpaths import determine_setup

from oracle_audit.errors import UsageError
from oracle_audit.rootdir import find_root
from oracle_audit.settings import Settings, load_settings
from tests.mutation.programs import SAVED


def test_with_no_settings(project):
    assert load_settings(project({"setup.cfg": "[flake8]\n"}).root) == Settings()


@pytest.mark.parametrize("saved", ["plain", "crlf", "bom"])
def test_our_settings(project, saved):
    text = (
        '[tool.audit]\ntests = "t"\nexclude = ["é/*"]\nexclude_operators = ["string"]\ncampaigns = "laws"\n'
    )
    assert load_settings(project({"pyproject.toml": SAVED[saved](text)}).root) == Settings(
        tests=("t",), exclude=("é/*",), exclude_operators=("string",), campaigns="laws"
    )


def test_mutmut_settings_carry_over_unless_we_have_our_own(project):
    text = """
        [tool.audit]
        only = ["ours"]
        [tool.mutmut]
        source_paths = ["src"]
        paths_to_mutate = ["old"]
        only_mutate = ["theirs"]
        do_not_mutate = ["*/gen.py"]
        do_not_mutate_patterns = ['raise \\w+']
        disable_mutation_types = ["string.wrap"]
        pytest_add_cli_args_test_selection = ["-m", "not slow"]
        pytest_add_cli_args = ["-q"]
        also_copy = ["data"]
    """
    ignored = "also_copy, paths_to_mutate (source_paths is set), only_mutate ([tool.audit] sets only)"
    assert load_settings(project({"pyproject.toml": text}).root) == Settings(
        tests=("-q", "-m", "not slow"),
        paths=("src",),
        only=("ours",),
        exclude=("*/gen.py",),
        exclude_lines=(r"raise \w+",),
        exclude_operators=("string.wrap",),
        notes=(f"pyproject.toml: [tool.mutmut]: ignoring {ignored}.",),
    )


@pytest.mark.parametrize("saved", ["plain", "crlf", "bom"])
def test_mutmut_settings_in_setup_cfg(project, saved):
    text = "[mutmut]\nPaths_To_Mutate=a/, b/\ntests_dir: tests/\n"
    text += "do_not_mutate =\n  a/x.py\n\n  a/y.py\nrunner = x\n"
    assert load_settings(project({"setup.cfg": SAVED[saved](text)}).root) == Settings(
        tests=("tests/",),
        paths=("a/", "b/"),
        exclude=("a/x.py", "a/y.py"),
        notes=("setup.cfg: [mutmut]: ignoring runner.",),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tool.audit]\nexclude-calls = []", 'Did you mean "exclude_calls"'),
        ("[tool.audit]\nzzz = 1", "The keys here are: tests, paths"),
        ("[tool.audit]\ntests = [1]", '"tests" must be a list of text'),
        ("[tool.audit]\nexclude_operators = ['strings.wrap']", 'Did you mean "string.wrap"'),
        ("[tool.audit]\ninclude_noise = ['Logging']", 'Did you mean "logging"'),
        ("[tool.audit]\nexclude_lines = ['(']", "not a regular expression"),
        ("[tool.mutmut]\ndisable_mutation_types = ['zzz']", "disable_mutation_types: there is no operator"),
        ("[tool.oracle-audit]", r"Rename it \[tool.audit\]"),
        ("[tool]\naudit = 1", "must be a table"),
        ("[tool.audit", "not valid TOML"),
    ],
)
def test_bad_settings(project, text, message):
    with pytest.raises(UsageError, match=f"pyproject.toml.*{message}"):
        load_settings(project({"pyproject.toml": text}).root)


CONFIGURATIONS = [
    {},
    {"setup.py": ""},
    {"pytest.ini": ""},
    {".pytest.ini": ""},
    {"pyproject.toml": ""},
    {"pyproject.toml": "[tool.pytest.ini_options]"},
    {"tox.ini": "[tox]"},
    {"tox.ini": "[pytest]"},
    {"setup.cfg": "[tool:pytest]"},
    {"setup.cfg": "[metadata]"},
]
if pytest.version_tuple >= (9,):
    CONFIGURATIONS += [{"pytest.toml": ""}, {"pyproject.toml": "[tool.pytest]\nxfail_strict = true"}]


@pytest.mark.parametrize("outer", CONFIGURATIONS, ids=str)
def test_the_root_is_pytests_rootdir(project, monkeypatch, outer):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    for number, inner in enumerate(CONFIGURATIONS):
        files = {"a/t/test_a.py": "", "b/other.ini": "[pytest]"} | {
            f"a/{name}": inner[name] for name in inner
        }
        root = project(outer | files, str(number)).root
        for folder, paths, ini, rootdir in [
            (".", [], None, None),
            ("a/t", [], None, None),
            (".", ["a/t/test_a.py::test"], None, None),
            (".", ["b", "a"], None, None),
            ("b", ["../a", "missing"], None, None),
            (".", ["a"], "b/other.ini", None),
            ("a", [], None, "t"),
        ]:
            monkeypatch.chdir(cwd := root / folder)
            overrides = {"override_ini": None} if pytest.version_tuple >= (9,) else {}
            expected = determine_setup(
                inifile=ini, args=paths, rootdir_cmd_arg=rootdir, invocation_dir=cwd, **overrides
            )[0]
            options = ["-c", ini] * bool(ini) + [f"--rootdir={rootdir}"] * bool(rootdir)
            assert find_root(cwd, ["-q", "-k", "a", *options, *paths]) == expected, (inner, folder, paths)
