import json
import textwrap

import pytest

from oracle_audit.errors import UsageError
from oracle_audit.mutation.campaign import (
    Anchor,
    Campaign,
    NamedMutant,
    all_campaigns,
    campaign_names,
    load_campaign,
)
from oracle_audit.mutation.named import resolve
from oracle_audit.mutation.source import Sources
from oracle_audit.settings import Settings
from tests.mutation.programs import SAVED

SHOP = """
    class Cart:
        def total(self, limit):
            if self.items is None:
                return 0
            return min(self.price, limit)

        def tax(self):
            return 0

    class Order:
        def tax(self):
            return 1
"""
ONE = '[[mutant]]\nname = "m"\nfile = "shop.py"\n'


@pytest.fixture
def resolved(project):
    def resolved(campaign, code=SHOP, **files):
        root = project({"shop.py": code, "mutants/c.toml": campaign, **files}).root
        sources = Sources(root)
        return resolve(load_campaign(root, Settings(), "c"), sources), sources

    return resolved


def edit(find, replace, **more):
    keys = {"find": find, "replace": replace, **more}
    return ONE + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


@pytest.mark.parametrize(
    ("code", "find", "replace", "expected"),
    [
        # Layout does not matter.
        ("f( (a) ,  # why\n  'b' 'c',\n)", 'f(a, "bc")', "g()", "g()"),
        ("x = [a, {b}, {c: d},]", "[a,{b},{c:d}]", "e", "x = e"),
        ("x = b'a' B'b'", "b'ab'", "e", "x = e"),
        ("x = 1e1, 10j", "10.0", "e", "x = e, 10j"),
        ("f(k = 0x10)", "f(k=16)", "g", "g"),
        ("x = (a  is\n  None)", "$v is None", "not $v", "x = (not a)"),
        ("x = f'it\\'s {a}' '!'", 'f"it\'s {$v}!"', "$v", "x = a"),
        ("x = 1, 2", "(1, 2)", "(2, 1)", "x = (2, 1)"),
        ("x = a and b", "a\n  and b", "a", "x = a"),
        ("if a: b; c\n", "if a:\n  b\n  c", "d", "d\n"),
        # But meaning does.
        ("a[1], a[1,]", "a[1]", "b", "b, a[1,]"),
        ("a[1:], a[:1]", "a[:1]", "b", "a[1:], b"),
        ("1, 1.0, True, '1', b'1'", "1.0", "b", "1, b, True, '1', b'1'"),
        ("f(n=a.n), n", "n", "m", "f(n=a.n), m"),
        ("f(*a), f(a)", "f(a)", "b", "f(*a), b"),
        ("f'{a=}', f'{a}'", "f'{a}'", "b", "f'{a=}', b"),
        ("def n(n=n): pass", "n", "m", "def n(n=m): pass"),
        ("import n\nfrom n import a\nclass n: n", "n", "m", "import n\nfrom n import a\nclass n: m"),
        ("f(*a), f(b)", "f($_)", "g", "f(*a), g"),
        ("[*a], [b]", "[$x]", "$x", "[*a], b"),
        ("x = 'a' 'b', 'a'", "'a'", "c", "x = 'a' 'b', c"),
        # Holes.
        ("a + b, c + (c)", "$x + $x", "2 * $x", "a + b, 2 * c"),
        ("f(1, 2)", "f($_, $_)", "g", "g"),
        ("a.b.append(1)", "a.$name.append($v)", "a.$name = [$v]", "a.b = [1]"),
        ("f('$a', b)", "f('$a', $a)", "g('$a', $a)  # $a", "g('$a', b)"),
        # Brackets are added only where they are needed.
        ("f(a or b)", "f($x)", "not $x", "not (a or b)"),
        ("f(a + b)", "f($x)", "not $x", "not a + b"),
        ("2 * f(a + b)", "f($x)", "$x", "2 * (a + b)"),
        ("a.b * 2", "a.b", "c - 1", "(c - 1) * 2"),
        ("f(a)", "a", "b, c", "f((b, c))"),
        ("sum(a for a in b)", "sum($g)", "max($g, default=0)", "max((a for a in b), default=0)"),
        ("x = f(a +\n  b)", "f($x)", "$x", "x = (a +\n  b)"),
        ("def f():return[a]", "[$x]", "$x", "def f():return a"),
        ("match a:\n case 1: b", "1", "2", "match a:\n case 2: b"),
        ("x = (a, b)", "a, b", "c", "x = c"),
        ("x = (a for a in b)", "(a for a in $b)", "$b", "x = b"),
        ("x = ((a + b)) * 2", "a + b", "c", "x = ((c)) * 2"),
        ("f(a or b, c or d)", "f($x, $y)", "[$x, -$y]", "[a or b, -(c or d)]"),
        # Statements.
        ("f()\n", "f()", "a = 1", "a = 1\n"),
        (
            "if a:\n\tb = 1  # why\n\n\tc()\n\td\n",
            "b = $v\nc()",
            "c()\nif $v:\n  e",
            "if a:\n\tc()\n\tif 1:\n\t  e\n\td\n",
        ),
        ("if a:\n  b()\n", "b()", "c('''1\n2''')\nd", "if a:\n  c('''1\n2''')\n  d\n"),
        ("if a:\n  b()\n  c\n", "b()", "", "if a:\n  c\n"),
        ("if a:\n  b()\n", "b()", "", "if a:\n  pass\n"),
        ("if a: b = 1; c\n", "b = 1", "d\ne", "if a: d; e; c\n"),
        ("if a: b = 1; c\n", "b = 1", "d; e", "if a: d; e; c\n"),
        ("a = 1; b\n", "a = 1", "", "pass; b\n"),
        ("a = 1\nb\nc\n", "a = 1\nb", "", "c\n"),
        ("a = f(b or c)\n", "a = f($x)", "a = not ($x)", "a = not (b or c)\n"),
        ("a = 1\ndef f(): pass\n", "a = 1\ndef f(): pass", "b", "b\n"),
    ],
)
def test_find_and_replace(resolved, code, find, replace, expected):
    (mutant,), sources = resolved(edit(find, replace), code.encode())
    assert sources["shop.py"].edited(mutant.edits) == expected


