"""Exit codes, and the errors that the command prints without a traceback."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    GATE_FAILED = 1
    USAGE = 2
    RED_BASELINE = 3
    INCOMPLETE = 4
    INTERRUPTED = 130


class AuditError(Exception):
    """An expected failure. Its message gives the value, the cause and the next step."""

    exit_code = Exit.INCOMPLETE


class UsageError(AuditError):
    exit_code = Exit.USAGE


class RedBaselineError(AuditError):
    exit_code = Exit.RED_BASELINE
