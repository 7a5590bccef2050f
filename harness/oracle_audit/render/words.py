"""Texts, lists and witnesses, short enough to read."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def some(items: Sequence[str], limit: int = 6, separator: str = ", ") -> str:
    return separator.join(items[:limit]) + (f" and {len(items) - limit:,} more" if len(items) > limit else "")


def witness_text(witness: Mapping[str, Any]) -> str:
    fields = (
        f"{name} = {json.dumps(value, default=str, ensure_ascii=False)}" for name, value in witness.items()
    )
    return ", ".join(fields)
