"""Seeded properties of the parts that selection and containment rest on."""

import functools
import itertools
import os
import shutil
import sys
import tempfile
import types
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from oracle_audit.engine.outline import Outline, bits
from oracle_audit.engine.patch import swaps_for
from oracle_audit.engine.workspace import Snapshot, Workspace
from oracle_audit.mutation.mutant import Edit
from oracle_audit.project import Project
from oracle_audit.worker.holdings import splice
from oracle_audit.worker.messages import frame, unframe
from oracle_audit.worker.state import StateWatch

quick = settings(max_examples=60, deadline=None, database=None)
PIECES = [
    "def f{n}(a):\n    b = a\n    return b\n",
    "@staticmethod\ndef g{n}(\n    a=1,\n):\n    '''Text.'''\n    return a\n",
    "class C{n}:\n    x = 1\n\n    def m(self):\n        return lambda: 2\n",
    "if True:\n    def h{n}():\n        yield\n",
    "try:\n    id(0)\nexcept OSError:\n    def i{n}():\n        pass\n",
    "if 0 in ():\n    pass\nelif 1 in ():\n    class D{n}:\n        def m(self):\n            pass\n",
    "match 1:\n    case 2:\n        def k{n}():\n            pass\n",
    "X{n} = [\n    1,\n]\n",
]


