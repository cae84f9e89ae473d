"""Figures of the workers: their loads, how many are busy, and their time in each phase."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from skewjoin.report.style import INK, SPARE_COLOUR, colour, grid, legend, strategy_handles
from skewjoin.report.sweeps import Sweep
from skewjoin.results import Cell

# Enough workers to show skew, and few enough to tell apart.
READABLE_DOP = 16


def shown_dop(sweep: Sweep) -> int:
    return min(sweep.dops, key=lambda dop: abs(np.log(dop / READABLE_DOP)))


def _draw_loads(axes: Axes, strategy: str, worker_loads: Sequence[float], even: float) -> None:
    shares = np.array(worker_loads) / (even or 1)
    # The outline keeps one worker among thousands visible.
    axes.stairs(shares, np.arange(len(shares) + 1) - 0.5, fill=True, color=colour(strategy))
    axes.stairs(shares, np.arange(len(shares) + 1) - 0.5, color=colour(strategy), linewidth=0.8)
    axes.axhline(1, color=INK, linewidth=0.6)
    axes.set_title(f"{strategy}: {shares.max():.2f}", size=9)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(3))


def forecast_loads(by_strategy: Mapping[str, Sequence[float]], even: float) -> Figure:
    columns = 4
    title = "Counted load of each worker, where 1 is an even share; each panel has its own scale"
    figure, panels = grid(-(-len(by_strategy) // columns), columns, (2.3, 1.8), title)
    for axes, (strategy, worker_loads) in zip(panels.flat, by_strategy.items(), strict=False):
        _draw_loads(axes, strategy, worker_loads, even)
        axes.set_xlabel("worker")
    for axes in panels.flat[len(by_strategy) :]:
        axes.set_visible(False)
    return figure


def loads(sweep: Sweep) -> Figure | None:
    dop, strategies, points = shown_dop(sweep), sweep.exchanges, sweep.corners
    if not strategies:
        return None
    title = f"Counted load of each worker at DOP {dop}, where 1 is an even share: {sweep.title}"
    figure, panels = grid(
        len(points),
        len(strategies),
        (min(2.6, 12 / len(strategies)), 1.5),
        title,
        sharex=True,
        sharey="row",
    )
    for row, point in enumerate(points):
        panels[row][0].set_ylabel(str(point).replace(", ", "\n"))
        for axes, strategy in zip(panels[row], strategies, strict=True):
            cell = sweep.cells.get((point, dop, strategy))
            if cell is None:
                continue
            even = (cell["left_rows"] + cell["right_rows"] + cell["output_rows"]) / dop
            _draw_loads(axes, strategy, cell["workers"]["load"], even)
    for axes in panels[-1]:
        axes.set_xlabel("worker")
    return figure


PHASE_SHADES = {
    "serial": "#111111",
    "partition": "#4A6B82",
    "link": "#A5462F",
    "weigh": "#B07AA1",
    "build": "#9DB4C4",
    "probe": "#DCCFA6",
    "finish": "#8C6D31",
}


def _milliseconds(cell: Cell, phase: str) -> np.ndarray:
    workers = cell["workers"]
    return np.asarray(
        np.divide(workers["microseconds"].get(phase, [0] * len(workers["load"])), 1e3)
    )


def _activity(cell: Cell) -> tuple[list[float], list[int]]:
    """The times at which the number of busy workers changes, and that number between them.

    As in the time model, each worker has a core, and a task starts when all have ended the last.
    """
    edges, busy = [0.0, cell["workers"]["serial_microseconds"] / 1e3], [1]
    for task in cell.model_tasks:
        durations = np.sort(sum(_milliseconds(cell, phase) for phase in task))
        if durations[-1] > 0:
            edges += list(edges[-1] + durations)
            busy += range(len(durations), 0, -1)
    return edges, busy


def _critical_path(cell: Cell) -> dict[str, float]:
    """Each phase's time on the worker that is slowest at the task that has the phase."""
    path = {"serial": cell["workers"]["serial_microseconds"] / 1e3}
    for task in cell.model_tasks:
        slowest = np.argmax(sum(_milliseconds(cell, phase) for phase in task))
        path |= {phase: float(_milliseconds(cell, phase)[slowest]) for phase in task}
    if cell["link_time"] is not None:
        path["link"] = max(cell["link_time"] - path["partition"], 0)
    return path


def _corner_cells(sweep: Sweep) -> dict[str, dict[str, Cell]]:
    dop = shown_dop(sweep)
    return {
        str(point): {s: cell for s in sweep.exchanges if (cell := sweep.cells.get((point, dop, s)))}
        for point in sweep.corners
    }


def activity(sweep: Sweep) -> Figure | None:
    if not sweep.exchanges or sweep.has_links or (dop := shown_dop(sweep)) < 2:
        return None
    title = f"Active workers at DOP {dop}, modelled from measured task times: {sweep.title}"
    figure, [panels] = grid(1, len(sweep.corners), (2.6, 2.6), title, sharey=True)
    for axes, (point, cells) in zip(panels, _corner_cells(sweep).items(), strict=True):
        for strategy, cell in cells.items():
            edges, busy = _activity(cell)
            axes.stairs(busy, edges, color=colour(strategy), linewidth=1.4)
        axes.set(title=point, xlabel="ms")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panels[0].set_ylabel("active workers")
    legend(figure, strategy_handles(sweep.exchanges))
    return figure


def phases(sweep: Sweep) -> Figure | None:
    if not sweep.exchanges:
        return None
    title = (
        f"Measured time of the slowest worker in each phase at DOP {shown_dop(sweep)}: "
        f"{sweep.title}"
    )
    if sweep.has_links:
        title += ". The wait for the busiest link is modelled"
    size = (2.6, 0.3 * len(sweep.exchanges) + 1.2)
    figure, [panels] = grid(1, len(sweep.corners), size, title, sharey=True)
    shades: dict[str, str] = {}
    for axes, (point, cells) in zip(panels, _corner_cells(sweep).items(), strict=True):
        for strategy, cell in cells.items():
            path = _critical_path(cell)
            times = np.array(list(path.values()))
            shades |= {phase: PHASE_SHADES.get(phase, SPARE_COLOUR) for phase in path}
            axes.barh(
                sweep.exchanges.index(strategy),
                times,
                0.7,
                left=np.cumsum(times) - times,
                color=[shades[phase] for phase in path],
            )
        axes.set(title=point, xlabel="ms", ylim=(len(sweep.exchanges) - 0.4, -0.6))
        axes.set_yticks(range(len(sweep.exchanges)), sweep.exchanges)
        axes.xaxis.set_major_locator(MaxNLocator(4))
    if shades:
        legend(figure, [Patch(color=shade, label=phase) for phase, shade in shades.items()])
    return figure
