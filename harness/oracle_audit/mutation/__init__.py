"""Source text in, mutants out."""
