"""The figure of each strategy's speed-up as the DOP grows."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from skewjoin.report.style import INK, colour, grid, legend, plain_log_ticks, strategy_handles
from skewjoin.report.sweeps import Point, Sweep

MEASURED: dict[str, Any] = {"marker": "o", "markersize": 4, "linestyle": "-"}
MODELLED: dict[str, Any] = {
    "marker": "o",
    "markersize": 4,
    "linestyle": "--",
    "markerfacecolor": "white",
}
MOST_TICKS = 9


def _baseline(sweep: Sweep, point: Point) -> float | None:
    """The first strategy's time at the lowest DOP. All share it, so their lines are comparable."""
    return sweep.seconds(point, sweep.dops[0], sweep.strategies[0])


def _draw_strategy(axes: Axes, sweep: Sweep, point: Point, strategy: str, base: float) -> None:
    times = {dop: t for dop in sweep.dops if (t := sweep.seconds(point, dop, strategy))}
    measured_dops = [dop for dop in times if not sweep.is_modelled(dop)]
    modelled_dops = measured_dops[-1:] + [dop for dop in times if sweep.is_modelled(dop)]
    for dops, style in ((modelled_dops, MODELLED), (measured_dops, MEASURED)):
        axes.add_line(
            Line2D(
                dops,
                [base / times[dop] for dop in dops],
                color=colour(strategy),
                linewidth=1.3,
                **style,
            )
        )
    spreads = [sweep.cells[point, dop, strategy].samples for dop in measured_dops]
    axes.vlines(
        measured_dops,
        [base / max(s) for s in spreads],
        [base / min(s) for s in spreads],
        colour(strategy),
    )


def speed_up(sweep: Sweep) -> Figure | None:
    points = [point for point in sweep.corners if _baseline(sweep, point)]
    if len(sweep.dops) < 2 or not points:
        return None
    dops = sweep.dops
    title = f"Speed-up over {sweep.strategies[0]} at DOP {dops[0]}: {sweep.title}"
    figure, [panels] = grid(1, len(points), (2.6, 3.2), title, sharey=True)
    for axes, point in zip(panels, points, strict=True):
        axes.set(xscale="log", yscale="log", title=str(point), xlabel="DOP")
        axes.plot(dops, [dop / dops[0] for dop in dops], color="#BBBBBB", linewidth=1)
        for strategy in sweep.strategies:
            _draw_strategy(axes, sweep, point, strategy, _baseline(sweep, point) or 0)
        ticks = dops[:: -(-len(dops) // MOST_TICKS)]
        axes.set_xticks(ticks, map(str, ticks))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_minor_locator(NullLocator())
        plain_log_ticks(axes.yaxis, "x")
        axes.autoscale_view()
    drawn = [
        s for s in sweep.strategies if any(sweep.seconds(p, d, s) for p in points for d in dops)
    ]
    handles = strategy_handles(drawn)
    handles += [
        Line2D([], [], color=INK, label="measured, with range", **MEASURED),
        Line2D([], [], color=INK, label="modelled", **MODELLED),
        Line2D([], [], color="#BBBBBB", label="ideal"),
    ]
    legend(figure, handles)
    return figure
