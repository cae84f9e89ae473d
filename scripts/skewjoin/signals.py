"""Lets cleanup code run before SIGTERM or SIGHUP ends the process."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unwinding() -> Iterator[None]:
    """Within this block, SIGTERM and SIGHUP unwind the stack like Ctrl-C, then end the process.

    Outside it they keep their default action, because a Python handler cannot run until a native
    call returns. A signal that is ignored, as under nohup, or that already has a handler is left
    alone.
    """
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal must not cut the cleaning short.
            raise SystemExit(128 + number)

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGHUP) if may_handle else ()
    handled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in handled:
            signal.signal(number, unwind)
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
