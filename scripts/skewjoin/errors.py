"""The command's exit statuses and errors, and the escaping of text that it prints."""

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


def printable(text: str) -> str:
    """Escapes control and other unprintable characters, which a terminal might obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    """Like `printable`, but keeps line breaks."""
    return "\n".join(map(printable, text.split("\n")))
