"""Figures of the primitives' times, and of the machine's limit for random reads."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from skewjoin.report.style import INK, grid, number_text
from skewjoin.report.sweeps import rows_text
from skewjoin.results import Cell, Run


def primitives(run: Run) -> Figure | None:
    rows: dict[str, dict[bool, Cell]] = {}
    for cell in run.of_kind("kernel"):
        rows.setdefault(f"{cell['kernel']} {cell['bits']}", {})[cell["isa"] != "scalar"] = cell
    if not rows:
        return None
    title = "Measured time of each primitive, and its share of the speed of a copy within the cache"
    figure, [[axes]] = grid(1, 1, (7, 0.27 * len(rows) + 0.8), title)
    for vector, shade in ((False, "#BBBBBB"), (True, "#4A6B82")):
        found = [(row, cells[vector]) for row, cells in enumerate(rows.values()) if vector in cells]
        if not found:
            continue
        times = [cell.seconds / cell["rows"] * 1e9 for _, cell in found]
        bars = axes.barh(
            [row + (0.2 if vector else -0.2) for row, _ in found],
            times,
            0.4,
            color=shade,
            label=found[0][1]["isa"],
        )
        shares = [
            f" ({share:.0%})" if (share := cell["share_of_limit"]) else "" for _, cell in found
        ]
        axes.bar_label(
            bars,
            [number_text(t) + s for t, s in zip(times, shares, strict=True)],
            padding=2,
            size=6.5,
        )
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="ns a row, one thread")
    axes.margins(x=0.15)
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def random_access(run: Run) -> Figure | None:
    rates = {
        c["working_set"]: c["rate"] / 1e6 for c in run.of_kind("limit") if c["limit"] == "random"
    }
    if not rates:
        return None
    figure, [[axes]] = grid(
        1, 1, (6, 2.4), "Measured limit of prefetched random reads, on all CPUs"
    )
    axes.plot(list(rates), list(rates.values()), "o-", color=INK)
    axes.set(xscale="log", ylim=(0, None), xlabel="working set", ylabel="million reads a second")
    axes.set_xticks(list(rates), [f"{rows_text(size)}iB" for size in rates])
    axes.xaxis.set_minor_locator(NullLocator())
    return figure
