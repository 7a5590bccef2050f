import shutil

import pytest

from oracle_audit.evidence.store import Store
from tests.conftest import TinyProject

# Markup of every format that we write.
MARKUP = (
    "</script><img src=x onerror=alert(1)> ]]> &amp; ``` [a](b) @someone {0} %0A \x1b[31m\uffff\n::error::x"
)
FOLDER = "apps/my, 100%"
SOURCE = "shop/tax:é.py"

FILES = {
    "pytest.ini": "[pytest]\n",
    "pyproject.toml": '[tool.audit]\nexclude_operators = ["string"]\n',
    SOURCE: (
        "\ufeffdef double(x):\r\n"
        "    return x * 2\r\n"
        "# </script><img src=x onerror=alert(1)> \u2028 <!--\r\n"
        "def is_adult(age):\r\n"
        '    return "😀 ``` </b>{0}[a](b)" and age >= 18\r\n'
        "\r\n"
        "def unused(x):\r\n"
        "    return x + 1\r\n"
    ).encode(),
    "shop/old.py": "# coding: latin-1\ndef accent(x):\n    return 'é' * (x - 1)\n".encode("latin-1"),
    "test_shop.py": f"""
        import importlib
        import pytest

        tax = importlib.import_module("shop.tax:é")

        @pytest.mark.parametrize("x", [3], ids=["<img src=x onerror=alert(1)>"])
        def test_double(x):
            assert tax.double(x) == 6, {MARKUP!r}

        def test_double_again():
            assert tax.double(5) == 10, {MARKUP!r}

        def test_adult():
            assert tax.is_adult(40) is True

        def test_idle():
            assert len("<b>") == 3
    """,
    "mutants/rules.toml": f"""
        [[mutant]]
        name = "triple"
        file = "{SOURCE}"
        find = "x * 2"
        replace = "x * 3"

        [[mutant]]
        name = "spread"
        file = "{SOURCE}"
        edit = [
            {{ find = "x + 1", replace = "x + 5" }},
            {{ find = "age >= 18", replace = "age >= 17" }},
            {{ find = "x - 1", replace = "x", file = "shop/old.py" }},
        ]
    """,
}


def mutant_with(mutants, code):
    (found,) = (one for one in mutants if one["operator"] != "named" and code in one["diff"].split("\n+")[-1])
    return found


@pytest.fixture(scope="session")
def hunt(tmp_path_factory):
    """A project in a subfolder, after a hunt, a campaign that fails, an acceptance and a finding."""
    repository = TinyProject(tmp_path_factory.mktemp("formats") / "repository")
    shop = TinyProject(repository.root / FOLDER).write(FILES)
    repository.commit()
    run = shop.mutate("--matrix", "--jobs", "1")
    assert run.code == 1, run.output
    campaign = shop.audit("mutate", "--all-campaigns", "--matrix", "--jobs", "1")
    assert campaign.code == 1, campaign.output
    accepted = mutant_with(run.mutants, "x + 2")["id"]
    assert shop.audit("accept", accepted, "--as", "oracle-gap", "--reason", MARKUP).code == 0
    finding = {"finding": "untested-input", "summary": MARKUP, "call": "is_adult(18)", "killing_test": MARKUP}
    Store(shop.root).save_findings({mutant_with(run.mutants, "age >= 19")["id"]: finding})
    return shop, run


@pytest.fixture(scope="session")
def shop(hunt):
    return hunt[0]


@pytest.fixture
def own_shop(shop, tmp_path):
    """A copy to change."""
    return TinyProject(shutil.copytree(shop.root, tmp_path / "shop"))


@pytest.fixture(scope="session")
def reported(shop):
    """`reported(FORMAT)` is the text of `audit report --format FORMAT`."""
    texts = {}

    def text(form):
        if form not in texts:
            finished = shop.audit(
                "report", "--format", form, env={"FORCE_COLOR": "1", "PYTHONIOENCODING": "ascii"}
            )
            assert finished.code == 0, finished.output
            texts[form] = finished.stdout
        return texts[form]

    return text
