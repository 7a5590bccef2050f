"""Invalid input gets exit code 2, no output, and a message with the field and the cause."""

import json
import math
import tracemalloc

import pytest

ABSENT = object()
EVENT_FIELDS = "id, sequence, type, revision, elapsed_minutes, occurred_minutes, causes, result, claim"
MINUTES = "must be a finite number of minutes, 0 or more"
TEXT = "must be a string with something in it"
TOO_DEEP = "nested deeper than the limit of 20 levels"


def refusal(message):
    return 2, "", f"error: {message}\n"


def change(fields, name, value):
    if value is ABSENT:
        del fields[name]
    else:
        fields[name] = value


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("kind", "observed", 'must be "synthetic", not "observed"'),
        ("kind", "\x1b[2J", 'must be "synthetic", not "\\u001b[2J"'),
        ("kind", "x" * 58, f'must be "synthetic", not "{"x" * 58}"'),
        ("kind", "x" * 59, f'must be "synthetic", not "{"x" * 59}...'),
        ("schema", "research-example-2", 'must be "research-example-1", not "research-example-2"'),
        ("events", ABSENT, "missing"),
        ("events", {}, "must be a list, not {}"),
        ("cutoff_sequence", 11, "must be from 0 to 10, the number of distinct events, not 11"),
        ("cutoff_sequence", True, "must be a whole number, not true"),
        ("note", math.nan, "must be a finite number, not NaN"),
        ("note", 10**400, "must be a finite number, not Infinity"),
        ("expected", ABSENT, "missing, and --check-expected needs it"),
        ("expected", [], "must be an object, not []"),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, str | int) else "",
)
def test_a_field_of_the_fixture(command, example, name, value, cause):
    change(example, name, value)
    assert command("--check-expected", on=example) == refusal(f"{name}: {cause}")


@pytest.mark.parametrize(
    ("index", "name", "value", "cause"),
    [
        (1, "id", "", f'{TEXT}, not ""'),
        (1, "id", "e1", '"e1" is taken by events[0], which differs'),
        (1, "sequence", 2.5, "must be a whole number, not 2.5"),
        (1, "sequence", 3, "must be 2, not 3; events are never sorted"),
        (1, "cause", ["e1"], f"unknown field; the fields are {EVENT_FIELDS}"),
        (1, "claim", 7, f"{TEXT}, not 7"),
        (1, "result", "green", 'must be "pass" or "fail", not "green"'),
        (1, "result", ABSENT, "every check has one, and no other event; this is a LOCAL_CHECK"),
        (4, "result", "pass", "every check has one, and no other event; this is a STATUS"),
        (2, "elapsed_minutes", "3", f'{MINUTES}, not "3"'),
        (2, "elapsed_minutes", True, f"{MINUTES}, not true"),
        (2, "elapsed_minutes", 1.5, "goes back from 2 to 1.5"),
        (8, "occurred_minutes", 15, "15 is after admission, at 14"),
        (8, "causes", ["e10"], '"e10" is not an earlier event'),
        (8, "causes", ["e1", "e1"], '"e1" is named more than once'),
        (8, "causes", ["e4"], '"e4" occurred at 5, after its effect at 4'),
        (3, "causes", ABSENT, 'must name "e3" or a repeat of it, while that blocker is open'),
        (5, "revision", "r1", '"r1" is not new, as an ARTIFACT\'s must be'),
        (4, "revision", "r2", 'no earlier ARTIFACT introduces "r2"'),
    ],
)
def test_a_field_of_an_event(command, example, index, name, value, cause):
    change(example["events"][index], name, value)
    assert command(on=example) == refusal(f"events[{index}].{name}: {cause}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--cutoff-sequence=-1", "must be from 0 to 10, the number of distinct events, not -1"),
        ("--cutoff-minutes=inf", f"{MINUTES}, not Infinity"),
        ("--cutoff-minutes=nan", f"{MINUTES}, not NaN"),
        ("--cutoff-minutes=7 --cutoff-sequence=5", "must be at least 8, the time of sequence 5, not 7"),
        ("--cutoff-minutes=11 --cutoff-sequence=5", "must be at most 10, the time of sequence 6, not 11"),
        ("--check-expected --cutoff-sequence=5", "the answers hold only at the fixture's own cutoff"),
        ("--check-expected --cutoff-minutes=17", "the answers hold only at the fixture's own cutoff"),
    ],
)
def test_an_argument(command, arguments, cause):
    first = arguments.replace("=", " ").split()[0]
    assert command(*arguments.split()) == refusal(f"{first}: {cause}")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "fixture: not JSON (Expecting value: line 1 column 1 (char 0))"),
        (b"[]", "fixture: must be an object, not []"),
        (b"[NaN]", "[0]: must be a finite number, not NaN"),
        (b'{"a": {"b": 1, "b": 1}}', "a.b: given twice in one object"),
        (b'{"a b": 1e999}', '"a b": must be a finite number, not Infinity'),
        (b'{"%s": NaN}' % (b"k" * 61), f'"{"k" * 59}...: must be a finite number, not NaN'),
        (b"[" * 100_000, f"fixture: {TOO_DEEP}"),
    ],
    ids=["empty", "a list", "in a list", "key twice", "odd key", "long key", "bottomless"],
)
def test_a_file(command, data, message):
    assert command(on=data) == refusal(message)


def test_a_file_that_is_not_text(command):
    code, out, err = command(on=b'"caf\xe9"')
    assert (code, out) == (2, "")
    assert err.startswith("error: fixture: not JSON ('utf-8' codec can't decode byte 0xe9")


def test_a_file_that_is_not_there(command, tmp_path):
    path = str(tmp_path / "gone.json")
    assert command(path) == refusal(f"fixture: cannot read {path!r} (No such file or directory)")


def test_the_limit_on_nesting(command, example):
    example["note"] = json.loads('[{"a":' * 9 + "[0]" + "}]" * 9)
    assert command(on=example).code == 0
    example["note"] = [example["note"]]
    assert command(on=example) == refusal(f"note[0]{'[0].a' * 9}[0]: {TOO_DEEP}")


def test_the_limit_on_size(command, example):
    data = json.dumps(example).encode().ljust(10_000_000)
    assert command(on=data).code == 0
    assert command(on=data + b" ") == refusal("fixture: larger than the limit of 10,000,000 bytes")


def test_a_file_over_the_limit_is_not_read_whole(command, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(50_000_000)
    tracemalloc.start()
    try:
        assert command(file.name).code == 2
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 25_000_000
