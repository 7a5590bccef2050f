"""Generated mutants, run to find gaps in a project's tests."""
