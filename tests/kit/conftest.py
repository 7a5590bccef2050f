import os

import pytest

from oracle_audit.kit import journal
from tests.snapshots import snapshot  # noqa: F401


@pytest.fixture(autouse=True)
def clean_slate(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AUDIT_")]:
        monkeypatch.delenv(name)
    # As under plain pytest, even where a mutation run has switched shrinking off.
    monkeypatch.setenv("AUDIT_SHRINK", "1")
    journal.drain()
    yield
    # These tests run lanes as their subject, and are no lanes themselves.
    journal.drain()
