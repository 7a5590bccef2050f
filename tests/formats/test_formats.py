import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from oracle_audit.engine.verdict import Outcome
from oracle_audit.render.formats import FORMATS, render, sarif
from tests.formats import made_up
from tests.formats.conftest import FOLDER, MARKUP, SOURCE, mutant_with

MARKDOWN = MarkdownIt("gfm-like")
ANNOTATION = re.compile(r"::(error|warning|notice) ([^:]*)::(.*)")


def rendered(form, root, *arguments, **options):
    return render(form, made_up.results(root, *arguments, **options), root).decode()


def annotations(text):
    """As a runner reads them. Any other line fails."""
    for line in text.removesuffix("\n").split("\n"):
        level, properties, message = ANNOTATION.fullmatch(line).groups()
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        yield level, {name: unquote(value) for name, value in pairs}, unquote(message)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.data, self._id = [], {}, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._id = dict(attributes).get("id") if tag == "script" else None

    def handle_data(self, data):
        if self._id and data.strip():
            self.data[self._id] = json.loads(data)


def in_utf16(line, start, end=None):
    return line.encode("utf-16-le")[2 * (start - 1) : end and 2 * (end - 1)].decode("utf-16-le")


@pytest.fixture(scope="module")
def mutants(reported):
    return json.loads(reported("json"))["mutants"]


@pytest.fixture(scope="module")
def problems(mutants):
    """Surest first: the campaign's failure, the one with a finding, survivors, unreached."""
    gaps = [one for one in mutants if one["operator"] != "named" and "accepted" not in one]
    by_outcome = [[one for one in gaps if one["outcome"] == kind] for kind in ("survived", "unreached")]
    assert all(by_outcome)
    explained = mutant_with(mutants, "age >= 19")["id"]
    return list(
        dict.fromkeys(["rules/spread", explained, *(one["id"] for kind in by_outcome for one in kind)])
    )


def test_every_format_names_the_same_problems_in_the_same_order(reported, problems):
    results = json.loads(reported("sarif"))["runs"][0]["results"]
    assert [one["partialFingerprints"]["mutantId/v1"] for one in results] == problems
    assert re.findall(r"^### .*: `(.*)`$", reported("markdown"), re.MULTILINE) == problems
    assert [one["id"] for one in Page(reported("html")).data["problems-data"]] == problems
    cases = ElementTree.fromstring(reported("junit")).iterfind(".//testcase[failure]")
    assert {case.get("name") for case in cases} == set(problems)
    assert set(re.findall(r"\(([\w/-]+)\):%0A-", reported("github"))) == set(problems)