@pytest.mark.parametrize("saved", SAVED)
def test_an_edit_is_saved_as_the_file_is(resolved, saved):
    save = SAVED[saved]
    (mutant,), sources = resolved(
        edit("return 'é'", "a()\nreturn 'ü'"), save("def f():\n" + " pass\n" * 5 + " return 'é'\n")
    )
    newline = "\r\n" if saved == "mixed" else "\n"
    assert sources.mutated(mutant) == {
        "shop.py": save("def f():\n" + " pass\n" * 5 + f" a(){newline} return 'ü'\n")
    }


def test_several_edits_in_several_files(resolved):
    campaign = f"""{ONE}within = "total"
        [[mutant.edit]]
        find = "return 0"
        replace = "return 1"
        [[mutant.edit]]
        file = "./other.py"
        within = ""
        find = "2"
        replace = "3"
    """
    (mutant,), sources = resolved(campaign, **{"other.py": "a = 2\n"})
    assert (mutant.id, mutant.operator, mutant.scope, mutant.line) == ("c/m", "named", "Cart.total", 4)
    shop = textwrap.dedent(SHOP).lstrip().replace("return 0", "return 1", 1)
    assert sources.mutated(mutant) == {"shop.py": shop.encode(), "other.py": b"a = 3\n"}


@pytest.mark.parametrize("saved", ["plain", "crlf", "bom"])
def test_what_is_declared_is_read(project, saved):
    declared = 'why = "é"\ncheckpoint = "sum"\nkilled_by = "t.py::t"\nwitness = {a = 1}\nrecord = {b = 2}\n'
    text = f'tests = ["t.py"]\n[record]\nlaw = "L"\n{edit("a", "b")}{declared}'
    root = project({"laws/c.toml": SAVED[saved](text), "laws/pyproject.toml": ""}).root
    settings = Settings(campaigns="laws")
    campaign = load_campaign(root, settings, "c")
    (named,) = campaign.mutants
    assert campaign_names(root, settings) == ["c"]
    assert (campaign.path, campaign.tests, campaign.record) == ("laws/c.toml", ("t.py",), {"law": "L"})
    assert (named.why, named.checkpoint, named.killed_by, named.equivalent) == ("é", "sum", "t.py::t", None)
    assert (named.witness, named.record) == ({"a": 1}, {"b": 2})


