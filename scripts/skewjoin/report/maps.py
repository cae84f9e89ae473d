"""Heat maps and maps of the fastest strategy, over key skew and NULL fraction."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, to_rgba
from matplotlib.figure import Figure

from skewjoin.report.style import INK, colour, grid, legend, number_text, strategy_handles
from skewjoin.report.sweeps import Point, Sweep

# A map with more squares than this has no room for numbers in them.
MOST_LABELLED = 64
# A map with more rows or columns than this has no room for the winners' names.
MOST_NAMED = 8
MOST_TICKS = 12
MOST_PANELS = 12

Measure = Callable[[Point, str], float | None]


def _ticks(labels: list[str]) -> tuple[range, list[str]]:
    step = -(-len(labels) // MOST_TICKS)
    return range(0, len(labels), step), labels[::step]


def label_map(axes: Axes, sweep: Sweep, *, left: bool, bottom: bool) -> None:
    axes.set_xticks(*_ticks([f"{nulls * 100:g}" for nulls in sweep.nulls] if bottom else [""]))
    axes.set_yticks(*_ticks([str(skew) for skew in sweep.skews] if left else [""]))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if bottom:
        axes.set_xlabel("NULL keys, %")


def panel_size(sweep: Sweep, square: float, height: float = 0.3) -> tuple[float, float]:
    return (
        max(square * min(len(sweep.nulls), MOST_TICKS), 1.5) + 0.35,
        max(height * min(len(sweep.skews), MOST_TICKS), 0.9) + 0.55,
    )


def _measures(sweep: Sweep) -> dict[str, Measure]:
    measured_dops = [dop for dop in sweep.dops if not sweep.is_modelled(dop)]
    timed, highest = measured_dops[-1] if measured_dops else sweep.dops[0], sweep.dops[-1]

    def measured(point: Point, strategy: str) -> float | None:
        cell = sweep.cells.get((point, timed, strategy))
        return cell.seconds * 1e3 if cell else None

    def overload(point: Point, strategy: str) -> float | None:
        cell = sweep.cells.get((point, highest, strategy))
        return cell["overload"] if cell and strategy != "shared" else None

    def modelled(point: Point, strategy: str) -> float | None:
        seconds = sweep.seconds(point, highest, strategy)
        return seconds and seconds * 1e3

    measures: dict[str, Measure] = {f"measured ms\nDOP {timed}": measured}
    if sweep.strategies != ["shared"]:
        measures[f"counted overload\nDOP {highest}"] = overload
        if sweep.is_modelled(highest):
            measures[f"modelled ms\nDOP {highest}"] = modelled
    return measures


def _draw_heat(axes: Axes, values: np.ndarray, scale: LogNorm) -> None:
    axes.imshow(values, cmap="YlOrBr", norm=scale, aspect="auto", interpolation="none")
    if np.isnan(values).all():
        axes.text(
            0.5, 0.5, "does not apply", transform=axes.transAxes, ha="center", color="#777777"
        )
    if values.size > MOST_LABELLED or max(values.shape) > MOST_TICKS:
        return
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            ink = "white" if scale(value) > 0.6 else INK
            axes.text(
                column,
                row,
                number_text(value),
                ha="center",
                va="center",
                color=ink,
                size=8,
                in_layout=False,
            )


def heat_maps(sweep: Sweep) -> Figure:
    measures, strategies = _measures(sweep), sweep.strategies
    figure, panels = grid(
        len(measures),
        len(strategies),
        panel_size(sweep, 0.55),
        f"Skew x NULL fraction, lower is better: {sweep.title}",
    )
    for row, (label, measure) in enumerate(measures.items()):
        values = np.array(
            [
                [
                    [measure(Point(skew, nulls), strategy) for nulls in sweep.nulls]
                    for skew in sweep.skews
                ]
                for strategy in strategies
            ],
            dtype=float,
        )
        known = values[values > 0]
        low = known.min() if known.size else 1.0
        # The colours span at least a factor of three, or noise would look like a difference.
        scale = LogNorm(low, max(known.max(initial=0), 3 * low), clip=True)
        for column, strategy in enumerate(strategies):
            axes = panels[row][column]
            _draw_heat(axes, values[column], scale)
            label_map(axes, sweep, left=column == 0, bottom=row == len(measures) - 1)
            if row == 0:
                axes.set_title(strategy, color=colour(strategy), weight="bold")
        panels[row][0].set_ylabel(label, weight="bold")
    return figure


def _draw_winners(axes: Axes, sweep: Sweep, dop: int) -> None:
    image = np.zeros((len(sweep.skews), len(sweep.nulls), 4))
    for point in sweep.points:
        if not (times := sweep.exchange_times(point, dop)):
            continue
        row, column = sweep.skews.index(point.skew), sweep.nulls.index(point.nulls)
        winner = min(times, key=times.__getitem__)
        image[row, column] = to_rgba(colour(winner), 0.55)
        lines = [winner]
        if "naive" in times and winner != "naive":
            lines.append(f"{times['naive'] / times[winner]:.2f}x naive")
        if shared := sweep.seconds(point, dop, "shared"):
            lines.append(f"shared {times[winner] / shared:.2f}x")
        if max(len(sweep.skews), len(sweep.nulls)) <= MOST_NAMED:
            axes.text(
                column, row, "\n".join(lines), ha="center", va="center", size=7, in_layout=False
            )
    axes.imshow(image, aspect="auto", interpolation="none")


def winners(sweep: Sweep) -> Figure | None:
    dops = [dop for dop in sweep.dops if dop > 1]
    dops = dops[:: -(-len(dops) // MOST_PANELS) or 1]
    if len(sweep.exchanges) < 2 or not dops:
        return None
    width, height = panel_size(sweep, 0.85, 0.48)
    columns = min(len(dops), max(int(10.5 / width), 1))
    rows = -(-len(dops) // columns)
    with_shared = any(sweep.seconds(point, dop, "shared") for point in sweep.points for dop in dops)
    beside = ", and the speed of shared relative to it" if with_shared else ""
    title = f"The fastest exchange{beside}: {sweep.title}"
    figure, panels = grid(rows, columns, (width, height + 0.3), title)
    for index, axes in enumerate(panels.flat):
        if index >= len(dops):
            axes.set_visible(False)
            continue
        _draw_winners(axes, sweep, dops[index])
        label_map(axes, sweep, left=index % columns == 0, bottom=True)
        axes.set_title(f"DOP {dops[index]}, {sweep.kind_of_time(dops[index])}")
    legend(figure, strategy_handles(sweep.exchanges))
    return figure
