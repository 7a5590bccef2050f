"""No kind of code is passed over in silence, and source is read as Python reads it."""

import pytest

from tests.pitfalls.helpers import CALC, TEST_CALC, agree, changed_lines, outcomes

KINDS = """
    import dataclasses, enum, functools
    from typing import Literal

    Alias = Literal[1]

    @functools.cache
    def decorated(a: Literal[2]) -> Literal[3]:
        return a + a

    @dataclasses.dataclass
    class Box:
        @property
        def size(self): return True
        @staticmethod
        def static(): return True
        @classmethod
        def made(cls): return True

    class Colour(enum.Enum):
        def mix(self): return True

    def patterns(value):
        match value:
            case -1 | 0: return
            case {"a": -2.5 + 1j}: return
            case 77: return  # pragma: no mutate
"""


def test_every_kind_of_code_has_mutants_that_compile(project):
    tiny = project({"kinds.py": KINDS, "test_kinds.py": "import kinds\ndef test(): pass\n"})
    run = tiny.mutate()
    expected = {"", "decorated", "Box.size", "Box.static", "Box.made", "Colour.mix", "patterns"}
    assert {mutant["scope"] for mutant in run.mutants} >= expected
    assert not [mutant for mutant in run.mutants if "SyntaxError" in mutant["reason"]]
    added = [line for mutant in run.mutants for line in changed_lines(mutant) if line.startswith("+")]
    assert not [line for line in added if "def decorated" in line or "case 78" in line]
    assert outcomes(run, "patterns") == {"unreached"}


def test_a_file_that_cannot_be_parsed_is_named_and_the_run_is_incomplete(project):
    tiny = project({"calc.py": CALC, "broken.py": "def (:\n", "test_calc.py": TEST_CALC})
    run = tiny.mutate("calc.py", "broken.py", "--fail-under", "0")
    assert (run.code, run.json["complete"]) == (4, False), run.output
    assert "broken.py" in run.output and outcomes(run, "add") == {"killed"}


@pytest.mark.slow
def test_no_mutants_is_not_a_success(project):
    run = project({"calc.py": "import os\n", "test_calc.py": "import calc\ndef test(): pass\n"}).mutate()
    assert run.code == 2, run.output


def test_source_in_any_encoding_and_output_in_none(project):
    body = "def add(a, b):\n    return a + b\n"
    wide = "def add(é, b):\n    ü = é; return é + b  # naïve\n"
    sources = {
        "bom.py": b"\xef\xbb\xbf" + body.encode(),
        "crlf.py": body.replace("\n", "\r\n").encode(),
        "latin.py": f"# coding: latin-1\n{wide}".encode("latin-1"),
        "größe.py": wide.encode(),
        "feeds.py": f"\f\n# \u2028 \x85 \v\n{body}".replace("    ", "\t").rstrip().encode(),
    }
    test = f"""
        import importlib, os, pytest

        @pytest.mark.parametrize("name", {[name.removesuffix(".py") for name in sources]})
        def test(name):
            os.write(1, b"\\xff\\xfe\\x00")
            assert importlib.import_module(name).add(2, 3) == 5, "\\udcff \\x00"
    """
    run = agree(project(sources | {"test_all.py": test}))
    assert {mutant["path"] for mutant in run.mutants if mutant["outcome"] == "killed"} == set(sources)


@pytest.mark.slow
def test_the_newest_syntax(project):
    source = """
        def groups(a):
            try:
                raise ExceptionGroup(__name__, [KeyError()])
            except* KeyError:
                if (b := a + a):
                    a = b
            return a

        type Pair[T] = tuple[T, T]

        def generic[T](a: T, b=1) -> str:
            return f"{a + b!r:>{b}}{"x"}"

        class Box[T]:
            def get[U](self, a: U):
                return a + a
    """
    test = "from new import *\ndef test():\n    assert groups(2) == 4\n"
    test += "    assert generic(2) == '3x' and Box().get(2) == 4\n"
    agree(project({"new.py": source, "test_new.py": test}))


@pytest.mark.slow
def test_functions_that_depend_on_where_they_are_compiled(project):
    source = """
        from __future__ import annotations
        import sys

        class Base:
            def size(self, a):
                return a

        class Child(Base):
            __hidden = True

            def size(self, a):
                def inner(b: Unknown):
                    return b * b
                inner(a)
                return super().size(a) + self.__hidden

        if sys:
            def twin(a): return a + a
        else:
            def twin(a): return a + a

        first, second = (lambda a: a + a), (lambda a: a + a)

        def counter():
            count = 0
            def step():
                nonlocal count
                count += 1
                return count
            return step
    """
    test = """
        from placed import *
        STEP = counter()
        def test_child(): assert Child().size(2) == 3
        def test_twin(): assert twin(2) == 4
        def test_second(): first(2); assert second(2) == 4
        def test_counter(): assert STEP() == 1
    """
    agree(project({"placed.py": source, "test_placed.py": test}))
