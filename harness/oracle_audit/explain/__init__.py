"""Survivors in, distinguishing inputs and tests out."""
