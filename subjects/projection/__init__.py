"""Replays the event log of one work item, and reports its state at a cutoff."""

from subjects.projection.fields import InvalidInput
from subjects.projection.report import replay

__all__ = ["InvalidInput", "replay"]
