"""A process of its own for a race, which ends if a peer's call outlasts its time limit.

An engine's threads cannot be stopped from outside, and it may hold the GIL. So the limit is an
alarm with its default action: the kernel ends the whole process, and nothing of the peer survives
to disturb later timings. The call in progress is noted in shared memory, which the parent reads
only after the process has died, so watching wakes no thread while calls are timed.
"""

import contextlib
import json
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from skewjoin.errors import RunError, UsageError
from skewjoin.processes import end_with_parent, scratch_folder

NOTE_BYTES = 256
SPAWN = multiprocessing.get_context("spawn")


class OverdueError(Exception):
    def __init__(self, call: dict[str, Any]) -> None:
        self.call = call  # its engine, way and time_limit


class Watchdog:
    def __init__(self) -> None:
        self._note = SPAWN.RawArray("c", NOTE_BYTES)

    @contextlib.contextmanager
    def limit(self, engine: str, way: str, seconds: float) -> Iterator[None]:
        call = {"engine": engine, "way": way, "time_limit": seconds}
        self._note.value = json.dumps(call).encode()
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._note.value = b""

    @property
    def call(self) -> dict[str, Any] | None:
        """The peer's call that is in progress, or was when the process died."""
        return json.loads(self._note.value) if self._note.value else None


def _serve(
    task: Callable[[Watchdog], Any],
    watchdog: Watchdog,
    parent: Connection,
    parent_pid: int,
    scratch: Path,
) -> None:
    end_with_parent(parent_pid)
    # An engine that is ended in mid-call cannot remove its own temporary files.
    os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    # A Python handler would not run until the engine returned, so both signals end the process.
    for number in (signal.SIGALRM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    try:
        outcome = task(watchdog)
    except (UsageError, RunError, OSError, MemoryError) as error:
        outcome = error
    parent.send(outcome)


def run_watched(task: Callable[[Watchdog], Any], name: str) -> Any:
    """Runs the task in a new process, and returns its result. The process never outlives this."""
    watchdog, outcome = Watchdog(), None
    receiver, sender = SPAWN.Pipe(duplex=False)
    with scratch_folder() as scratch:
        process = SPAWN.Process(target=_serve, args=(task, watchdog, sender, os.getpid(), scratch))
        with sender:
            process.start()
        try:
            with receiver, contextlib.suppress(EOFError):
                outcome = receiver.recv()
            process.join()
        finally:
            process.kill()
            process.join()
    if isinstance(outcome, Exception):
        raise outcome
    if outcome is not None:
        return outcome
    call = watchdog.call
    if call and process.exitcode == -signal.SIGALRM:
        raise OverdueError(call)
    culprit = f" in {call['engine']} ({call['way']})" if call else ""
    hint = "; out of memory?" if process.exitcode == -signal.SIGKILL else ""
    raise RunError(f"the process for {name} died{culprit}{hint}")
