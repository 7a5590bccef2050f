"""Measurements on real projects. Run each module with `python -m benchmarks.NAME --help`."""
