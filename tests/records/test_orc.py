"""Each measured rule fails for an oracle that is bad in that way, and passes for a sound one."""

import pytest

from oracle_audit.records import orc
from oracle_audit.records.measures import Review
from oracle_audit.records.rules import RULES
from tests.conftest import TinyProject
from tests.records.conftest import audited, markdown_of, record_of, rows_of, succeeds
from tests.records.oracles import MUTANT, SOUND, SUBJECT, spoiled

TABLE = "{1: 5, 10: 5, 11: 9}[parcel.weight]"
ONLY_FIXED = ("lanes()", "lanes('fixed')")
BAD_ORACLES = {
    "calls_subject": spoiled(TABLE, "getattr(__import__('fees'), 'fee')(parcel.weight, False)", *ONLY_FIXED),
    "borrows": spoiled(
        TABLE,
        "(5 if parcel.weight <= HEAVY else 9)",
        "import fees",
        "import fees\nHEAVY = fees.LIMIT",
        *ONLY_FIXED,
    ),
    "mute": spoiled('"""The price list."""', "", *ONLY_FIXED),
    "no_near_miss": spoiled("[Parcel(0, False)]", "[]"),
    "undrawable": spoiled("Parcel(11, True, 3)", "Parcel(11, True, 4)"),
    "cut_short": spoiled("reach=grammar.cells()", "fixed_limit=2"),
    "own_copy": spoiled(
        "fees.fee(parcel.weight, parcel.express)", f"{TABLE} * (1 + parcel.express)", *ONLY_FIXED
    ),
    "idle_checkpoint": spoiled("checkpoints={", "checkpoints={'paid': 'Later.', ", *ONLY_FIXED),
    "accepts_all": spoiled(
        f"{TABLE} * (1 + parcel.express) * parcel.copies", "Where('any', lambda _: True)", *ONLY_FIXED
    ),
    "no_seedless": spoiled("lanes()", "lanes('fixed', 'seeded')"),
    "leaks": spoiled(
        '''fee."""''',
        '''fee."""\n    KEPT.append(open(__file__))''',
        "import fees",
        "import fees\nKEPT = []",
        *ONLY_FIXED,
    ),
    "stray": spoiled(*ONLY_FIXED) + "\ndef test_example():\n    assert fees.fee(1, False) == 5\n",
    "answers": spoiled(
        "copies: int = 1",
        "copies: int = 1\n    price: int = 5",
        TABLE,
        "(parcel.price if parcel.weight < 11 else 9)",
        *ONLY_FIXED,
    ),
}
BAD_CLAIMS = """
[record]
cites = ["price-list.md"]
distinguishes = ["vague"]
boundaries = ["vague"]
second_formulation = ["test_elsewhere.py"]
glossary = "glossary.md"
vocabulary = { quote = "tariff" }
premise = [{ claim = "The scales are right", test = "test_scales.py" }]

[[mutant]]
name = "vague"
file = "fees.py"
find = "LIMIT = 10"
replace = "LIMIT = 10.5"
witness = { weight = 11 }
"""
ATTESTED = "".join(f'[record.attest.{rule}]\nsays = "All is well."\n' for rule in RULES)


@pytest.fixture(scope="module")
def bad_rows(tmp_path_factory):
    files = {f"test_{name}.py": text for name, text in BAD_ORACLES.items()}
    files |= {"fees.py": SUBJECT, "glossary.md": "fee\n", "mutants/bad.toml": BAD_CLAIMS + MUTANT + ATTESTED}
    project = TinyProject(tmp_path_factory.mktemp("bad")).write(files | {"pytest.ini": ""})
    project.commit()
    succeeds(project.audit("attest", "bad", "--by", "An optimist"))
    audited(project, "bad", gate=1)
    return rows_of(project, "bad")


