"""The oracles of the courier. Start with test_dedupe.py."""
