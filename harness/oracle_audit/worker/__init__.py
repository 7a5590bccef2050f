"""Everything that shares a process with the tests. It imports as little as it can."""
