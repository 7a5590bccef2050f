"""Mutants in, verdicts out. Nothing here imports the code under test."""
