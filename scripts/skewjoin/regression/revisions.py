"""Building two git revisions, and running them turn and turn about."""

import contextlib
import fcntl
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from skewjoin import results
from skewjoin.errors import RunError, UsageError
from skewjoin.results import Run

KEPT_BUILDS = 6


def _run(*command: str | Path, stdin: bytes | None = None) -> bytes:
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raise RunError(f"{' '.join(map(str, command))} failed:\n{output[-3000:]}")
    return done.stdout


def resolve(revision: str) -> str:
    try:
        found = _run("git", "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except (RunError, FileNotFoundError):
        raise UsageError(f"{revision} is neither a file nor a git revision here") from None
    return found.decode().strip()


def build(commit: str) -> Path:
    """Its skewjoin-bench. The latest few are kept in the repository's .git folder."""
    store = (
        Path(_run("git", "rev-parse", "--git-common-dir").decode().strip()).resolve()
        / "skewjoin-builds"
    )
    store.mkdir(exist_ok=True)
    program = store / commit
    with (store / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            print(f"Building {commit[:12]}", file=sys.stderr)
            with tempfile.TemporaryDirectory() as folder:
                top = _run("git", "rev-parse", "--show-toplevel").decode().strip()
                _run("tar", "-x", "-C", folder, stdin=_run("git", "-C", top, "archive", commit))
                _run(
                    "meson",
                    "setup",
                    f"{folder}/build",
                    folder,
                    "-Dharness=enabled",
                    "-Dtests=disabled",
                )
                _run("ninja", "-C", f"{folder}/build", "harness/skewjoin-bench")
                Path(shutil.copy(f"{folder}/build/harness/skewjoin-bench", store / ".new")).replace(
                    program
                )
        program.touch()
        for old in sorted(store.glob("[0-9a-f]*"), key=lambda path: -path.stat().st_mtime)[
            KEPT_BUILDS:
        ]:
            old.unlink()
    return program


def _await_ready(process: "subprocess.Popen[str]") -> bool:
    assert process.stdout
    return any(line == "ready\n" for line in iter(process.stdout.readline, ""))


def run_in_lockstep(programs: Sequence[Path], flags: Sequence[str]) -> list[Run]:
    """Only one program runs at a time, a repetition each, so drift falls on both alike."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        files = [Path(folder, f"{index}.json") for index in range(len(programs))]
        waiting = []
        for program, file in random.sample(list(zip(programs, files, strict=True)), len(programs)):
            log = stack.enter_context(file.with_suffix(".log").open("w"))
            process = subprocess.Popen(
                [program, *flags, "--lockstep", "--out", file],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
            if _await_ready(stack.enter_context(process)):
                waiting.append(process)
        while waiting:
            for process in random.sample(waiting, len(waiting)):
                print(file=process.stdin, flush=True)
                if not _await_ready(process):
                    waiting.remove(process)
        stack.close()
        for file in files:
            if not file.exists():
                raise RunError(
                    f"skewjoin-bench gave no result: {file.with_suffix('.log').read_text()}"
                )
        return [results.load(file) for file in files]
