"""A mutant counts only if it dies as declared."""

import pytest

from tests.records.conftest import PLAIN, edit, succeeds
from tests.records.oracles import MUTANT, SOUND, SUBJECT

STRICT = ("weight <= LIMIT", "weight < LIMIT")
CRASH = ("base * 2", "base * None")


def campaign(mutants):
    return "".join(
        f'[[mutant]]\nname = "{name}"\nfile = "fees.py"\nfind = "{find}"\nreplace = "{replace}"\n{declared}\n'
        for name, ((find, replace), declared) in mutants.items()
    )


# Only the seedless lane asks for the receipt, so only it could notice.
LUCKY = """
from dataclasses import replace

def with_receipt(parcel, run):
    yield "quote", next(driver(parcel, run))[1] + fees.receipt()

test_lucky = replace(oracle, driver=with_receipt).lanes("seedless")

def test_receipt_exists():
    assert fees.receipt() is not None

def test_light():
    assert fees.fee(1, False) == 5
"""


def test_each_way_to_die(project):
    mutants = {
        "as-declared": (STRICT, 'checkpoint = "quote"\nwitness = { weight = 10 }'),
        "on-a-pin": (("base * 2", "base * 3"), 'witness = { case = "batch" }'),
        "other-witness": (STRICT, "witness = { weight = 11 }"),
        "other-checkpoint": (STRICT, 'checkpoint = "reach"'),
        "other-test": (STRICT, 'killed_by = "test_fees.py::test_light"'),
        "crash": (CRASH, 'checkpoint = "quote"'),
        "equivalent": (("base * 2", "base + base"), 'equivalent = "Doubling is adding."'),
        "not-equivalent": (STRICT, 'equivalent = "Nobody sends 10 kg."'),
        "lucky": (("return 0", "return 1"), ""),
    }
    files = {"fees.py": SUBJECT + "\ndef receipt():\n    return 0\n", "test_fees.py": SOUND + LUCKY}
    finished = project(files | {"mutants/fees.toml": campaign(mutants)}).mutate("--campaign", "fees")
    assert finished.code == 1, finished.output
    assert {one["id"].removeprefix("fees/"): (one["outcome"], one["holds"]) for one in finished.mutants} == {
        "as-declared": ("killed", True),
        "on-a-pin": ("killed", True),
        "other-witness": ("killed", False),
        "other-checkpoint": ("killed", False),
        "other-test": ("killed", False),
        "crash": ("crashed", False),
        "equivalent": ("equivalent", True),
        "not-equivalent": ("killed", False),
        "lucky": ("survived", False),
    }
    lucky = next(line for line in finished.stdout.splitlines() if line.startswith("lucky"))
    assert lucky.split() == ["lucky", "survived", "-", "-", "killed"]
    for problem in ("not on its witness `weight = 11`", "must die at `reach`, but died at `quote`"):
        assert problem in finished.stdout


def test_a_campaign_tolerates_no_failing_test(project):
    green = "".join(f"def test_{number}(): pass\n" for number in range(40))
    finished = project(PLAIN | {"test_more.py": f"{green}def test_red(): assert False\n"}).mutate(
        "--all-campaigns"
    )
    assert (finished.code, "test_red" in finished.stderr) == (3, True), finished.output


@pytest.mark.slow
def test_an_assertion_counts_even_if_another_test_crashes_first(project):
    tests = (
        "from fees import fee\ndef test_a():\n    fee(1, True) + 1\ndef test_b():\n    assert fee(1, True)\n"
    )
    mutants = campaign({"nothing": (("base * 2", "None"), "")})
    finished = project({"fees.py": SUBJECT, "test_fees.py": tests, "mutants/fees.toml": mutants}).mutate(
        "--all-campaigns"
    )
    assert succeeds(finished).mutants[0]["killed_by"] == "test_fees.py::test_b"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"quote"', '"qoute"', 'Did you mean "quote"?'),
        ("weight = 10", "wieght = 10", 'Did you mean "weight"?'),
        ('checkpoint = "quote"', 'killed_by = "test_fees.py::test_fee[seedless]"', "never decides"),
        ('checkpoint = "quote"', 'killed_by = "test_fees.py::test_absent"', "no such test ran"),
    ],
)
def test_a_declaration_that_no_test_can_meet(project, old, new, message):
    files = {"fees.py": SUBJECT, "test_fees.py": SOUND, "mutants/fees.toml": MUTANT.replace(old, new)}
    finished = project(files).audit("mutate", "--campaign", "fees")
    assert (finished.code, message in finished.stderr) == (2, True), finished.output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("limits =", "limts =", 'Did you mean "limits"?'),
        ("ORC-001", "ORC-017", 'unknown key "ORC-017"'),
        ("cites =", 'subject = "gone.py"\ncites =', "does not exist"),
        ("cites =", 'boundaries = ["strict"]\ncites =', 'Did you mean "strict-limit"?'),
    ],
)
def test_a_bad_record_table(project, old, new, message):
    bad = project(PLAIN)
    edit(bad, "mutants/fees.toml", old, new)
    finished = bad.audit("attest", "fees", "--by", "x")
    assert (finished.code, message in finished.stderr) == (2, True), finished.output


def test_stamping_keeps_the_files_form_and_other_peoples_stamps(recorded):
    path = recorded.root / "mutants/fees.toml"
    added = b'[record.attest.ORC-008]\nsays = "No state."\n\n[[mutant]]'
    before = b"\xef\xbb\xbf" + path.read_bytes().replace(b"[[mutant]]", added).replace(b"\n", b"\r\n")
    path.write_bytes(before)
    succeeds(recorded.audit("attest", "fees", "--by", "B"))
    after = path.read_bytes()
    assert after.count(b'by = "A. Tester"\r\n') == after.count(b'by = "B"\r\n') == 1

    def unstamped(text):
        return [line for line in text.split(b"\r\n") if not line.startswith((b"by =", b"stamp ="))]

    assert unstamped(after) == unstamped(before)


def test_replay_of_a_named_mutant_shows_pytests_output(recorded):
    output = succeeds(recorded.audit("replay", "fees/strict-limit")).stdout
    assert "assert 9 == 5" in output and "Reproduced: killed" in output


@pytest.mark.slow
def test_replay_of_generated_mutants(recorded):
    mutants = recorded.mutate("fees.py").mutants
    killed, survived = (
        next(one["id"] for one in mutants if one["outcome"] == o) for o in ("killed", "unreached")
    )
    assert "1 failed" in succeeds(recorded.audit("replay", killed)).stdout
    assert "Reproduced: every test passed" in succeeds(recorded.audit("replay", survived)).stdout
    edit(recorded, "test_fees.py", "assert ", "")
    finished = recorded.audit("replay", killed)
    assert (finished.code, "Not reproduced" in finished.stdout) == (1, True), finished.output
    assert recorded.audit("replay", "no-such-id").code == 2
