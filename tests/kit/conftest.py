import os

import pytest

from oracle_audit.kit import journal


@pytest.fixture(autouse=True)
def clean_slate(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AUDIT_")]:
        monkeypatch.delenv(name)
    journal.drain()
    yield
    # These tests run lanes as their subject, and are no lanes themselves.
    journal.drain()
