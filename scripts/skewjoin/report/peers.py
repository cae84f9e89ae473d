"""The figure of skewjoin's speed-up over the other engines."""

from matplotlib.figure import Figure

from skewjoin.peers.standings import Standing, mean_speed_up
from skewjoin.report.style import INK, grid, plain_log_ticks

MARKERS = {"DuckDB": "o", "Polars": "s", "Acero": "^", "DataFusion": "D", "pandas": "v"}


def peers_figure(table: list[Standing]) -> Figure:
    title = f"Measured speed-up over the fastest peer: {mean_speed_up(table):.1f}x, geometric mean"
    figure, [[axes]] = grid(1, 1, (7.5, 0.3 * len(table) + 0.9), title)
    rows = range(len(table))
    axes.barh(rows, [standing.speed_up - 1 for standing in table], 0.62, left=1, color="#C9D6E0")
    for engine, marker in MARKERS.items():
        points = [
            (standing.peers[engine].seconds / standing.ours.seconds, row)
            for row, standing in enumerate(table)
            if engine in standing.peers
        ]
        if points:
            axes.plot(*zip(*points, strict=True), marker, color=INK, mfc="white", label=engine)
    axes.axvline(1, color=INK, linewidth=1)
    axes.set_xscale("log")
    axes.set_xlim(left=min(1, 0.8 * min(standing.speed_up for standing in table)))
    plain_log_ticks(axes.xaxis, "x")
    axes.set_yticks(rows, [f"{standing.name}  {standing.speed_up:.1f}x" for standing in table])
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.set_xlabel("each engine's time / skewjoin's time")
    axes.grid(axis="x", color="#E5E5E5")
    axes.set_axisbelow(True)
    figure.legend(loc="outside lower center", ncols=len(MARKERS))
    return figure
