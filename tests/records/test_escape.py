"""Users' text stays text, as a CommonMark parser with GitHub's tables reads it."""

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from oracle_audit.render import escape
from tests.records.conftest import markdown_of

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~&#-+=!.1a ", "```", "<b>", "&amp;", "1. ", "http://a.b"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).map(str.strip).filter(bool)
quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def inline(markdown):
    return [
        [(part.type, part.content) for part in token.children]
        for token in PARSER.parse(markdown)
        if token.children
    ]


@quick
@given(texts)
def test_text_and_code_read_back_unchanged(value):
    assert [token.type for token in PARSER.parse(escape.text(value))] == [
        "paragraph_open",
        "inline",
        "paragraph_close",
    ]
    assert inline(escape.text(value)) == inline(f"# {escape.text(value)}") == [[("text", value)]]
    assert inline(escape.code(value)) == [[("code_inline", value)]]
    table = f"| {escape.text(value)} | {escape.cell_code(value)} |\n|---|---|\n"
    assert inline(table) == [[("text", value)], [("code_inline", value)]]
    assert {kind for kind, _ in inline(escape.prose(value))[0]} <= {"text", "code_inline"}
    (block,) = PARSER.parse(escape.fenced(f"{value}\n{value}"))
    assert block.content == f"{value}\n{value}\n"


def test_a_mutants_description_stays_in_its_cell(recorded):
    assert "Charge | more &lt;b&gt;at&lt;/b&gt; the *limit*</td>" in PARSER.render(
        markdown_of(recorded, "fees")
    )
