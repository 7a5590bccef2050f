from tests.snapshots import snapshot  # noqa: F401
