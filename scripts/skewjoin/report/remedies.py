"""Time against each kind of skew, with a line for each strategy."""

from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skewjoin.report.style import colour, grid, legend, number_text, strategy_handles
from skewjoin.report.sweeps import Point, Sweep

# Each kind of skew, by its label, and how much of it a workload has.
KINDS: dict[str, Callable[[Point], float]] = {
    "rows with one key, %": lambda point: point.skew.hot_fraction * 100,
    "Zipf exponent": lambda point: point.skew.skew,
    "rows with a NULL key, %": lambda point: point.nulls * 100,
}
# Lines often coincide, so later ones are thinner.
WIDEST_LINE, THINNEST_LINE = 7.0, 1.5


def _with_only(sweep: Sweep, label: str) -> list[Point]:
    """The workloads that have no other kind of skew, from the least to the most of this one."""
    others = [amount for name, amount in KINDS.items() if name != label]
    points = [p for p in sweep.points if not p.skew.right_skew and not any(a(p) for a in others)]
    return sorted(points, key=KINDS[label])


def _draw(axes: Axes, sweep: Sweep, label: str, points: list[Point]) -> None:
    dop, strategies = sweep.dops[-1], sweep.exchanges
    for index, strategy in enumerate(strategies):
        times = {KINDS[label](p): t * 1e3 for p in points if (t := sweep.seconds(p, dop, strategy))}
        width = WIDEST_LINE - (WIDEST_LINE - THINNEST_LINE) * index / max(len(strategies) - 1, 1)
        axes.plot([*times], [*times.values()], "o-", color=colour(strategy), lw=width, ms=width + 2)
    if ends := sweep.exchange_times(points[-1], dop):
        for seconds in {min(ends.values()), max(ends.values())}:
            place = KINDS[label](points[-1]), seconds * 1e3
            axes.annotate(number_text(place[1]), place, (7, -3), textcoords="offset points")
    axes.set_xticks(list(map(KINDS[label], points)))
    axes.set_xlabel(label)
    axes.margins(x=0.13)


def remedies(sweep: Sweep) -> Figure | None:
    """Only for workers with links, where skew costs the most."""
    panels = {label: points for label in KINDS if len(points := _with_only(sweep, label)) > 1}
    if not panels or not sweep.has_links:
        return None
    dop = sweep.dops[-1]
    hosts = "ranks" if sweep.settings["transport"] == "mpi" else "hosts"
    title = f"Time on {dop} {hosts}, lower is better\n{sweep.title}"
    figure, [row] = grid(1, len(panels), (3.6, 3.1), title, sharey=True)
    for axes, (label, points) in zip(row, panels.items(), strict=True):
        _draw(axes, sweep, label, points)
    row[0].set_ylabel(f"{sweep.kind_of_time(dop)} ms")
    row[0].set_ylim(bottom=0)
    legend(figure, strategy_handles(sweep.exchanges))
    return figure
