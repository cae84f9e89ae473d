"""The report's tables, and its data as CSV."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from skewjoin.peers.standings import HEADER, standings
from skewjoin.report.grid import Grid
from skewjoin.report.style import number_text
from skewjoin.results import Cell, Run

# The last columns of data.csv, after the axes.
FIELDS = (
    "cell", "scenario", "kernel", "bits", "limit", "working_set", "rate", "engine", "way",
    "output_rows", "overload", "replicated_rows", "exchanged_bytes", "comparisons", "peak_bytes",
    "share_of_limit", "link_bytes", "link_time",
)  # fmt: skip


def _scenario(run: Run, name: str, cells: list[Cell]) -> Grid:
    def timed(cell: Cell) -> tuple[float, str]:
        modelled = cell.modelled_seconds
        if modelled and run.is_modelled(cell, cell["dop"]):
            return modelled, "modelled"
        return cell.seconds, "measured"

    header = [
        "variant",
        "strategy",
        "DOP",
        "article",
        "ms",
        "speed-up",
        "exchanges",
        "overload",
        "comparisons",
    ]
    rows = [
        [
            cell["cell"],
            cell["strategy"],
            str(cell["dop"]),
            cell["article"] or "",
            f"{number_text(timed(cell)[0] * 1e3)} {timed(cell)[1]}",
            f"{timed(cells[0])[0] / timed(cell)[0]:.2f}x",
            str(cell["ran"]["exchanges"]),
            ", ".join(f"{overload:.2f}" for overload in cell["ran"]["overloads"]),
            f"{cell['comparisons']:,}",
        ]
        for cell in cells
    ]
    return Grid(f"{name}. The last three columns are counted.", header, rows)


def scenarios(run: Run) -> Iterator[Grid]:
    cells = run.of_kind("join")
    for name in dict.fromkeys(cell["scenario"] for cell in cells if cell["scenario"]):
        own = [cell for cell in cells if cell["scenario"] == name]
        # An axis that varies within a variant makes several experiments, each with its own table.
        swept = [
            axis
            for axis in run.axes
            if axis not in ("strategy", "dop")
            and len({(c["cell"], c[axis]) for c in own}) > len({c["cell"] for c in own})
        ]
        tables: dict[str, list[Cell]] = {}
        for cell in own:
            title = ", ".join([name, *(f"{axis} {cell[axis]}" for axis in swept)])
            tables.setdefault(title, []).append(cell)
        yield from (_scenario(run, title, each) for title, each in tables.items())


def peers(run: Run) -> Iterator[Grid]:
    if table := standings(run):
        versions = ", ".join(f"{name} {v}" for name, v in run.context.get("peers", {}).items())
        yield Grid(
            f"Times are measured, in ms; peak memory is counted. {versions}",
            HEADER,
            [standing.row() for standing in table],
        )


def _machine(run: Run) -> dict[str, str]:
    context, topology = run.context, run.context["topology"]
    pinning = " ".join(f"{place['cpu']}@{place['node']}" for place in context.get("binding", []))
    return {
        "CPU, L2 + L3": run.machine,
        "cores, NUMA nodes": f"{topology.get('cores')}, {topology.get('numa_nodes')}",
        "pinning order (CPU@node)": pinning,
        "pages": ", ".join(map(str, context.get("page_policy", {}).values())),
        "build": f"{context.get('compiler')}, {context.get('build_type')}",
        "version, commit": f"{context.get('skewjoin_version')}, {context.get('commit')}",
        "date": str(context.get("date")),
    }


def machines(runs: dict[str, Run]) -> Grid:
    columns = [_machine(run) for run in runs.values()]
    return Grid(
        "", ["", *runs], [[key, *(column[key] for column in columns)] for key in columns[0]]
    )


def _not_a_formula(value: Any) -> Any:
    """Quotes text that starts like a formula, which a spreadsheet would otherwise run."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def as_csv(runs: dict[str, Run]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    times = ("measured_ms", "least_ms", "most_ms", "modelled_ms")
    fields = [*dict.fromkeys(axis for run in runs.values() for axis in run.axes), *FIELDS]
    writer.writerow(["run", "name", "verified", "samples", *times, *fields])
    for label, run in runs.items():
        for cell in run.cells:
            seconds = (cell.seconds, min(cell.samples), max(cell.samples), cell.modelled_seconds)
            row = [label, cell.name, cell.verified, len(cell.samples)]
            row += [value and round(value * 1e3, 6) for value in seconds]
            writer.writerow(map(_not_a_formula, [*row, *(cell[field] for field in fields)]))
    return text.getvalue()