TWO_EDITS = (
    '[[mutant.edit]]\nfind = "self.price"\nreplace = "1"\n[[mutant.edit]]\nfind = "{}"\nreplace = "2"\n'
)


@pytest.mark.parametrize(
    ("campaign", "parts"),
    [
        (
            edit("return 0", "pass"),
            ["matches 2 times", "shop.py:4:13 in Cart.total", "shop.py:8:9 in Cart.tax"],
        ),
        (
            edit("max(self.price, $l)", "0"),
            ["matches nothing", "is:\n  shop.py:5:16 in Cart.total\n    min(self"],
        ),
        (edit("return 1", "pass", within="Cart"), ["matches outside", "in Order.tax"]),
        (edit("0", "1", within="Cart.totl"), ['Did you mean "Cart.total"?']),
        (edit("0", "1", within="tax"), ["could be Cart.tax or Order.tax"]),
        (edit("if self.items is None:", "pass"), ['"find" does not parse', "only its expression"]),
        (edit("1", "$x +"), ['"replace" does not parse']),
        (edit("", "1"), ['"find" is empty']),
        (edit("$items is None", "$item"), ['uses $item, which "find" does not bind', '"$items"']),
        (edit("1", "return 2"), ["inside a statement"]),
        (edit("return 1", "break"), ["does not compile", "line 12"]),
        (edit("1", "(0x1)"), ["the same code"]),
        (edit("1", "+".join("1" * 500)), ["over the limit of 400 levels"]),
        (ONE + TWO_EDITS.format("min($a, $b)"), ["overlap at shop.py:5"]),
        (ONE + TWO_EDITS.format("nothing"), ['mutant "m": edit 2: "find" matches nothing']),
        (edit("1", "2") + TWO_EDITS, ["Make each edit"]),
        (edit("1", "2").replace("shop.py", "shopp.py"), ['no file shopp.py. Did you mean "shop.py"?']),
        (edit("1", "2").replace("shop.py", "../shop.py"), ["not in the project"]),
        (edit("1", "2", chekpoint="a"), ['mutant "m": unknown key "chekpoint". Did you mean "checkpoint"?']),
        (edit("1", 2), ['"replace" must be text']),
        (edit("1", "2", witness="a"), ['"witness" must be a table']),
        (edit("1", "2", equivalent=" "), ['"equivalent" is empty']),
        (edit("1", "2", equivalent="So.", checkpoint="a"), ["Remove one"]),
        (edit("1", "2") * 2, ["two mutants have this name"]),
        (edit("1", "2").replace('"m"', '"a b"'), ["only letters"]),
        (edit("1", "2").replace("[[mutant]]", "[mutant]"), ["double brackets"]),
        (edit("7", "2") + edit("8", "2").replace('"m"', '"n"'), ['mutant "m"', 'mutant "n"']),
        (ONE, ['"find" is missing']),
        ("format = 2\nmutants = []", ["its format is 2"]),
        ("test = []", ['Did you mean "tests"?']),
        (edit("1", "2", unheard_of="a"), ["The keys here are"]),
        (edit("1", "2", checkpoint=""), ['"checkpoint" is empty']),
        (edit("1", "2", killed_by=""), ['"killed_by" is empty']),
        (edit("1", "2", equivalent="So.", killed_by="t"), ['"killed_by" that it must']),
        (edit("1", "2", equivalent="So.") + "witness = {a = 1}", ['"witness" that it must']),
        (ONE + 'replace = "1"\n' + TWO_EDITS, ['has both "find" or "replace"']),
        (ONE + 'find = "1"\n' + TWO_EDITS, ["Make each edit a"]),
        (edit("1", "2").replace("shop.py", "/shop.py"), ["has '/shop.py'"]),
        (edit("1", "2").replace("shop.py", "far/away.py"), ["no file far/away.py"]),
        (edit("1", "2").replace('file = "shop.py"', ""), ['"file" is missing']),
        (edit("0", "1", within="nowhere"), ["It has: Cart, Cart.total"]),
        (edit("$anything", "1"), ["and 4 more"]),
        (edit("1", "$x"), ["Name it in both"]),
        (edit("a\r\n" * 7, "b"), ["    a\n    ..."]),
        (edit("return 2", "pass", within="Order"), ["nothing in Order of shop.py"]),
        ("", ["there is no mutant"]),
        ("tests = [", ["not valid TOML"]),
        ("a = " + "[" * 60 + "]" * 60, ["limit of 50 levels"]),
        ("a = " + "[" * 6000 + "]" * 6000, ["limit of 50 levels"]),
        (b"\n# \xe9", ["line 2 is not UTF-8"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_bad_campaign_says_what_is_wrong(resolved, campaign, parts, snapshot):
    with pytest.raises(UsageError) as raised:
        resolved(campaign)
    snapshot(str(raised.value))
    for part in ["mutants/c.toml", *parts]:
        assert part in str(raised.value)


def test_edits_that_only_touch_do_not_overlap(resolved):
    edits = '[[mutant.edit]]\nfind = "{} = 1"\nreplace = ""\n'
    (mutant,), sources = resolved(ONE + edits.format("b") + edits.format("a"), "a = 1\nb = 1\nc = 1\n")
    assert sources["shop.py"].edited(mutant.edits) == "c = 1\n"


def complaint(action):
    with pytest.raises(UsageError) as raised:
        action()
    return str(raised.value)


def test_an_unknown_campaign_is_explained(project, snapshot):
    tiny = project({"mutants/.hidden.toml": "", "mutants/folder.toml/a": ""})
    snapshot(complaint(lambda: all_campaigns(tiny.root, Settings())))
    snapshot(complaint(lambda: load_campaign(tiny.root, Settings(), "fees")))
    tiny.write({"mutants/retry.toml": "", "mutants/courier.toml": ""})
    assert all_campaigns(tiny.root, Settings()) == ["courier", "retry"]
    for name in ("fees", "mutants/retry.toml"):
        snapshot(complaint(lambda name=name: load_campaign(tiny.root, Settings(), name)))


def test_edits_that_the_file_cannot_take_are_explained(resolved, snapshot):
    snapshot(complaint(lambda: resolved(edit("1", "'€'"), b"# coding: latin-1\na = 1")))
    snapshot(complaint(lambda: resolved(edit("b = 1", "if c: d"), "a; b = 1")))
    snapshot(complaint(lambda: resolved(edit("b", "c", within="f"), "a = 1")))
    snapshot(complaint(lambda: resolved(edit("a = 1\nb = 2", "c"), "a = 1")))
    snapshot(complaint(lambda: resolved(edit("(a): int", "c"), "a = 1")))


def test_a_link_is_followed_only_inside_the_project(resolved, project, tmp_path, snapshot):
    root = project({}).root
    (tmp_path / "outside.py").write_text("a = 1")
    (root / "out.py").symlink_to(tmp_path / "outside.py")
    (root / "in.py").symlink_to("shop.py")
    assert resolved(edit("1", "2").replace("shop.py", "in.py"))[0][0].path == "shop.py"
    snapshot(complaint(lambda: resolved(edit("1", "2").replace("shop.py", "out.py"))))


def test_an_equivalent_and_the_defaults_are_read(project):
    text = "format = 1\n" + edit("a", "b", equivalent="So.").replace("shop.py", "src\\\\shop.py")
    campaign = load_campaign(project({"mutants/c.toml": text}).root, Settings(), "c")
    named = NamedMutant("c/m", "m", "", (Anchor("src/shop.py", "", "a", "b"),), "So.", None, None, None, {})
    assert campaign == Campaign("c", "mutants/c.toml", (), (named,), {})
