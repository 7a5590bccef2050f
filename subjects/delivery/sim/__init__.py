"""A deterministic simulator that drives the real Stepper through memory I/O and logical time."""
