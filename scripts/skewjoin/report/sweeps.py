"""Arranging a run's joins into sweeps over skew, NULL fraction, DOP and strategy."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from skewjoin import STRATEGIES
from skewjoin.results import Cell, Run


class Skew(NamedTuple):
    right_skew: float
    hot_fraction: float
    skew: float

    def __str__(self) -> str:
        parts = [
            f"Zipf {self.skew:g}" if self.skew else "",
            f"{self.hot_fraction * 100:g}% one key" if self.hot_fraction else "",
            f"right Zipf {self.right_skew:g}" if self.right_skew else "",
        ]
        return ", ".join(filter(None, parts)) or "uniform"


class Point(NamedTuple):
    """One workload of a sweep."""

    skew: Skew
    nulls: float

    def __str__(self) -> str:
        return f"{self.skew}, {self.nulls * 100:g}% NULL" if self.nulls else str(self.skew)


SWEPT = (*Skew._fields, "null_fraction", "dop", "strategy")


def setting_axes(run: Run) -> list[str]:
    """The axes that are fixed within one sweep."""
    return [axis for axis in run.axes if axis not in SWEPT]


def rows_text(rows: int) -> str:
    for suffix, unit in (("G", 2**30), ("M", 2**20), ("K", 2**10)):
        if rows and rows % unit == 0:
            return f"{rows // unit}{suffix}"
    return f"{rows:,}"


def rate_text(bits: int) -> str:
    return f"{bits / 1e9:g} Gbit/s" if bits >= 1e9 else f"{bits / 1e6:g} Mbit/s"


def count_text(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def in_order(strategies: Iterable[str]) -> list[str]:
    """The distinct strategies in the library's order, followed by any that it does not know."""
    return sorted(
        set(strategies),
        key=lambda s: (STRATEGIES.index(s) if s in STRATEGIES else len(STRATEGIES), s),
    )


@dataclass(frozen=True)
class Sweep:
    """The cells that differ only in skew, NULL fraction, DOP and strategy."""

    run: Run
    settings: dict[str, Any]
    cells: dict[tuple[Point, int, str], Cell]

    @cached_property
    def points(self) -> list[Point]:
        return sorted({point for point, _, _ in self.cells})

    @cached_property
    def skews(self) -> list[Skew]:
        return sorted({point.skew for point in self.points})

    @cached_property
    def nulls(self) -> list[float]:
        return sorted({point.nulls for point in self.points})

    @cached_property
    def dops(self) -> list[int]:
        return sorted({dop for _, dop, _ in self.cells})

    @cached_property
    def strategies(self) -> list[str]:
        return in_order(strategy for _, _, strategy in self.cells)

    @cached_property
    def _any_cell(self) -> Cell:
        return next(iter(self.cells.values()))

    @property
    def has_links(self) -> bool:
        return bool(self._any_cell.crosses_ranks or self._any_cell["link"])

    def is_modelled(self, dop: int) -> bool:
        return self.run.is_modelled(self._any_cell, dop)

    def seconds(self, point: Point, dop: int, strategy: str) -> float | None:
        """The time with a core for each worker: measured if the run had them, or else modelled."""
        cell = self.cells.get((point, dop, strategy))
        if cell is None:
            return None
        return cell.modelled_seconds if self.is_modelled(dop) else cell.seconds

    def kind_of_time(self, dop: int) -> str:
        return "modelled" if self.is_modelled(dop) else "measured"

    @cached_property
    def exchanges(self) -> list[str]:
        return [strategy for strategy in self.strategies if strategy != "shared"]

    def exchange_times(self, point: Point, dop: int) -> dict[str, float]:
        return {s: seconds for s in self.exchanges if (seconds := self.seconds(point, dop, s))}

    @cached_property
    def corners(self) -> list[Point]:
        """The workloads with the least and the most skew, at the least and the most NULLs."""
        corners = (
            Point(skew, nulls)
            for nulls in (self.nulls[0], self.nulls[-1])
            for skew in (self.skews[0], self.skews[-1])
        )
        present = [point for point in dict.fromkeys(corners) if point in self.points]
        return present or self.points[:1]

    @cached_property
    def title(self) -> str:
        given = self.settings
        sizes = " x ".join(rows_text(given[side]) for side in ("left_rows", "right_rows"))
        parts = [
            f"{given['join']} join",
            f"{sizes} {given['key']} keys",
            count_text(given["threads"], "thread"),
        ]
        named = ("join", "left_rows", "right_rows", "key", "threads", "transport", "link")
        parts += [
            f"{axis.replace('_', ' ')} {value}"
            for axis, value in given.items()
            if axis not in named and value != self.run.axes[axis].default
        ]
        if self.has_links:
            how = {"emulated": "emulated", "mpi": "MPI over"}.get(given["transport"], "modelled")
            parts.append(f"{how} links of {rate_text(given['link'])}" if given["link"] else "MPI")
        return ", ".join(parts)


def sweeps_of(run: Run) -> list[Sweep]:
    """The run's sweeps, the largest first. Scenarios are left out."""
    axes = setting_axes(run)
    groups: dict[tuple[Any, ...], dict[tuple[Point, int, str], Cell]] = {}
    for cell in run.of_kind("join"):
        if cell["scenario"]:
            continue
        point = Point(Skew(*(cell[axis] for axis in Skew._fields)), cell["null_fraction"])
        group = groups.setdefault(tuple(cell[axis] for axis in axes), {})
        group[point, cell["dop"], cell["strategy"]] = cell
    sweeps = [Sweep(run, dict(zip(axes, key, strict=True)), cells) for key, cells in groups.items()]
    return sorted(sweeps, key=lambda sweep: -len(sweep.cells))
