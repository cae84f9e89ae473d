"""Predicts how each engine, at its default settings, handles the skew of the plain join."""

from collections.abc import Sequence

from skewjoin.advisor.handling import Handling
from skewjoin.advisor.inputs import SIDES, Side
from skewjoin.advisor.profile import Profile
from skewjoin.advisor.spark import spark
from skewjoin.advisor.spark_sizes import Sizes

TITLES = {
    "spark": "Spark",
    "duckdb": "DuckDB",
    "oracle": "Oracle",
    "teradata": "Teradata",
    "postgres": "PostgreSQL",
}
# The library's strategy that models each engine's built-in skew handling.
OWN_STRATEGIES = {"oracle": "hybrid", "teradata": "prpd"}


def _is_computed(side: Side) -> bool:
    """Whether the side is a query's result, which the statistics of stored tables do not cover."""
    return side.query is not None and not side.query.is_scan


def _oracle(profile: Profile, how: str, sides: Sequence[Side], good_enough: float) -> Handling:
    """Predicts Oracle's HYBRID HASH distribution, which looks for popular probe-side keys."""
    hybrid, probe = profile.forecasts["hybrid"], 1 - profile.build
    if how != "inner":
        return Handling("hash", False, "as of 12c, its HYBRID HASH is for inner joins only")
    if hybrid.broadcast:
        return Handling("broadcast", True, "HYBRID HASH broadcasts a side of under 2 x DOP rows")
    if len(sides[0].keys) > 1:
        return Handling("hash", False, "it looks for popular keys only in a join on one column")
    if _is_computed(sides[probe]):
        return Handling("hash", False, "it does not look for popular keys in a query's result")
    if not hybrid.popular_keys:
        return Handling("hash", False, f"no key holds 3.9% of the {SIDES[probe]} rows")
    return Handling(
        "spread",
        hybrid.overload <= good_enough,
        f"given a histogram on the {SIDES[probe]} key, HYBRID HASH spreads the popular keys, for "
        f"an overload of {hybrid.overload:.2f}",
    )


def _teradata(profile: Profile, sides: Sequence[Side], good_enough: float) -> Handling:
    """Predicts Teradata's PRPD (partial redistribution, partial duplication)."""
    prpd = profile.forecasts["prpd"]
    if any(map(_is_computed, sides)):
        return Handling("hash", False, "its PRPD needs statistics, which a query's result lacks")
    if prpd.overload >= profile.forecasts["naive"].overload:
        return Handling("hash", False, "no key is popular enough for its PRPD")
    return Handling(
        "spread",
        prpd.overload <= good_enough,
        "given COLLECT STATISTICS on the keys, its PRPD can keep the skewed rows in place, for "
        f"an overload of {prpd.overload:.2f}; EXPLAIN shows whether it does",
    )


def own_handling(
    dialect: str,
    profile: Profile,
    how: str,
    sides: Sequence[Side],
    sizes: Sequence[Sizes],
    good_enough: float,
) -> Handling:
    """What the dialect's engine does with the plain join.

    An overload up to `good_enough` counts as coping, since no rewrite would improve much on it.
    """
    if dialect == "spark":
        return spark(profile, how, sizes)
    if dialect == "oracle":
        return _oracle(profile, how, sides, good_enough)
    if dialect == "teradata":
        return _teradata(profile, sides, good_enough)
    return Handling(
        "shared", True, "its workers take rows as they become free, and are not assigned keys"
    )
