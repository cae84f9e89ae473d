"""Fast in-memory joins of Arrow tables, and an account of what skew does to them."""

from typing import TYPE_CHECKING, Any

from skewjoin._native import ALGORITHMS, KINDS, STRATEGIES, release_memory
from skewjoin._native import VERSION as __version__
from skewjoin.built import Built, Session, build
from skewjoin.chains import Chained, Step, chain
from skewjoin.joins import count, join
from skewjoin.options import set_retain_limit
from skewjoin.pairs import Pairs, RowNumbers, Stats, WorkerStats
from skewjoin.whole.join import join_tables

if TYPE_CHECKING:
    from skewjoin.advisor.advice import Advice, advise

__all__ = [
    "ALGORITHMS",
    "KINDS",
    "STRATEGIES",
    "Advice",
    "Built",
    "Chained",
    "Pairs",
    "RowNumbers",
    "Session",
    "Stats",
    "Step",
    "WorkerStats",
    "__version__",
    "advise",
    "build",
    "chain",
    "count",
    "join",
    "join_tables",
    "release_memory",
    "set_retain_limit",
]


def __getattr__(name: str) -> Any:
    """The advisor needs DuckDB and sqlglot, which a join should not have to wait for."""
    if name not in ("Advice", "advise"):
        raise AttributeError(f"module 'skewjoin' has no attribute {name!r}")
    from skewjoin.advisor import advice

    return getattr(advice, name)
