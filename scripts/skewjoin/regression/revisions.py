"""Building skewjoin-bench at git revisions, and running two builds in turns."""

import contextlib
import fcntl
import os
import random
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from skewjoin import results
from skewjoin.errors import RunError, UsageError
from skewjoin.processes import child, run_child, scratch_folder
from skewjoin.results import Run

KEPT_BUILDS = 6


def _run(*command: str | Path, env: dict[str, str] | None = None) -> bytes:
    # SIGTERM lets Ninja stop its compilers, which SIGKILL would leave running.
    done = run_child(command, signal.SIGTERM, env=env)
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


def _git_folder(option: str) -> Path:
    return Path(_run("git", "rev-parse", option).decode().strip()).resolve()


def _compile(commit: str, program: Path) -> None:
    print(f"Building {commit[:12]}", file=sys.stderr)
    with scratch_folder() as folder:
        archive, built, target = folder / "sources.tar", folder / "build", "harness/skewjoin-bench"
        # Meson and the compilers put their temporary files in the folder, which is then removed.
        env = os.environ | {"TMPDIR": str(folder)}
        archive.write_bytes(_run("git", "-C", _git_folder("--show-toplevel"), "archive", commit))
        _run("tar", "-xf", archive, "-C", folder)
        _run("meson", "setup", built, folder, "-Dharness=enabled", "-Dtests=disabled", env=env)
        _run("ninja", "-C", built, target, env=env)
        # Copied and then renamed, so that half a copy is never taken for a finished build.
        partial = program.with_name(".new")
        shutil.copy(built / target, partial)
        partial.replace(program)


def build(commit: str) -> Path:
    """The path of the commit's skewjoin-bench. The latest few builds are cached under .git."""
    store = _git_folder("--git-common-dir") / "skewjoin-builds"
    store.mkdir(exist_ok=True)
    program = store / commit
    with (store / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            _compile(commit, program)
        program.touch()
        oldest_first = sorted(store.glob("[0-9a-f]*"), key=lambda path: path.stat().st_mtime)
        for old in oldest_first[:-KEPT_BUILDS]:
            old.unlink()
    return program


def _await_ready(process: "subprocess.Popen[bytes]") -> bool:
    assert process.stdout
    return any(line == b"ready\n" for line in iter(process.stdout.readline, b""))


def _take_turn(process: "subprocess.Popen[bytes]") -> bool:
    """Lets the program run one repetition. Returns whether it has another to run."""
    assert process.stdin
    process.stdin.write(b"\n")
    process.stdin.flush()
    return _await_ready(process)


def run_in_lockstep(programs: Sequence[Path], flags: Sequence[str]) -> list[Run]:
    """Runs the programs in turns, one repetition each, and returns their results.

    A change in the machine's speed then affects all of them alike.
    """
    with scratch_folder() as folder, contextlib.ExitStack() as stack:
        files = [folder / f"{index}.json" for index in range(len(programs))]
        waiting = []
        for program, file in random.sample(list(zip(programs, files, strict=True)), len(programs)):
            log = stack.enter_context(file.with_suffix(".log").open("w"))
            command: list[str | Path] = [program, *flags, "--lockstep", "--out", file]
            process = stack.enter_context(
                child(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
            )
            if _await_ready(process):
                waiting.append(process)
        while waiting:
            for process in random.sample(waiting, len(waiting)):
                if not _take_turn(process):
                    waiting.remove(process)
        stack.close()
        for file in files:
            if not file.exists():
                raise RunError(
                    f"skewjoin-bench gave no result: {file.with_suffix('.log').read_text()}"
                )
        return [results.load(file) for file in files]
