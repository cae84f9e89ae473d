"""The look that all figures share."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = {
    "naive": "#D55E00",
    "hybrid": "#E69F00",
    "remapped": "#0072B2",
    "split": "#56B4E9",
    "broadcast": "#CC79A7",
    "prpd": "#B8AD1E",
    "adaptive": "#009E73",
    "shared": "#555555",
}
SPARE_COLOUR = "#999999"
INK = "#222222"
# Each figure names skewjoin as its maker. That is how outputs.py knows that it may be replaced.
METADATA: dict[str, dict[str, str | None]] = {
    "svg": {"Creator": "skewjoin", "Date": None},
    "png": {"Software": "skewjoin"},
}

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 10,
        "figure.titlesize": 11,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "text.parse_math": False,
        "svg.hashsalt": "skewjoin",
    }
)


def colour(strategy: str) -> str:
    return COLOURS.get(strategy, SPARE_COLOUR)


def grid(
    rows: int, columns: int, panel: tuple[float, float], title: str, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure of equal panels, each of which is `panel` inches wide and high."""
    width = max(columns * panel[0] + 1, 7)
    figure = Figure((width, rows * panel[1] + 0.9), layout="constrained")
    figure.suptitle(title, wrap=True)
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def plain_log_ticks(axis: Axis, suffix: str = "", subs: tuple[float, ...] = (1, 2, 5)) -> None:
    axis.set_major_locator(LogLocator(subs=subs))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}{suffix}"))
    axis.set_minor_formatter(NullFormatter())


def number_text(value: float) -> str:
    """The number to about three digits, without an exponent."""
    for least, decimals in ((99.95, 0), (9.995, 1), (0.1, 2)):
        if value >= least:
            return f"{value:,.{decimals}f}"
    return f"{value:.3f}"


def figure_paths(stem: Path) -> list[Path]:
    """stem.svg and stem.png."""
    return [stem.with_name(f"{stem.name}.{kind}") for kind in METADATA]


def render(figure: Figure, stem: Path) -> dict[Path, bytes]:
    """The content for each of `figure_paths`."""
    svg, png = figure_paths(stem)
    contents = {}
    for path in (png, svg):
        kind, buffer = path.suffix[1:], io.BytesIO()
        figure.savefig(buffer, format=kind, dpi=110, metadata=METADATA[kind])
        figure.set_layout_engine("none")  # Laying out again would take as long as drawing.
        contents[path] = buffer.getvalue()
    # The SVG is replaced first. Version 0.1.0's SVG names no maker, and is recognised only while
    # that version's PNG is still beside it.
    return {path: contents[path] for path in (svg, png)}


def legend(figure: Figure, handles: Sequence[Artist]) -> None:
    """Puts a legend below the panels, in as many columns as fit."""
    longest = max(len(str(handle.get_label())) for handle in handles)
    columns = int(figure.get_figwidth() / (0.65 + 0.07 * longest))
    figure.legend(handles=handles, loc="outside lower center", ncols=max(columns, 1))


def strategy_handles(strategies: Sequence[str]) -> list[Artist]:
    return [Patch(color=colour(strategy), label=strategy) for strategy in strategies]
