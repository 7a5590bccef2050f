import json
from dataclasses import replace

import pytest

from oracle_audit import __version__
from oracle_audit.engine import verdict
from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.errors import UsageError
from oracle_audit.evidence import interchange
from oracle_audit.evidence.results import Acceptance, Basis, Results, Shard
from oracle_audit.files import write_atomically
from tests.cli.conftest import entry
from tests.evidence.support import named

FAILURE = verdict.TestResult("t", Outcome.KILLED, "no", "test_a.py:3", "f(x=0)", ({"kind": "lane"},))
KILL = Verdict("c/k", Outcome.KILLED, "t", "no", (FAILURE,), 1, "warm", 0.12345, cached=True)
RESULTS = Results(
    "c" * 40,
    True,
    (
        replace(named("c/k", old="\udce9", holds=False), verdict=KILL),
        entry(
            "e", accepted=Acceptance("equivalent", "why"), finding={"finding": "unreached", "summary": "No."}
        ),
    ),
    tests=("t", "idle"),
    set_aside={"r": "red"},
    skipped={"pragma": 2},
    unparsed={"b.py": "No."},
    pending=("p",),
    out_of_date=3,
    matrix=True,
    population=10,
    shard=Shard(2, 2),
    missing_shards=("1/2",),
    plan="digest",
    basis=Basis({"a.py": "digest"}, ("-x",), 4),
    notes=("Slow.",),
    seconds=1.5,
    floor_seconds=1,
)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(data):
        path = (tmp_path / "out.json").relative_to(tmp_path)
        write_atomically(path, data if isinstance(data, str | bytes) else json.dumps(data))
        return interchange.read(path)

    return read


def written():
    return json.loads(interchange.dumps(RESULTS))


def members(value):
    """Each object and list within a JSON value, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from members(value[key])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_keeps_everything_however_it_is_saved(read, encoding):
    assert read(interchange.dumps(RESULTS).replace("\n", "\r\n").encode(encoding)) == RESULTS


def test_the_file_has_a_line_for_each_field_and_each_mutant(snapshot, read):
    snapshot(interchange.dumps(RESULTS).replace(__version__, "VERSION"))
    bare = Results(None, False, ())
    assert "kills" not in interchange.dumps(bare)
    assert read(interchange.dumps(bare)) == bare


def test_fields_from_a_later_version_are_passed_over(read):
    data = written()
    first = data["mutants"][0]
    for part in (data, data["shard"], first, first["edits"][0], first["results"][0]):
        part["added later"] = 1
    assert read(data) == RESULTS


def test_a_wrong_type_in_any_field_is_refused_or_harmless(read):
    data = written()
    for holder, key in members(data):
        kept, holder[key] = holder[key], [[]]
        try:
            assert read(data) == RESULTS, key
        except UsageError as error:
            assert str(error).startswith("out.json ")
        holder[key] = kept


FAULTS = {
    "later format": lambda data: data.update(format=2),
    "missing field": lambda data: data.pop("plan"),
    "wrong type": lambda data: data.update(complete="yes" * 40),
    "wrong member": lambda data: data.update(skipped={"pragma": "2"}),
    "wrong optional": lambda data: data.update(seed="4"),
    "no edits": lambda data: data["mutants"][0].update(edits=[]),
    "unknown outcome": lambda data: data["mutants"][0].update(outcome="zapped"),
    "not a number": lambda data: data.update(seconds=float("nan")),
    "unknown finding": lambda data: data["mutants"][1]["finding"].update(finding="odd"),
    "shard 0": lambda data: data["shard"].update(number=0),
    "shard 3": lambda data: data["shard"].update(number=3),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_damaged_file_says_what_is_wrong(read, snapshot, fault):
    data = written()
    FAULTS[fault](data)
    with pytest.raises(UsageError) as raised:
        read(data)
    snapshot(str(raised.value))


@pytest.mark.parametrize("text", ["", "[]", "[" * 100_000], ids=len)
def test_other_json_holds_no_results(read, text):
    with pytest.raises(UsageError, match="does not hold results"):
        read(text)


def test_a_missing_or_huge_file_is_refused_unread(read, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match=r"Cannot read .*absent: No such file"):
        interchange.read(tmp_path / "absent")
    text = interchange.dumps(replace(RESULTS, shard=Shard(1, 1)))
    monkeypatch.setattr(interchange, "MAX_BYTES", len(text))
    assert read(text).shard == (1, 1)
    with pytest.raises(UsageError, match=r"out.json is over the limit of [\d,]+ bytes"):
        read(text + " ")
