"""Whole messages and facts, compared with the copies in `snapshots.toml` beside the test.

After a change that is meant, run the tests with UPDATE_SNAPSHOTS=1 and read the diff of that file.
"""

import itertools
import os
import pprint
import tomllib

import pytest
import tomli_w


@pytest.fixture
def snapshot(request):
    file, calls = request.path.with_name("snapshots.toml"), itertools.count(1)

    def compare(value):
        text = value if isinstance(value, str) else pprint.pformat(value, width=110, sort_dicts=False)
        number = next(calls)
        key = request.node.name + (f" {number}" if number > 1 else "")
        stored = tomllib.loads(file.read_text(encoding="utf-8"))
        if os.environ.get("UPDATE_SNAPSHOTS"):
            stored = dict(sorted((stored | {key: text}).items()))
            file.write_text(tomli_w.dumps(stored, multiline_strings=True), encoding="utf-8")
        assert text == stored.get(key)

    return compare
