"""Each cell's time over a history, with the commits at which it stepped."""

import math
import statistics
import textwrap

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skewjoin.regression.history import SUSTAINED, Entry
from skewjoin.report.style import INK, grid

MOST_PANELS, COLUMNS, MOST_LABELS = 12, 3, 3


def steps(times: list[float], min_effect: float) -> dict[int, float]:
    """The runs at which the time changed and stayed changed: their indices, and the ratios.

    Both the jump from the previous run and the change in the median of the runs around it must
    reach `min_effect`. The ratio is the lesser of those two changes.
    """

    def ratio(at: int) -> float:
        before, after = times[max(at - SUSTAINED, 0) : at], times[at : at + SUSTAINED]
        level = statistics.median(after) / statistics.median(before)
        jump = times[at] / times[at - 1]
        if level > 1 and jump > 1:
            return min(level, jump)
        if level < 1 and jump < 1:
            return max(level, jump)
        return 1

    return {
        at: r
        for at in range(1, len(times))
        if abs(math.log(r := ratio(at))) >= math.log1p(min_effect)
    }


def series(entries: list[Entry]) -> dict[str, list[tuple[Entry, float]]]:
    """Each cell's time in each run. The cells that are now furthest above their best come first."""
    found: dict[str, list[tuple[Entry, float]]] = {}
    for entry in entries:
        for name, timing in entry.cells.items():
            found.setdefault(name, []).append((entry, timing.seconds))
    return dict(sorted(found.items(), key=lambda item: min(t for _, t in item[1]) / item[1][-1][1]))


def step_sentences(entries: list[Entry], min_effect: float) -> list[str]:
    return [
        f"{name}: {ratio - 1:+.0%} at {points[at][0].commit}, {points[at][0].date}"
        for name, points in series(entries).items()
        for at, ratio in steps([seconds for _, seconds in points], min_effect).items()
    ]


def trends(entries: list[Entry], min_effect: float) -> Figure:
    cells = series(entries)
    shown = list(cells.items())[:MOST_PANELS]
    title = (
        f"Measured time by run: the {len(shown)} of {len(cells)} cells that are furthest above "
        "their best"
    )
    figure, panels = grid(max(-(-len(shown) // COLUMNS), 1), COLUMNS, (3.3, 2.3), title)
    for axes in panels.flat[len(shown) :]:
        axes.set_visible(False)
    for axes, (name, points) in zip(panels.flat, shown, strict=False):
        times = [seconds * 1e3 for _, seconds in points]
        axes.plot(range(1, len(times) + 1), times, "o-", color=INK, markersize=3)
        for rank, (at, ratio) in enumerate(list(steps(times, min_effect).items())[-MOST_LABELS:]):
            shade = "#D55E00" if ratio > 1 else "#009E73"
            axes.axvline(at + 1, color=shade, linewidth=1)
            label = f"run {at + 1}, {points[at][0].commit[:8]}: {ratio - 1:+.0%}"
            axes.text(
                0.02,
                0.04 + 0.1 * rank,
                label,
                transform=axes.transAxes,
                size=7.5,
                color=shade,
                bbox={"facecolor": "white", "linewidth": 0, "pad": 0.5},
            )
        axes.set_title(textwrap.fill(name.replace("/", " "), 44), size=8)
        axes.set(ylim=(0, max(times) * 1.15), xlabel="run", ylabel="ms")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return figure
