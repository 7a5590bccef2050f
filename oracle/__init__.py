"""The oracles of each subject, written with the public kit alone."""
