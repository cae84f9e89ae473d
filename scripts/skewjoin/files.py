"""Writing files so that a failure leaves the old one whole."""

import os
from pathlib import Path

from skewjoin.errors import UsageError


def write_atomically(path: Path, content: str | bytes) -> None:
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def output_folder(path: Path, flag: str) -> Path:
    """Creates the folder, so that a bad one is refused before any work."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{flag}: cannot create {path}: {error.strerror}") from error
    if not os.access(path, os.W_OK | os.X_OK):
        raise UsageError(f"{flag}: cannot write to {path}")
    return path
