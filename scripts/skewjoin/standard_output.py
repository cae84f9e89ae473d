"""Reports a failure to write standard output, such as a full disk or a closed pipe."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

from skewjoin.errors import RunError


class ReaderLeftError(Exception):
    """The pipe's reader has closed it, as `head` does. The command exits without a message."""


class _CheckedStream:
    """Wraps standard output to raise RunError or ReaderLeftError, as argparse swallows OSError."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Redirect the stream to /dev/null, or Python's flush at exit would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if isinstance(error, BrokenPipeError):
                raise ReaderLeftError from error
            raise RunError(f"cannot write to standard output: {error.strerror}") from error

    def write(self, text: str) -> int:
        with self._translating_errors():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._translating_errors():
            self._stream.flush()


@contextmanager
def checked_output() -> Iterator[None]:
    """Flushes standard output after the block, and raises if anything could not be written."""
    if sys.stdout is None:
        raise RunError("cannot write to standard output: it is closed")
    with redirect_stdout(_CheckedStream(sys.stdout)) as output:
        try:
            yield
        finally:
            output.flush()
