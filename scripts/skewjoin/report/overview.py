"""Figures across sweeps: the axes that maps do not show, and several machines."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skewjoin.report.style import colour, grid, legend, number_text, strategy_handles
from skewjoin.report.sweeps import in_order, rows_text, setting_axes
from skewjoin.results import Cell, Run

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
        axes.bar_label(bars, list(map(number_text, means)), padding=2, size=7)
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
    legend(figure, strategy_handles(strategies))
    return figure


def _comparable(labelled: Sequence[tuple[str, Cell]], run: Run, ignored: Sequence[str]) -> Groups:
    """Groups the cells' times by label, so that each label's mean is over like cells.

    A setting is a value for each of the run's axes but the ignored ones. Only the settings that
    occur under the most labels are kept, and none that occurs under just one.
    """
    axes = [axis for axis in run.axes if axis not in ignored]
    settings: dict[tuple[Any, ...], dict[str, Cell]] = {}
    for label, cell in labelled:
        settings.setdefault(tuple(cell[axis] for axis in axes), {})[label] = cell
    most = max(map(len, settings.values()), default=0)
    groups: Groups = {}
    for cells in settings.values():
        if most < 2 or len(cells) < most:
            continue
        for label, cell in cells.items():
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
    for axis in setting_axes(run):
        spell: Any = rows_text if axis.endswith("rows") else str
        labelled = [
            (spell(cell[axis]), cell)
            for cell in cells
            if not cell["cell"] and cell[axis] is not None
        ]
        if groups := _comparable(labelled, run, [axis, "dop"] if axis == "threads" else [axis]):
            name = axis.replace("_", " ")
            yield f"by-{axis}", _bars(groups, f"Time by {name}: geometric mean over the other axes")


def machines(runs: dict[str, Run]) -> Figure | None:
    """The runs must have the same axes, as `with_common_axes` leaves them."""
    labelled = [(label, cell) for label, run in runs.items() for cell in run.of_kind("join")]
    first = next(iter(runs.values()))
    groups = _comparable(labelled, first, ["threads"])
    if not groups:
        groups = _comparable(labelled, first, ["threads", "dop"])
    return _bars(groups, "Time by run: geometric mean over the cells in common") if groups else None
