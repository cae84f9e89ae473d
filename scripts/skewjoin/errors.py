"""How the command ends."""

from enum import IntEnum


class Exit(IntEnum):
    FINE = 0
    FAILED = 1
    USAGE = 2
    INCONCLUSIVE = 3


class UsageError(ValueError):
    """Bad usage or input. The message names the cause."""


class RunError(RuntimeError):
    """A wrong result or a failed run."""
