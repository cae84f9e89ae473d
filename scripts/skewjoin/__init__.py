"""Fast in-memory joins of Arrow tables, and an account of what skew does to them."""

from skewjoin._native import ALGORITHMS, KINDS, STRATEGIES, release_memory
from skewjoin._native import VERSION as __version__
from skewjoin.joins import count, join
from skewjoin.pairs import Pairs, RowNumbers, Stats, WorkerStats

__all__ = [
    "ALGORITHMS",
    "KINDS",
    "STRATEGIES",
    "Pairs",
    "RowNumbers",
    "Stats",
    "WorkerStats",
    "__version__",
    "count",
    "join",
    "release_memory",
]
