"""Reading and writing result files. docs/results.md has the format."""

import gzip
import json
import statistics
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from skewjoin import early_results
from skewjoin.errors import UsageError

FORMAT = 1
GZIP_MAGIC = b"\x1f\x8b"
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}

Types = type | tuple[type, ...]
NUMBER = (int, float)
AXIS_TYPES: dict[str, Types] = {"string": str, "integer": int, "number": NUMBER}
# For each kind of cell: the field that marks it, and the fields that it must have. A join must also
# have every axis that its file lists.
KINDS: dict[str, tuple[str, dict[str, Types]]] = {
    "peer": ("engine", {"engine": str, "way": str, "cell": str, "first_call": NUMBER}),
    "limit": ("limit", {"limit": str, "working_set": int, "rate": NUMBER}),
    "kernel": ("kernel", {"kernel": str, "bits": int, "isa": str, "rows": int, "verified": bool}),
    "join": (
        "strategy",
        {
            "output_rows": int,
            "overload": NUMBER,
            "modelled_time": (*NUMBER, type(None)),
            "verified": bool,
            "workers": dict,
            "ran": dict,
        },
    ),
}

# The time model's tasks. Each is the phases that a worker runs without waiting for other workers.
ModelTasks = list[list[str]]


@dataclass(frozen=True)
class Axis:
    types: Types
    default: Any  # None if the axis has no single default


@dataclass(frozen=True)
class Cell:
    """The repetitions of one benchmark. `cell[field]` is a field of the first, or None."""

    name: str
    kind: str
    fields: dict[str, Any]
    samples: list[float]
    yardstick: float | None
    model_tasks: ModelTasks  # its own file's, since a report may merge files of different ages

    def __getitem__(self, field: str) -> Any:
        return self.fields.get(field)

    @cached_property
    def seconds(self) -> float:
        return statistics.median(self.samples)

    @property
    def modelled_seconds(self) -> float | None:
        modelled = self["modelled_time"]
        return None if modelled is None else float(modelled * SECONDS[self["time_unit"]])

    @property
    def crosses_ranks(self) -> bool:
        return self["transport"] in ("mpi", "emulated")

    @property
    def verified(self) -> bool:
        return self["verified"] is not False


@dataclass(frozen=True)
class Run:
    source: str
    context: dict[str, Any]
    cells: list[Cell]
    axes: dict[str, Axis]

    def of_kind(self, kind: str) -> list[Cell]:
        """Failed cells are left out: their times mean nothing."""
        return [cell for cell in self.cells if cell.kind == kind and cell.verified]

    @property
    def machine(self) -> str:
        """The CPU, the number of CPUs and the caches: times are comparable only if these agree."""
        topology = self.context["topology"]
        caches = " + ".join(
            f"{topology.get(level, 0) // 1024} KiB" for level in ("l2_bytes", "l3_bytes")
        )
        return f"{str(self.context['cpu']).strip()}, {topology['cpus']} CPUs, {caches}"

    def is_modelled(self, cell: Cell, dop: int) -> bool:
        """Whether only the model can speak for so many such workers, for lack of cores or links."""
        cores = min(cell["threads"], self.context["topology"]["cpus"])
        return not cell.crosses_ranks and bool(cell["link"] or dop > cores)


def _check_workers(workers: dict[str, Any]) -> None:
    lists = [workers["load"], *dict(workers["microseconds"]).values()]
    numbers = [workers["serial_microseconds"], *(number for each in lists for number in each)]
    if len(set(map(len, lists))) > 1 or not all(isinstance(number, int) for number in numbers):
        raise ValueError("its workers' figures do not line up")


def _check_dropped(calls: list[dict[str, Any]]) -> None:
    fields: dict[str, Types] = {"engine": str, "way": str, "time_limit": NUMBER}
    if not all(isinstance(call[field], types) for call in calls for field, types in fields.items()):
        raise ValueError("it has a bad list of dropped peers")


def _axes(listed: list[dict[str, Any]]) -> dict[str, Axis]:
    return {axis["name"]: Axis(AXIS_TYPES[axis["type"]], axis["default"]) for axis in listed}


def _axes_of(context: dict[str, Any]) -> dict[str, Axis]:
    """A file may add axes to the early ones, but not drop any: the report reads some by name."""
    axes = _axes(context.get("axes", early_results.AXES))
    for name, early in _axes(early_results.AXES).items():
        if axes[name].types != early.types:
            raise ValueError(f"its axis {name} has the wrong type")
    for name, axis in axes.items():
        good_default = axis.default is None or isinstance(axis.default, axis.types)
        # An axis's name becomes part of a figure's file name.
        if not (isinstance(name, str) and name.isidentifier() and good_default):
            raise ValueError(f"its axis {name!r} has a bad name or default")
    return axes


