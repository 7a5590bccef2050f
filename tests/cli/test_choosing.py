import random
from pathlib import Path

from oracle_audit import selection
from oracle_audit.changes import Changes
from oracle_audit.evidence.results import Shard
from oracle_audit.hunt.arguments import from_root, hunt_arguments
from oracle_audit.settings import Settings
from tests.cli.conftest import mutant


def population(size):
    return [mutant(f"m{number}", scope=f"f{number // 7}") for number in range(size)]


def test_shards_partition_the_mutants_evenly():
    chance = random.Random(1)
    for _ in range(60):
        mutants, total = population(chance.randrange(60)), chance.randint(1, 9)
        shards = [selection.share(mutants, Shard(number, total)) for number in range(1, total + 1)]
        assert sorted(item.id for shard in shards for item in shard) == sorted(item.id for item in mutants)
        assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_a_new_mutant_hardly_moves_a_shard_or_a_sample():
    before = population(200)
    after = [mutant("new"), *before]
    for choose in (lambda ms: selection.share(ms, Shard(2, 4)), lambda ms: selection.sample(ms, 50, 0)):
        assert len(set(choose(before)) - set(choose(after))) <= 1
    assert selection.sample(before, 50, 0) != selection.sample(before, 50, 1)


def test_changes_follow_renames_odd_names_and_the_merge_base(project):
    lines = "".join(f"value_{number} = {number}\n" for number in range(1, 11))
    other = lines.replace("value", "other")
    repository = project({"sub/old.py": lines, "sub/é [x].py": other, "sub/main.py": "a = 1\n"})
    repository.commit()
    repository.git("checkout", "-q", "-b", "topic")
    repository.git("checkout", "-q", "main")
    repository.write({"sub/main.py": "a = 2\n"}).commit()
    repository.git("checkout", "-q", "topic")
    repository.git("config", "diff.interHunkContext", "9")
    repository.git("mv", "sub/old.py", "sub/new.py")
    repository.write({"sub/new.py": lines.replace("= 4", "= 0").replace("= 7", "= 0")})
    commit = repository.commit()
    repository.write({"sub/é [x].py": other.replace("= 2", "= 0").replace("\n", "\r\n").encode()})

    def touched(changes):
        paths = ("new.py", "é [x].py", "main.py")
        return [(p, n) for p in paths for n in range(1, 11) if changes.touch(mutant("m", p, line=n))]

    home = repository.root / "sub"
    assert touched(Changes(home, "main", None)) == [("new.py", 4), ("new.py", 7), ("é [x].py", 2)]
    assert touched(Changes(home, "main", commit)) == [("new.py", 4), ("new.py", 7)]


def test_pytest_arguments_mean_the_same_from_the_root(project):
    root = project({"pkg/tests/test_a.py": ""}).root
    typed = ["tests/test_a.py::test[a/b]", "-k", "tests", "--ignore=tests/old", str(root / "pkg"), "-x"]
    expected = ("pkg/tests/test_a.py::test[a/b]", "-k", "tests", "--ignore=pkg/tests/old", "pkg", "-x")
    assert from_root(root, root / "pkg", typed) == expected


def test_named_tests_replace_the_default_selection_and_options_add_to_it(project):
    root = project({"unit/test_a.py": "", "slow/test_b.py": "", "src/a.py": ""}).root
    configured = Settings(tests=("unit",))
    assert hunt_arguments(root, Path(), ["slow"], configured) == ("slow",)
    assert hunt_arguments(root, Path(), ["-m", "slow"], configured) == ("unit", "-m", "slow")
    assert hunt_arguments(root, Path("slow"), [], Settings()) == ("slow",)
    assert hunt_arguments(root, Path("src"), [], Settings()) == ()