@seed(0)
@quick
@given(st.data(), st.lists(st.sampled_from(PIECES), min_size=1, max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_comments_and_line_ends_change_no_key(data, pieces, newline):
    pieces = [piece.format(n=n) for n, piece in enumerate(pieces)]
    gaps = [data.draw(st.sampled_from(["", "\n", "# A comment.\n\n"])) for _ in pieces]
    moved = "".join(itertools.chain(*zip(gaps, pieces, strict=True))).replace("\n", newline)
    before, after = Outline("a.py", "".join(pieces)), Outline("a.py", moved)
    assert (list(before.by_key), before.rest_key) == (list(after.by_key), after.rest_key)
    for key, mask in before.reach(range(1, len(before.lines) + 1)).items():
        texts = [[each.lines[n - 1].strip() for n in each.lines_of(key, mask)] for each in (before, after)]
        assert texts[0] == texts[1]


@pytest.mark.parametrize("piece", PIECES)
def test_a_function_in_any_block_compiles_alone_to_the_same_code(piece):
    outline = Outline("a.py", piece.format(n=0))
    for unit in outline.units:
        end = outline.starts[unit.last]
        (swap,) = swaps_for([Edit("a.py", end, end, "", unit.last, unit.last)], {"a.py": outline})
        assert swap["new"].co_code == swap["old"].co_code


@seed(0)
@quick
@given(st.sets(st.integers(0, 3000)))
def test_bits_lists_a_set_in_order(members):
    assert list(bits(sum(1 << member for member in members))) == sorted(members)


@seed(0)
@quick
@given(st.lists(st.tuples(st.text(), st.integers())), st.data())
def test_a_log_cut_anywhere_gives_its_whole_events(events, data):
    log = b"".join(map(frame, events))
    cut = data.draw(st.integers(0, len(log)))
    whole = sum(end <= cut for end in itertools.accumulate(len(frame(event)) for event in events))
    assert [event for event, _ in unframe(log[:cut])] == events[:whole]


STATE = """
import itertools
table, other, counter = {"rows": [[1]]}, [0], itertools.count()
class Box:
    items = set()
    def __init__(self): self.value = 0
box = Box()
def make():
    cell = [0]
    def closed(): cell.append(1)
    return closed
closed = make()
def sticky(seen=[]): seen.append(1)
"""
CHANGES = {
    "table['rows'][0].append(2)": "table",
    "other = [1]": "other",
    "next(counter)": "counter",
    "Box.items.add(len(Box.items))": "items",
    "box.value += 1": "box",
    "closed()": "state.py::make.<locals>.closed",
    "sticky()": "state.py::sticky",
    "table['new'] = 1; del table['new']": None,
    "Box().value += 1": None,
}


@seed(0)
@quick
@given(st.lists(st.sampled_from(list(CHANGES)), max_size=6))
def test_each_lasting_change_is_named_once(steps):
    module = sys.modules["watched_state"] = types.ModuleType("watched_state")
    try:
        module.__file__ = "state.py"
        exec(compile(STATE, "state.py", "exec"), vars(module))
        watch = StateWatch(lambda name: name if name == "state.py" else None, "/workspace")
        for step in steps:
            exec(step, vars(module))
            leaks = watch.check()
            assert CHANGES[step] in leaks if CHANGES[step] else not leaks
            assert ("other" in leaks) == (CHANGES[step] == "other")
            assert not watch.check()
    finally:
        del sys.modules["watched_state"]


@seed(0)
@quick
@given(*[st.lists(st.sampled_from("abc"), max_size=5)] * 3)
def test_a_splice_tells_one_outcome_from_another(old, one, other):
    assert (splice(old, one) == splice(old, other)) == (one == other)


def test_the_watch_lets_go_of_what_the_project_has_dropped():
    watch, held = StateWatch(lambda name: None, "/workspace"), [None]
    watch.add("held", held)
    for _ in range(300):
        held[0] = [[] for _ in range(10)]
        assert "held" in watch.check()
    assert watch.size < 300 * 10
    held[0][3].append(1)
    assert "held" in watch.check()


DAMAGE = {
    "overwrite": lambda root: (root / "a.py").write_text("changed"),
    "delete": lambda root: (root / "a.py").unlink(missing_ok=True),
    "delete a folder": lambda root: shutil.rmtree(root / "data", ignore_errors=True),
    "add": lambda root: (root / "new/deep").mkdir(parents=True, exist_ok=True),
    "repoint": lambda root: ((root / "link").unlink(), (root / "link").symlink_to("new")),
    "make executable": lambda root: (root / "b.py").chmod(0o755),
}


@seed(0)
@quick
@given(st.lists(st.sampled_from(list(DAMAGE)), min_size=1, max_size=4))
def test_a_workspace_is_restored_after_any_damage(steps):
    def contents(root):
        return {
            path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in root.rglob("*")
        }

    with tempfile.TemporaryDirectory() as name:
        home, run = Path(name, "around/project"), Path(name, "run")
        for folder in (home / "data", run / "0"):
            folder.mkdir(parents=True)
        for file in ("a.py", "b.py", "data/rows.csv"):
            (home / file).write_text(file)
        (home / "link").symlink_to("data/rows.csv")
        workspace = Workspace(Snapshot(Project(home, home), run / "snapshot", {}), run / "0")
        before, original = contents(workspace.root), contents(home)
        for step in steps:
            DAMAGE[step](workspace.root)
        assert workspace.restore(workspace.mirror)
        assert (contents(workspace.root), contents(home)) == (before, original)
        assert not workspace.restore(workspace.mirror)


def test_the_same_change_has_one_digest_in_every_workspace(monkeypatch):
    def left(workspace, name):
        with monkeypatch.context() as patch:
            patch.setenv("DIFFERS_BY_RUN", workspace[::-1])
            watch, held = StateWatch(lambda name: None, workspace), []
            watch.add("held", held)
            held.append(f"{workspace}/{name}")
            patch.setattr(sys, "path", [*held, *sys.path])
            return watch.check()

    first, second, other = left("/run/0", "a"), left("/later/1", "a"), left("/run/0", "b")
    assert first == second
    assert {label for label in first if first[label] != other[label]} == {"held", "*"}


def test_only_a_cache_that_the_project_made_can_carry_a_mutant():
    watch, own = StateWatch(lambda name: None, "/workspace"), functools.cache(os.getenv)
    watch.add("own", own)
    watch.add("standard", urlsplit)
    own("HOME"), urlsplit("scheme://only.here")
    assert list(watch.check()) == ["=own"]
