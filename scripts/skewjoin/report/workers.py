"""What each worker did."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skewjoin.report.style import INK, colour, grid
from skewjoin.report.sweeps import Sweep

# Enough workers to show skew, and few enough to tell apart.
READABLE_DOP = 16


def shown_dop(sweep: Sweep) -> int:
    return min(sweep.dops, key=lambda dop: abs(np.log(dop / READABLE_DOP)))


def exchanges(sweep: Sweep) -> list[str]:
    return [strategy for strategy in sweep.strategies if strategy != "shared"]


def loads(sweep: Sweep) -> Figure | None:
    dop, strategies, points = shown_dop(sweep), exchanges(sweep), sweep.corners
    if not strategies:
        return None
    title = f"Counted load of each worker at DOP {dop}, where 1 is an even share: {sweep.title}"
    figure, panels = grid(
        len(points), len(strategies), (2.6, 1.5), title, sharex=True, sharey="row"
    )
    for row, point in enumerate(points):
        panels[row][0].set_ylabel(str(point).replace(", ", "\n"))
        for axes, strategy in zip(panels[row], strategies, strict=True):
            cell = sweep.cells.get((point, dop, strategy))
            if cell is None:
                continue
            even = (cell["left_rows"] + cell["right_rows"] + cell["output_rows"]) / dop
            shares = np.array(cell["workers"]["load"]) / even
            axes.stairs(shares, np.arange(len(shares) + 1) - 0.5, fill=True, color=colour(strategy))
            axes.axhline(1, color=INK, linewidth=0.6)
            axes.set_title(f"{strategy}: overload {cell['overload']:.2f}", size=9)
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.yaxis.set_major_locator(MaxNLocator(3))
    for axes in panels[-1]:
        axes.set_xlabel("worker")
    return figure