def test_paths_start_at_the_repositorys_root(reported):
    path = f"{FOLDER}/{SOURCE}"
    level, properties, _ = next(annotations(reported("github")))
    assert (level, properties["file"], properties["line"]) == ("error", path, "8")
    place = json.loads(reported("sarif"))["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "apps/my%2C%20100%25/shop/tax%3A%C3%A9.py"
    assert f"`{path}:5`" in reported("markdown")
    assert path in {suite.get("name") for suite in ElementTree.fromstring(reported("junit"))}


def test_changes_read_as_the_source_does_in_any_encoding(reported):
    assert "-    return 'é' * (x - 1)\n+    return 'é' * (x + 1)\n" in reported("markdown")
    assert not re.search("[\r\x1b]", reported("markdown") + reported("github"))


def test_a_sarif_region_covers_the_edit(reported, shop):
    result = json.loads(reported("sarif"))["runs"][0]["results"][1]
    region = result["locations"][0]["physicalLocation"]["region"]
    line = (shop.root / SOURCE).read_text(encoding="utf-8").split("\n")[region["startLine"] - 1]
    assert in_utf16(line, region["startColumn"], region["endColumn"]) == "18"
    assert r"{{0}}\[a\](b)" in result["message"]["text"]


def test_strykers_spans_and_replacements_give_each_mutant(reported, mutants, shop):
    document = json.loads(reported("stryker"))
    assert Page(reported("html")).data["stryker-data"] == document
    theirs = {one["id"]: one for file in document["files"].values() for one in file["mutants"]}
    assert theirs.keys() == {one["id"] for one in mutants}
    original = (shop.root / SOURCE).read_bytes().decode("utf-8-sig")
    lines = document["files"][SOURCE]["source"].splitlines(keepends=True)
    for mutant in (one for one in mutants if one["path"] == SOURCE):
        expected = original
        for edit in sorted(mutant["edits"], key=lambda edit: -edit["start"]):
            if edit["path"] == SOURCE:
                expected = expected[: edit["start"]] + edit["replacement"] + expected[edit["end"] :]
        start, end = theirs[mutant["id"]]["location"].values()
        before = "".join(lines[: start["line"] - 1]) + in_utf16(lines[start["line"] - 1], 1, start["column"])
        after = in_utf16(lines[end["line"] - 1], end["column"]) + "".join(lines[end["line"] :])
        made = before + theirs[mutant["id"]]["replacement"] + after
        assert made == expected.replace("\r\n", "\n").replace("\u2028", "\u2424")
    assert "shop/old.py" in theirs["rules/spread"]["description"]
    assert theirs[mutant_with(mutants, "x + 2")["id"]]["status"] == "Ignored"


def test_the_matrix_reaches_the_terminal_and_each_format(hunt, reported, mutants):
    idle = "test_shop.py::test_idle"
    tripled = mutant_with(mutants, "x * 3")["id"]
    assert idle in hunt[1].stdout
    whole = json.loads(reported("json"))
    assert whole["tests_that_kill_nothing"] == [idle]
    killers = {test for test, kills in whole["kills"].items() if tripled in kills}
    assert len(killers) == 2
    document = json.loads(reported("stryker"))
    names = {
        test["id"]: f"test_shop.py::{test['name']}" for test in document["testFiles"]["test_shop.py"]["tests"]
    }
    (theirs,) = (one for one in document["files"][SOURCE]["mutants"] if one["id"] == tripled)
    assert {names[number] for number in theirs["killedBy"]} == killers
    assert f"<li><code>{idle}</code></li>" in reported("html")
    assert f"- `{idle}`" in reported("markdown")


def test_without_the_matrix_no_test_is_said_to_kill_nothing(tmp_path):
    for form in ("markdown", "html", "stryker"):
        assert "test_late" not in rendered(form, tmp_path, 1, [Outcome.KILLED], tests=("t.py::test_late",))


def test_each_outcome_has_its_place(tmp_path):
    options = {"outcomes": list(Outcome), "complete": False}
    file = json.loads(rendered("stryker", tmp_path, 8, **options))["files"]["m000.py"]
    assert [one["status"] for one in file["mutants"]] == [
        *("Killed", "Killed", "Killed", "Timeout", "NoCoverage", "Survived", "Ignored", "RuntimeError")
    ]
    root = ElementTree.fromstring(rendered("junit", tmp_path, 8, **options))
    tags = [*["system-out"] * 4, "failure", "failure", "skipped", "error", "error"]
    assert [case[0].tag for case in root.iter("testcase")] == tags
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["9", "2", "2"]
    assert [root[0].get(name) for name in ("tests", "errors", "skipped")] == ["8", "1", "1"]
    run = json.loads(rendered("sarif", tmp_path, 8, **options))["runs"][0]
    assert [(one["ruleId"], one["level"]) for one in run["results"]] == [
        *(("error", "error"), ("survived", "warning"), ("unreached", "warning"))
    ]
    assert run["invocations"][0]["executionSuccessful"] is False


@pytest.mark.parametrize("form", ["markdown", "html", "junit", "sarif", "github"])
def test_an_incomplete_run_says_so(tmp_path, form):
    text = rendered(form, tmp_path, 1, [Outcome.KILLED], complete=False, missing_shards=("2/4",))
    assert "Incomplete: no results were given for shard 2/4." in text


def test_githubs_limits_hold_and_what_is_cut_is_counted(tmp_path, monkeypatch):
    big = made_up.results(tmp_path, 60, line=f"x = '{'😀' * 500}', 1", text="%é\n" * 3000)
    comment = render("markdown", big, tmp_path)
    shown = comment.count(b"\n### ")
    assert 50_000 < len(comment) <= 65_536
    assert f"{60 - shown} more mutants".encode() in comment
    assert "😀', 2\n".encode() in comment

    *warnings, notice = annotations(render("github", big, tmp_path).decode())
    assert [len(message) for _, _, message in warnings] == [4096] * 10
    assert "50 mutants" in notice[2]

    assert sarif.MAX_RESULTS <= 25_000
    monkeypatch.setattr(sarif, "MAX_RESULTS", 45)
    run = json.loads(render("sarif", big, tmp_path))["runs"][0]
    assert len(run["results"]) == 45
    assert "15 mutants" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


PIECES = [
    *"`\n\r*_[]()<>&\\|#%:,\"' \t\x00\ud800\ufffe\u2028a",
    "```",
    "](",
    "::",
    "##[",
    "</script>",
    "<!--",
    "]]>",
]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from([*PIECES, "<b>", "http://a.bc", "\n# h\n"]), min_size=1, max_size=12).map(
        "".join
    )
)
@example(MARKUP)
def test_users_text_never_changes_a_reports_structure(tmp_path_factory, text):
    root = tmp_path_factory.mktemp("text")

    def structure(text):
        options = {"text": f"a{text}\nz", "set_aside": {text: text}, "matrix": True, "tests": (f"t{text}",)}
        results = made_up.results(root, 2, [Outcome.SURVIVED, Outcome.KILLED], **options)
        markdown, html, junit, github = (
            render(form, results, root).decode() for form in ("markdown", "html", "junit", "github")
        )
        assert "##[" not in github
        return (
            Page(MARKDOWN.render(markdown)).tags,
            Page(html).tags,
            [element.tag for element in ElementTree.fromstring(junit).iter()],
            [(level, properties) for level, properties, _ in annotations(github)],
        )

    assert structure(text) == structure("plain")


def test_from_reports_one_run_and_needs_its_source(hunt, own_shop, tmp_path):
    run = tmp_path / "run.json"
    run.write_text(json.dumps(hunt[1].json))
    finished = own_shop.audit("report", "--from", run, "--format", "JSON")
    assert json.loads(finished.stdout) == hunt[1].json

    own_shop.write({"shop/old.py": "x = 1\n"})
    finished = own_shop.audit("report", "--from", run, "--format", "html", "--output", "page.html")
    assert finished.code == 2
    assert "shop/old.py is not in" in finished.stderr
    assert not (own_shop.root / "page.html").exists()


@pytest.mark.parametrize("form", FORMATS)
def test_a_run_with_no_mutant_has_a_report(tmp_path, form):
    assert re.search(r'0 mutants|"mutants": \[\]|"files":\{\}|tests="0"', rendered(form, tmp_path, 0))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--format", "sarif"], "no mutant has been run"),
        (["--from", "run.json"], "--from needs --format"),
        (["--from", "run.json", "--format", "junit"], "does not hold results"),
        (["--from", "run.json", "--format", "junit", "-o", "run.json"], "would replace run.json"),
    ],
)
def test_bad_usage_names_its_cause(project, arguments, cause):
    finished = project({"pytest.ini": "", "run.json": "<xml/>"}).audit("report", *arguments)
    assert finished.code == 2
    assert cause in finished.stderr