@pytest.mark.parametrize(
    ("rule", "failure"),
    [
        ("ORC-001", "not in the commit: `price-list.md`"),
        ("ORC-002", "Subject code ran inside a model: `fees.py: fee`"),
        ("ORC-002", "not declared as `shared`: `fees.LIMIT`"),
        ("ORC-003", "without prose: `test_mute: model`"),
        ("ORC-004", "refused by: `test_no_near_miss`"),
        ("ORC-004", "cannot draw the pinned cases: `batch`"),
        ("ORC-004", "stops short of its cases in: `test_cut_short`"),
        ("ORC-005", "in the driver of: `test_own_copy`"),
        ("ORC-005", "Never compared: `test_idle_checkpoint: paid`"),
        ("ORC-006", "Not as declared: `vague`"),
        ("ORC-006", "passes at: `test_accepts_all: quote`"),
        ("ORC-007", "same budget in: `test_no_seedless`"),
        ("ORC-008", "declared case: `vague`"),
        ("ORC-009", "Not in `glossary.md`: `tariff`"),
        ("ORC-010", "Left open: `test_leaks.py::test_fee[fixed]: 7 files`"),
        ("ORC-011", "in this campaign: `test_elsewhere.py`"),
        ("ORC-013", "declared case: `vague`"),
        ("ORC-014", "in this campaign: `test_scales.py`"),
        ("ORC-015", "No state has a minimum in: `test_cut_short`"),
        ("ORC-016", "file: `test_stray.py::test_example`"),
        ("ORC-016", "no inputs: `test_answers: price`"),
    ],
)
def test_a_bad_oracle_fails_whatever_is_attested(bad_rows, rule, failure):
    row = bad_rows[rule]
    assert (row["verdict"], row["attested"]["state"]) == ("fail", "valid")
    # The full stop shows that no other oracle is blamed.
    assert any(one["status"] == "fails" and one["text"].endswith(f"{failure}.") for one in row["measured"]), (
        row
    )


SOUND_CLAIMS = """
[record]
law = "Up to 10 kg costs 5."
authority = "The price list."
limits = "Three weights."
method = "Self-review."
boundaries = ["strict-limit"]

[record.attest]
ORC-001 = { says = "It does." }
ORC-002 = { says = "A table." }
ORC-003 = { says = "Not so.", triggered = false }
ORC-004 = { says = "Both axes matter.", by = "Someone", stamp = "0000" }
ORC-005 = { says = "Public." }
ORC-008 = { says = "No state.", triggered = false }
ORC-009 = { says = "Mapped." }
ORC-011 = { says = "None is needed." }
ORC-013 = { says = "The only boundary." }

[[mutant]]
name = "cheap-when-heavy"
file = "fees.py"
find = "9"
replace = "8"
"""


def test_a_sound_oracle_fails_nothing_but_passes_only_where_attested(project):
    sound = project({"fees.py": SUBJECT, "test_fees.py": SOUND, "mutants/fees.toml": SOUND_CLAIMS + MUTANT})
    sound.commit()
    stamped = ["ORC-001", "ORC-002", "ORC-003", "ORC-008", "ORC-009", "ORC-011", "orc-013"]
    succeeds(sound.audit("attest", "fees", *stamped, "--by", "A. Tester"))
    audited(sound, "fees")
    rows = rows_of(sound, "fees")
    assert {one["status"] for row in rows.values() for one in row["measured"]} == {"holds"}
    assert {rule: row["verdict"] for rule, row in rows.items()} == dict.fromkeys(RULES, "unresolved") | {
        **dict.fromkeys(["ORC-001", "ORC-002", "ORC-007", "ORC-011", "ORC-013"], "pass"),
        "ORC-008": "not triggered",
    }
    assert [rows[rule]["attested"]["state"] for rule in ("ORC-004", "ORC-005")] == ["stale", "unstamped"]
    text = markdown_of(sound, "fees")
    assert "**Only attested, not measured:** ORC-011 (pass); ORC-008 (not triggered)." in text
    # The witness is not the first case to fail.
    assert "| `Parcel(weight=10, express=True, copies=1)` | killed at `quote`" in text
    evidence = record_of(sound, "fees")["evidence"]
    assert evidence["ablation"] == {"test_fees": {"weight": 1, "express": 0}}
    assert evidence["replay"] == {"mutant": "cheap-when-heavy", "same": True}


def test_plain_tests_sum_up_what_cannot_be_measured(recorded):
    text = markdown_of(recorded, "fees")
    rules = "ORC-002, ORC-003, ORC-004, ORC-005, ORC-007, ORC-010, ORC-015, ORC-016"
    assert f"\n{rules}: unresolved. The tests do not use the kit" in text
    assert "| **ORC-002**" not in text
    assert "- `fees.py`: `label`†" in text


def test_a_flaky_test_spoils_the_review_evidence(recorded):
    evidence = record_of(recorded, "fees")["evidence"] | {
        "flaky": {"test_fees.py::test_light": "It flipped."}
    }
    verdicts = {row["rule"]: row["verdict"] for row in orc.rows(Review(evidence, "", {}, None))}
    assert (rows_of(recorded, "fees")["ORC-012"]["verdict"], verdicts["ORC-012"]) == ("unresolved", "fail")
