"""Running skewjoin-bench."""

import json
import os
import shutil
import sysconfig
from collections.abc import Sequence
from typing import Any

from skewjoin import results
from skewjoin.errors import Exit, RunError, UsageError
from skewjoin.processes import run_child, scratch_folder


def find_bench() -> str:
    """The path of the skewjoin-bench installed with this package, or else of one on the PATH."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    found = shutil.which("skewjoin-bench", path=folders)
    if not found:
        raise UsageError(
            "skewjoin-bench is not installed; install Google Benchmark, jemalloc, Jansson and "
            "zlib, then install skewjoin again"
        )
    return found


def run_bench(flags: Sequence[str], program: str | None = None) -> bytes:
    """Runs skewjoin-bench, and returns its standard output."""
    done = run_child([program or find_bench(), *flags])
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip()
        kind = UsageError if done.returncode == Exit.USAGE else RunError
        raise kind(message or f"skewjoin-bench ended with status {done.returncode}")
    return done.stdout


def list_cells(flags: Sequence[str]) -> list[dict[str, Any]]:
    """The cells that the flags ask for, as `--list` prints them. docs/results.md has the fields."""
    return [json.loads(line) for line in run_bench([*flags, "--list"]).splitlines()]


def bench_document(flags: Sequence[str], program: str | None = None) -> dict[str, Any]:
    """Runs skewjoin-bench for its result file. A cell may fail, but an interruption is an error."""
    with scratch_folder() as folder:
        path = folder / "run.json"
        try:
            run_bench([*flags, "--out", str(path)], program)
        except RunError:
            if not path.exists():
                raise
        document: dict[str, Any] = json.loads(path.read_bytes())
    if document["context"].get("interrupted"):
        raise RunError("skewjoin-bench was interrupted")
    return document


def verified_run(flags: Sequence[str]) -> results.Run:
    """Runs skewjoin-bench, and raises RunError if any cell fails."""
    run = results.parse(bench_document(flags), "skewjoin-bench")
    if failed := [cell for cell in run.cells if not cell.verified]:
        raise RunError(f"{failed[0].name}: {failed[0]['error_message']}")
    return run
