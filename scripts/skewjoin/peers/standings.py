"""Who won each cell of a `skewjoin peers` run, and by how much."""

import statistics
from dataclasses import dataclass
from typing import Any

from skewjoin.results import Cell, Run

HEADER = (
    "cell",
    "skewjoin",
    "peer",
    "fastest peer",
    "speed-up",
    "of limit",
    "1st call",
    "speed-up",
    "peak MiB",
)


@dataclass(frozen=True)
class Standing:
    name: str
    ours: Cell
    peers: dict[str, Cell]  # each engine's fastest way
    peers_first_call: float  # the fastest first call of any peer's way
    share_of_limit: float | None

    @property
    def fastest_peer(self) -> Cell:
        return min(self.peers.values(), key=lambda cell: cell.seconds)

    @property
    def speed_up(self) -> float:
        return self.fastest_peer.seconds / self.ours.seconds

    @property
    def first_call_speed_up(self) -> float:
        return float(self.peers_first_call / self.ours["first_call"])

    def row(self) -> list[str]:
        fastest_peer, ours = self.fastest_peer, self.ours
        return [
            self.name,
            f"{ours.seconds * 1e3:.3f}",
            f"{fastest_peer.seconds * 1e3:.3f}",
            f"{fastest_peer['engine']}, {fastest_peer['way']}",
            f"{self.speed_up:.1f}x",
            "-" if self.share_of_limit is None else f"{self.share_of_limit:.0%}",
            f"{ours['first_call'] * 1e3:.1f}",
            f"{self.first_call_speed_up:.1f}x",
            "-" if ours["peak_bytes"] is None else f"{ours['peak_bytes'] / 2**20:.1f}",
        ]


def _share_of_limit(run: Run, ours: Cell) -> float | None:
    """The limit is the time to read the keys once and write the pairs once."""
    rates = {cell["limit"]: cell["rate"] for cell in run.of_kind("limit")}
    if not {"read", "write"} <= rates.keys() or ours["input_bytes"] is None:
        return None
    least = ours["input_bytes"] / rates["read"] + ours["output_bytes"] / rates["write"]
    return float(least / ours.seconds)


def standings(run: Run) -> list[Standing]:
    """A standing for each cell, except those from which every peer was dropped."""
    races: dict[str, list[Cell]] = {}
    for cell in run.of_kind("peer"):
        races.setdefault(cell["cell"], []).append(cell)
    result = []
    for name, (ours, *others) in races.items():
        if not others:
            continue
        slowest_first = sorted(others, key=lambda cell: -cell.seconds)
        peers = {cell["engine"]: cell for cell in slowest_first}
        first_call = min(cell["first_call"] for cell in others)
        result.append(Standing(name, ours, peers, first_call, _share_of_limit(run, ours)))
    return result


def drop_sentence(cell: str, call: dict[str, Any]) -> str:
    return (
        f"{cell}: dropped {call['engine']} ({call['way']}), which took over "
        f"{call['time_limit']:g} s for one call."
    )


def drop_sentences(run: Run) -> list[str]:
    cells = run.of_kind("peer")
    return [drop_sentence(cell["cell"], call) for cell in cells for call in cell["dropped"] or ()]


def mean_speed_up(table: list[Standing]) -> float:
    return statistics.geometric_mean(standing.speed_up for standing in table)


def family_of(cell: str) -> str:
    """The cells of the tables preset are named FAMILY-NAME."""
    return cell.partition("-")[0]


def family_means(table: list[Standing]) -> dict[str, float]:
    families = dict.fromkeys(family_of(standing.name) for standing in table)
    return {f: mean_speed_up([s for s in table if family_of(s.name) == f]) for f in families}
