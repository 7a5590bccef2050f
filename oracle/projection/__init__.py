"""The oracles of the projection. Start with test_outcome.py."""
