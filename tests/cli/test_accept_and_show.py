import tomllib

from tests.cli.conftest import SHOP, ids, outcomes


def reviews(shop):
    tables = tomllib.loads((shop.root / "audit-accepted.toml").read_text())
    assert tables.pop("format") == 1
    return tables


def test_show_gives_the_diff_the_outcome_and_the_killer(hunted):
    shop, run = hunted
    shown = shop.audit("show", ids(run, "killed")[0])
    assert shown.code == 0
    for words in ("shop.py:2 in double", "-    return x * 2", "killed", "test_shop.py::test_double"):
        assert words in shown.stdout


def test_show_never_passes_an_old_verdict_off_as_current(hunted):
    shop, run = hunted
    shop.write({"test_shop.py": "def test_nothing(): pass\n"})
    assert "out of date: test_shop.py changed" in shop.audit("show", ids(run, "killed")[0]).stdout
    assert shop.audit("show").code == 2
    assert shop.audit("accept", "--all").code == 2


def test_show_knows_mutants_that_have_not_run(hunted):
    shop, run = hunted
    (shop.root / ".audit/results-1.db").unlink()
    name = ids(run)[0]
    assert "not run yet" in shop.audit("show", name).stdout
    unknown = shop.audit("show", name[:-1])
    assert unknown.code == 2
    assert f'Did you mean "{name}"' in unknown.stderr


def test_accepted_survivors_pass_the_gate_until_they_go_stale(hunted):
    shop, first = hunted
    argued, other = ids(first, "survived")
    assert shop.audit("accept", argued, "--as", "equivalent", "--reason", 'Ages are "far" from 18').code == 0
    assert shop.audit("accept", "--all").code == 0
    assert set(reviews(shop)) == set(ids(first, "survived", "unreached"))
    assert reviews(shop)[argued]["reason"] == 'Ages are "far" from 18'

    run = shop.mutate()
    assert (run.code, run.json["score"], run.json["counts"]["accepted"]) == (0, 100, 3)
    assert (outcomes(run)[argued], outcomes(run)[other]) == ("equivalent", "survived")

    shop.write({name: text.replace("40", "18").replace("x + 1", "not x") for name, text in SHOP.items()})
    later = shop.mutate()
    assert later.code == 1
    assert f"{argued}: it is now detected" in later.stdout
    assert f"{ids(first, 'unreached')[0]}: no such mutant" in later.stdout
    assert shop.audit("accept", "--prune").code == 0
    assert reviews(shop) == {}


def test_accept_takes_only_survivors_with_a_reason(hunted):
    shop, run = hunted
    survivor, killed = ids(run, "survived")[0], ids(run, "killed")[0]
    for arguments, words in [
        ((survivor, killed, "--as", "oracle-gap", "--reason", "x"), "not a survivor"),
        ((survivor, "--as", "oracle gap", "--reason", " "), "--reason"),
        ((survivor, "--as", "fine", "--reason", "x"), "permitted-difference"),
    ]:
        refused = shop.audit("accept", *arguments)
        assert (refused.code, words in refused.stderr) == (2, True), refused.output
    assert not (shop.root / "audit-accepted.toml").exists()
