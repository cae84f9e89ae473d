"""The look that all figures share."""

import io
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from skewjoin.files import write_atomically

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = {
    "naive": "#D55E00",
    "hybrid": "#E69F00",
    "remapped": "#0072B2",
    "shared": "#555555",
}
SPARE_COLOUR = "#999999"
INK = "#222222"

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 10,
        "figure.titlesize": 11,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "skewjoin",
    }
)


def colour(strategy: str) -> str:
    return COLOURS.get(strategy, SPARE_COLOUR)


def grid(
    rows: int, columns: int, panel: tuple[float, float], title: str, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure of equal panels, each `panel` inches."""
    width = max(columns * panel[0] + 1, 7)
    figure = Figure((width, rows * panel[1] + 0.9), layout="constrained")
    figure.suptitle(title, wrap=True)
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def plain_log_ticks(axis: Axis, suffix: str = "", subs: tuple[float, ...] = (1, 2, 5)) -> None:
    axis.set_major_locator(LogLocator(subs=subs))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}{suffix}"))
    axis.set_minor_formatter(NullFormatter())


def figure_text(value: float) -> str:
    """About three digits, without an exponent."""
    return (
        f"{value:,.0f}"
        if value >= 99.95
        else f"{value:.1f}"
        if value >= 9.995
        else f"{value:.2f}"
        if value >= 0.1
        else f"{value:.3f}"
    )


def save(figure: Figure, stem: Path) -> None:
    """Writes stem.png and stem.svg."""
    for suffix, metadata in (("png", {"Software": None}), ("svg", {"Date": None})):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix, dpi=110, metadata=metadata)
        figure.set_layout_engine("none")  # Laying out again would take as long as drawing.
        write_atomically(stem.with_name(f"{stem.name}.{suffix}"), buffer.getvalue())
