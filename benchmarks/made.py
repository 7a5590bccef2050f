"""Projects that the benchmarks write themselves, where no real one isolates what is measured."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from benchmarks.corpus import Installed, Release, commit_all

_FUNCTION = """
def price_{n}(amount, count, unit="kg"):
    total = amount * count + {n}
    if count > 10:
        total = total - amount // 2
    if unit == "g":
        total = total // 1000
    return max(total, 0)
"""
_TEST = """
def test_price_{n}({fixtures}):
    {before}
    assert shop.price_{n}(4, 2) == 8 + {n}
    assert shop.price_{n}(4, 20) == 78 + {n}
"""


def prices(count: int) -> str:
    """A module of small functions. `price_tests` kills most of their mutants, and leaves some."""
    return "\n".join(_FUNCTION.format(n=n) for n in range(count))


def price_tests(count: int, header: str = "import shop", fixtures: str = "", before: str = "") -> str:
    return "\n".join([header, *(_TEST.format(n=n, fixtures=fixtures, before=before) for n in range(count))])


def made_project(name: str, files: Mapping[str, str | bytes], environment: Path, parent: Path) -> Installed:
    """Its package, if it has one, is `shop`."""
    installed = Installed(Release(name, "made", "", "", "shop"), parent / f"made-{name}", environment)
    shutil.rmtree(installed.pristine, ignore_errors=True)
    for path, content in {"pyproject.toml": "", **files}.items():
        (installed.pristine / path).parent.mkdir(parents=True, exist_ok=True)
        (installed.pristine / path).write_bytes(content.encode() if isinstance(content, str) else content)
    commit_all(installed.pristine)
    return installed
