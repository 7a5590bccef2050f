"""The command line."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from subjects.projection.fields import MOST_BYTES, InvalidInput, tidy
from subjects.projection.report import replay

EXAMPLE = Path(__file__).with_name("example.json")
OK, MISMATCH, INVALID = 0, 1, 2


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        data = read(options.fixture)
        report = replay(data, options.cutoff_sequence, options.cutoff_minutes, options.check_expected)
    except InvalidInput as error:
        print(f"error: {error}", file=sys.stderr)
        return INVALID
    print(json.dumps(report, indent=2, sort_keys=True))
    if options.check_expected and (mismatches := report["expected_check"]["mismatches"]):
        print(f"not as expected: {', '.join(mismatches)}", file=sys.stderr)
        return MISMATCH
    return OK


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m subjects.projection")
    add = parser.add_argument
    add("fixture", nargs="?", type=Path, default=EXAMPLE, help="a JSON file (default: the bundled example)")
    add("--check-expected", action="store_true", help="compare with the fixture's six answers")
    add(
        "--cutoff-sequence", type=int, metavar="N", help="the last event that counts (default: the fixture's)"
    )
    add("--cutoff-minutes", type=minutes, metavar="M", help="when the watch ends (default: at that event)")
    return parser


def minutes(text: str) -> float:
    return tidy(float(text))


def read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # One byte over is enough for a refusal.
            return file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InvalidInput("fixture", f"cannot read {str(path)!r} ({error.strerror})") from error
