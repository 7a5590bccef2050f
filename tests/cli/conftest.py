import shutil

import pytest

from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.evidence.results import Entry
from oracle_audit.mutation.mutant import Edit, Mutant
from tests.conftest import TinyProject

# `double` is tested in full, `is_adult` away from its boundary, and `unused` not at all.
SHOP = {
    "pytest.ini": "[pytest]\n",
    "shop.py": """
        def double(x):
            return x * 2


        def is_adult(age):
            return age >= 18


        def unused(x):
            return x + 1
    """,
    "test_shop.py": """
        from shop import double, is_adult

        def test_double():
            assert double(3) == 6

        def test_double_again():
            assert double(5) == 10

        def test_adult():
            assert is_adult(40)
    """,
}


@pytest.fixture(scope="session")
def first_hunt(tmp_path_factory):
    shop = TinyProject(tmp_path_factory.mktemp("first") / "shop").write(SHOP)
    shop.commit()
    return shop, shop.mutate()


@pytest.fixture
def hunted(first_hunt, tmp_path):
    """A copy of the shop as one hunt left it, and that hunt."""
    shop, run = first_hunt
    return TinyProject(shutil.copytree(shop.root, tmp_path / "shop")), run


def ids(run, *outcomes):
    return [mutant["id"] for mutant in run.mutants if not outcomes or mutant["outcome"] in outcomes]


def outcomes(run):
    return {mutant["id"]: mutant["outcome"] for mutant in run.mutants}


def mutant(name, path="a.py", scope="f", line=1):
    return Mutant(name, "number", scope, (Edit(path, line, line + 1, "2", line, line),))


def entry(name, outcome=Outcome.SURVIVED, path="a.py", old="x = 1", new="x = 2", **fields):
    diff = f"--- a/{path}\n+++ b/{path}\n@@ -1,1 +1,1 @@\n-{old}\n+{new}\n"
    return Entry(mutant(name, path), diff, Verdict(name, outcome), **fields)
