"""Ranks the strategies by overload, and chooses which rewrite to recommend for an engine."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from skewjoin.advisor.engines import TITLES, own_handling
from skewjoin.advisor.handling import Handling
from skewjoin.advisor.inputs import Side
from skewjoin.advisor.profile import Forecast, Profile
from skewjoin.advisor.rewrites import Rewrite
from skewjoin.advisor.spark_costs import SparkCosts
from skewjoin.advisor.spark_sizes import Sizes, about

# A rewrite is worth maintaining only if it divides the overload by more than this factor. Rewrites
# within this factor of the best count as equally good, so the cheapest of them wins.
WORTHWHILE = 1.15
# On Spark, a cheaper rewrite wins if it leaves at most this fraction of the avoidable overload.
SPARK_REMAINDER = 0.1

REMEDIES = {
    "naive": "do nothing",
    "broadcast": "broadcast the smaller side",
    "remapped": "salt the popular keys and the NULLs",
    "split": "give the popular keys and the NULLs a UNION ALL branch of their own",
}


def rank(profile: Profile, rewrites: Mapping[str, Rewrite]) -> dict[str, Forecast]:
    """Each strategy's forecast, the lowest overload first."""

    def adjusted_to_sql(forecast: Forecast) -> Forecast:
        """Adjusts the library's forecast to the replicas that the SQL makes, spread evenly."""
        if forecast.strategy not in rewrites:
            return forecast
        copies = rewrites[forecast.strategy].copies
        if copies == forecast.replicated_rows:
            return forecast
        extra_load = (copies - forecast.replicated_rows) / profile.dop
        loads = tuple(max(load + extra_load, 0) for load in forecast.loads)
        overload = max(loads) / profile.even_share
        return replace(forecast, replicated_rows=copies, loads=loads, overload=overload)

    forecasts = map(adjusted_to_sql, profile.forecasts.values())
    ranked = sorted(forecasts, key=lambda each: (round(each.overload, 2), each.replicated_rows))
    return {forecast.strategy: forecast for forecast in ranked}


def recommend(
    dialect: str,
    profile: Profile,
    how: str,
    sides: Sequence[Side],
    sizes: Sequence[Sizes],
    rewrites: Mapping[str, Rewrite],
    ranking: Mapping[str, Forecast],
) -> tuple[str, str, Handling]:
    """Returns the strategy to recommend, the reason, and what the engine would do unaided."""
    overloads = {name: max(ranking[name].overload, 1) for name in rewrites}
    offered = {name: each for name, each in rewrites.items() if each.complete and name != "naive"}
    costs = SparkCosts(profile, how, sides, sizes) if dialect == "spark" else None
    if costs:
        # The ranking counts a replica for each partition, but Spark makes only one for each
        # executor.
        overloads["broadcast"] = 1
    candidates = costs.cheapest_first(offered) if costs else list(offered)
    naive, best = overloads["naive"], min(overloads[name] for name in ["naive", *candidates])
    handling = own_handling(dialect, profile, how, sides, sizes, best * WORTHWHILE)

    def do_nothing(reason: str) -> tuple[str, str, Handling]:
        return "naive", reason, handling

    if handling.fires:
        return do_nothing(f"{TITLES[dialect]} copes unaided: {handling.reason}")
    if naive <= WORTHWHILE:
        return do_nothing(f"the load is even enough, at an overload of {naive:.2f}")
    if naive <= best * WORTHWHILE:
        return do_nothing(f"no rewrite for {TITLES[dialect]} improves on its overload")
    acceptable = best + SPARK_REMAINDER * (naive - best) if costs else best * WORTHWHILE
    name = next(name for name in candidates if overloads[name] <= acceptable)
    reason = f"the overload goes from {naive:.2f} to {overloads[name]:.2f}"
    if costs:
        excess_rows = (naive - overloads[name]) * profile.even_share
        if objection := costs.objection(name, rewrites[name], excess_rows):
            return do_nothing(objection)
        if name == "broadcast":
            size = about(costs.broadcast_bytes(rewrites[name]))
            reason = (
                f"its hash table takes only {size}, and then no row is shuffled; "
                "Spark makes one copy for each executor, not for each partition"
            )
    return name, reason, handling