def _model_tasks_of(context: dict[str, Any]) -> ModelTasks:
    tasks: ModelTasks = context.get("model_tasks", early_results.MODEL_TASKS)
    for task in tasks:
        if not (isinstance(task, list) and task and all(isinstance(p, str) for p in task)):
            raise ValueError("it has a bad list of model tasks")
    return tasks


def _cell(entries: list[dict[str, Any]], axes: dict[str, Axis], model_tasks: ModelTasks) -> Cell:
    first = entries[0]
    kind = next((kind for kind, (marker, _) in KINDS.items() if marker in first), None)
    if kind is None:
        raise ValueError(f"{first['run_name']} is of no known kind")
    _, required = KINDS[kind]
    if kind == "join":
        first = {name: axes[name].default for name in early_results.SOMETIMES_ABSENT} | first
        required = required | {name: axis.types for name, axis in axes.items()}
    for field, types in required.items():
        if not isinstance(first[field], types):
            raise ValueError(f"{first['run_name']} has a bad {field}")
    if kind == "join":
        _check_workers(first["workers"])
    if kind == "peer":
        _check_dropped(first.get("dropped", []))
    samples = [float(entry["real_time"]) * SECONDS[entry["time_unit"]] for entry in entries]
    if not all(0 < sample < float("inf") for sample in samples):
        raise ValueError(f"{first['run_name']} has a time that is not positive")
    if any(entry.get("verified") is False for entry in entries):
        first = first | {"verified": False}
    yardsticks = [float(each["yardstick_time"]) for each in entries if each.get("yardstick_time")]
    yardstick = statistics.median(yardsticks) if yardsticks else None
    return Cell(first["run_name"], kind, first, samples, yardstick, model_tasks)


def check_format(holder: Any, marker: str, newest: int, source: str) -> None:
    version = holder.get(marker) if isinstance(holder, dict) else None
    if not isinstance(version, int) or version < 1:
        raise UsageError(f"{source} is not the right kind of file: it has no {marker}")
    if version > newest:
        raise UsageError(
            f"{source} has format {version}, and this skewjoin reads up to {newest}; upgrade it"
        )


def parse(document: Any, source: str) -> Run:
    context: Any = document.get("context") if isinstance(document, dict) else None
    check_format(context, "skewjoin_format", FORMAT, source)
    try:
        families: dict[str, list[dict[str, Any]]] = {}
        for entry in document["benchmarks"]:
            if entry["run_type"] == "iteration":
                families.setdefault(entry["run_name"], []).append(entry)
        if not families or context["topology"]["cpus"] < 1 or not context["cpu"]:
            raise ValueError("it has no benchmarks, or no machine")
        axes, model_tasks = _axes_of(context), _model_tasks_of(context)
        cells = [_cell(entries, axes, model_tasks) for entries in families.values()]
        return Run(source, context, cells, axes)
    except KeyError as error:
        raise UsageError(f"{source} is damaged: {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise UsageError(f"{source} is damaged: {error}") from error


def read_json(path: Path) -> Any:
    try:
        content = path.read_bytes()
        # Gzip is told by content, not by name: version 0.1.0 wrote plain JSON under .gz too.
        return json.loads(gzip.decompress(content) if content[:2] == GZIP_MAGIC else content)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, RecursionError, EOFError, zlib.error) as error:
        raise UsageError(f"{path} is truncated, or is not JSON: {error}") from error


def load(path: Path) -> Run:
    return parse(read_json(path), str(path))


def with_common_axes(runs: Sequence[Run]) -> list[Run]:
    """Gives each run every axis that any of them has.

    A join from before an axis existed ran as that axis's default does, so it gets the default.
    """
    axes: dict[str, Axis] = {}
    for run in sorted(runs, key=lambda run: -len(run.axes)):  # The newest run sets the order.
        axes |= run.axes

    def completed(run: Run) -> Run:
        defaults = {name: axis.default for name, axis in axes.items() if name not in run.axes}
        cells = [
            replace(cell, fields=cell.fields | defaults) if cell.kind == "join" else cell
            for cell in run.cells
        ]
        return replace(run, cells=cells, axes=axes)

    return list(map(completed, runs))


def dumps(context: dict[str, Any], entries: Iterable[dict[str, Any]]) -> str:
    """A result file's text, with one entry to a line, as skewjoin-bench writes them."""
    lines = ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in entries)
    return f'{{"context":{json.dumps(context)},\n"benchmarks":[\n{lines}\n]}}\n'
