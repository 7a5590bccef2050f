"""Names the way in which a test failed."""

import errno
import sys
import traceback
from collections.abc import Callable, Iterator

import pytest

MAX_MESSAGE = 600


def outcome_of(phase: str, error: BaseException | None) -> str:
    if phase != "call":
        return "setup-failed"
    if error is None:  # A strict xfail that passed, or a plugin's own verdict.
        return "killed"
    if isinstance(error, pytest.fail.Exception) and str(error).startswith("Timeout"):
        return "timeout"
    return "killed" if any(map(_is_comparison, _leaves(error))) else "crashed"


def message_of(error: BaseException) -> str:
    leaf = next(filter(_is_comparison, _leaves(error)), None) or next(_leaves(error), error)
    if isinstance(leaf, OSError) and leaf.errno == errno.EFBIG:
        return "stopped by the cap on output and file size"
    if (example := getattr(leaf, "example", None)) and _is_comparison(leaf):
        return f"{example.source.strip()} gave {getattr(leaf, 'got', '').strip()}"[:MAX_MESSAGE]
    try:
        text = str(leaf)
    except Exception:
        text = ""
    message = f"{type(leaf).__name__}: {text}" if text else type(leaf).__name__
    return printable(message[:MAX_MESSAGE])


def location_of(error: BaseException, relative: Callable[[str], str | None]) -> str:
    """The innermost statement that is the project's."""
    frames = traceback.walk_tb(next(_leaves(error), error).__traceback__)
    places = [f"{name}:{line}" for frame, line in frames if (name := relative(frame.f_code.co_filename))]
    return places[-1] if places else ""


def modules_loading(error: BaseException, relative: Callable[[str], str | None]) -> set[str]:
    """The project's files whose import it cut short."""
    codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
    return {name for code in codes if code.co_name == "<module>" and (name := relative(code.co_filename))}


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    elif type(error).__name__ == "MultipleDoctestFailures":
        yield from error.failures  # type: ignore[attr-defined]
    else:
        yield error


def _is_comparison(error: BaseException) -> bool:
    doctest = sys.modules.get("doctest")
    is_doctest = doctest is not None and isinstance(error, doctest.DocTestFailure)
    return is_doctest or isinstance(error, AssertionError | pytest.fail.Exception)
