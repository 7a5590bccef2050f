"""Words, numbers and colour for a terminal."""

import os
import re
import sys
from operator import eq
from typing import Literal, TextIO

Style = Literal["red", "green", "yellow", "cyan", "bold", "dim"]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# A CI runner obeys a line of the log that starts with `::`, and `##[` anywhere.
_LOG_COMMANDS = re.compile(r"(?m)(^\s*:)(?=:)|(##)(?=\[)")


def printable(text: str) -> str:
    """The text with nothing that a terminal or a CI log would act on."""
    text = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
    return _LOG_COMMANDS.sub(r"\g<0> ", text)


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(text: str, style: Style) -> str:
    if os.environ.get("NO_COLOR") or not (os.environ.get("FORCE_COLOR") or is_terminal(sys.stdout)):
        return text
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def alike_at_start(one: str, other: str) -> int:
    return [*map(eq, one, other, strict=False), False].index(False)
