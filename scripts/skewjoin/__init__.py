"""Fast in-memory joins of Arrow tables, and an account of what skew does to them."""

from skewjoin._native import ALGORITHMS, KINDS, STRATEGIES, release_memory
from skewjoin._native import VERSION as __version__
from skewjoin.chains import Chained, Step, chain
from skewjoin.joins import count, join
from skewjoin.pairs import Pairs, RowNumbers, Stats, WorkerStats

__all__ = [
    "ALGORITHMS",
    "KINDS",
    "STRATEGIES",
    "Chained",
    "Pairs",
    "RowNumbers",
    "Stats",
    "Step",
    "WorkerStats",
    "__version__",
    "chain",
    "count",
    "join",
    "release_memory",
]
