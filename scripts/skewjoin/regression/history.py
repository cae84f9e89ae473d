"""A machine's history: one file for each run.

No file is ever rewritten, so concurrent writers cannot lose each other's runs.
"""

import hashlib
import json
import math
import os
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skewjoin import results
from skewjoin.errors import UsageError
from skewjoin.files import output_folder, write_atomically
from skewjoin.regression.compare import timed_cells
from skewjoin.results import Run

FORMAT = 1
# A sustained level is the median time of this many consecutive runs.
SUSTAINED = 3


@dataclass(frozen=True)
class Timing:
    samples: list[float]
    yardstick: float | None

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)


@dataclass(frozen=True)
class Entry:
    commit: str
    date: str
    suite: str
    accepted: bool
    cells: dict[str, Timing]


def folder_of(history: Path, run: Run) -> Path:
    words = "-".join(re.findall(r"[a-z0-9]+", str(run.context["cpu"]).lower()))[:40]
    return history / f"{words}-{hashlib.sha256(run.machine.encode()).hexdigest()[:8]}"


def entry_of(run: Run, accepted: bool) -> Entry:
    cells = {n: Timing(c.samples, c.yardstick) for n, c in timed_cells(run).items() if c.verified}
    commit, date, suite = (str(run.context.get(key) or "") for key in ("commit", "date", "preset"))
    return Entry(commit, date, suite, accepted, cells)


def append(folder: Path, entry: Entry) -> None:
    cells = {name: vars(timing) for name, timing in entry.cells.items()}
    document = {"skewjoin_history": FORMAT} | vars(entry) | {"cells": cells}
    path = output_folder(folder, "--history") / f"{time.time_ns()}-{os.getpid()}.json"
    write_atomically(path, json.dumps(document))


def _timing(cell: dict[str, Any]) -> Timing:
    samples, yardstick = list(map(float, cell["samples"])), cell["yardstick"]
    times = [*samples, yardstick] if yardstick else samples
    if not samples or not all(0 < each < math.inf for each in times):
        raise ValueError("a time is missing, or not positive")
    return Timing(samples, yardstick)


def _read(path: Path) -> Entry:
    document = results.read_json(path)
    results.check_format(document, "skewjoin_history", FORMAT, str(path))
    try:
        cells = {name: _timing(cell) for name, cell in document["cells"].items()}
        return Entry(
            document["commit"], document["date"], document["suite"], document["accepted"], cells
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{path} is damaged: {error!r}") from error


def load(folder: Path) -> list[Entry]:
    """The runs in a machine's folder, the oldest first."""
    return [_read(path) for path in sorted(folder.glob("[0-9]*.json"))]


def reference(entries: list[Entry], name: str) -> Timing | None:
    """The timing that a cell's next run is tested against.

    That is the best sustained level since the last accepted run (or the first run), or that run
    itself if it is faster. Only --accept can raise it, so neither a gradual slowdown nor one slow
    run becomes the standard.
    """
    timings: list[Timing] = []
    for entry in entries:
        if name in entry.cells:
            if entry.accepted:
                timings.clear()
            timings.append(entry.cells[name])
    windows = (timings[first : first + SUSTAINED] for first in range(len(timings) - SUSTAINED + 1))
    levels = [
        sorted(window, key=lambda timing: timing.seconds)[SUSTAINED // 2] for window in windows
    ]
    return min(timings[:1] + levels, key=lambda timing: timing.seconds, default=None)
