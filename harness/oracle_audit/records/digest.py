"""Digests of JSON values."""

import hashlib
import json


def digest(value: object) -> str:
    """The same for equal values, however their file is laid out."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
