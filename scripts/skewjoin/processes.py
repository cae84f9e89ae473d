"""Child processes and scratch folders that do not outlive the command.

After an error, Ctrl-C, SIGTERM or SIGHUP, the command ends its children and removes its folders
before it exits. After SIGKILL, the kernel still ends each child, but the folders stay.
"""

import ctypes
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from skewjoin.signals import unwinding

PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def end_with_parent(parent: int, stop: signal.Signals = signal.SIGKILL) -> None:
    """Called in a child: has the kernel send it `stop` when the process `parent` dies."""
    _prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(stop))
    if os.getppid() != parent:  # The parent died before the request was made.
        os._exit(128 + stop)


@contextmanager
def child(
    command: Sequence[str | Path], stop: signal.Signals = signal.SIGKILL, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a process and waits for it after the block. Sends `stop` if the block raises."""
    tie_to_parent = partial(end_with_parent, os.getpid(), stop)
    with unwinding(), subprocess.Popen(command, preexec_fn=tie_to_parent, **options) as process:
        try:
            yield process
        except BaseException:
            process.send_signal(stop)
            process.wait()
            raise


def run_child(
    command: Sequence[str | Path], stop: signal.Signals = signal.SIGKILL, **options: Any
) -> "subprocess.CompletedProcess[bytes]":
    """Like subprocess.run with captured output, but the process cannot outlive the command."""
    with child(command, stop, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        output, errors = process.communicate()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with unwinding(), tempfile.TemporaryDirectory(prefix="skewjoin-") as folder:
        yield Path(folder)
