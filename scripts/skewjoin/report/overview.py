"""Figures across sweeps: the axes that maps do not show, and several machines."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skewjoin.report.style import colour, figure_text, grid, legend, strategy_keys
from skewjoin.report.sweeps import SETTINGS, in_order, rows_text
from skewjoin.results import AXES, Cell, Run

MOST_BARS = 48

# For each group's label, each strategy's times.
Groups = dict[str, dict[str, list[float]]]


def _draw_groups(axes: Axes, groups: Groups, strategies: list[str]) -> None:
    height = 0.8 / len(strategies)
    for offset, strategy in enumerate(strategies):
        rows = [row for row, times in enumerate(groups.values()) if strategy in times]
        means = [
            statistics.geometric_mean(t[strategy]) * 1e3 for t in groups.values() if strategy in t
        ]
        bars = axes.barh(
            np.array(rows) + (offset + 0.5) * height - 0.4, means, height, color=colour(strategy)
        )
        axes.bar_label(bars, list(map(figure_text, means)), padding=2, size=7)
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.margins(x=0.12)
    axes.set_xlabel("measured ms")


def _bars(groups: Groups, title: str) -> Figure:
    strategies = in_order(strategy for times in groups.values() for strategy in times)
    step = -(-len(groups) * len(strategies) // MOST_BARS)
    groups = dict(list(groups.items())[::step])
    figure, [[axes]] = grid(1, 1, (7, 0.8 + len(groups) * (0.16 * len(strategies) + 0.12)), title)
    _draw_groups(axes, groups, strategies)
    legend(figure, strategy_keys(strategies))
    return figure


def _comparable(labelled: Sequence[tuple[str, Cell]], ignored: Sequence[str]) -> Groups:
    """Keeps the settings that most labels share, so that their means are of like cells."""
    settings: dict[tuple[Any, ...], dict[str, Cell]] = {}
    for label, cell in labelled:
        settings.setdefault(tuple(cell[a] for a in AXES if a not in ignored), {})[label] = cell
    most = max(map(len, settings.values()), default=0)
    groups: Groups = {}
    for cells in settings.values():
        for label, cell in cells.items() if len(cells) == most > 1 else ():
            groups.setdefault(label, {}).setdefault(cell["strategy"], []).append(cell.seconds)
    return groups


def by_axis(run: Run) -> Iterator[tuple[str, Figure]]:
    cells = [cell for cell in run.of_kind("join") if not cell["scenario"]]
    named: Groups = {}
    for cell in cells:
        if cell["cell"]:
            named.setdefault(cell["cell"], {}).setdefault(cell["strategy"], []).append(cell.seconds)
    if named:
        yield "cells", _bars(named, "Time by named cell")
    for axis in SETTINGS:
        spell: Any = rows_text if axis.endswith("rows") else str
        labelled = [
            (spell(cell[axis]), cell)
            for cell in cells
            if not cell["cell"] and cell[axis] is not None
        ]
        if groups := _comparable(labelled, [axis, "dop"] if axis == "threads" else [axis]):
            name = axis.replace("_", " ")
            yield f"by-{axis}", _bars(groups, f"Time by {name}: geometric mean over the other axes")


def machines(runs: dict[str, Run]) -> Figure | None:
    labelled = [(label, cell) for label, run in runs.items() for cell in run.of_kind("join")]
    groups = _comparable(labelled, ["threads"]) or _comparable(labelled, ["threads", "dop"])
    return _bars(groups, "Time by run: geometric mean over the cells in common") if groups else None
