"""`advise`: the diagnosis, the ranking and the rewrite, in one object."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import pyarrow as pa

import skewjoin
from skewjoin.advisor import engines
from skewjoin.advisor.dialects import DIALECTS
from skewjoin.advisor.engines import Handling
from skewjoin.advisor.inputs import Reading, Side, Source, read_sides
from skewjoin.advisor.names import sql_names
from skewjoin.advisor.profile import Profile, take_profile
from skewjoin.advisor.rewrites import KEPT_SIDES, Rewriter, Schema
from skewjoin.errors import UsageError
from skewjoin.options import key_pair, native_options
from skewjoin.tables import Names

# Below this overload a rewrite is not worth its upkeep; and one within this factor of the best is
# as good, if it is simpler.
GOOD_ENOUGH, AS_GOOD = 1.15, 1.03
KEYS_SHOWN = 10
MOST_ROWS_MEASURED = 500_000_000


@dataclass(frozen=True)
class Advice:
    """Rows and overloads are counted. `strategies` has the best first."""

    tables: tuple[str, str]
    how: str
    dop: int
    rows: tuple[int, int]
    null_rows: tuple[int, int]
    distinct_keys: tuple[int, int]
    output_rows: int
    findings: dict[str, str]
    keys: list[dict[str, Any]]
    placed_comparisons: int | None
    strategies: dict[str, dict[str, Any]]
    recommended: str
    engines: dict[str, Handling]
    dialect: str
    sql: str
    loads: dict[str, tuple[float, ...]] = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        """What --json prints."""
        return {name: value for name, value in asdict(self).items() if name != "loads"}


def _plain(value: Any) -> Any:
    exact = isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))
    return value if exact else str(value)


def _notable_keys(profile: Profile) -> list[dict[str, Any]]:
    """Those with a tenth of a worker's even share."""
    work = sum(profile.rows) + profile.output_rows
    least = 0.1 * work / profile.dop
    return [
        {
            "key": list(map(_plain, key.values)),
            "left_rows": key.rows[0],
            "right_rows": key.rows[1],
            "output_rows": round(key.output_rows),
            "even_shares": (sum(key.rows) + key.output_rows) * profile.dop / work,
        }
        for key in profile.keys[:KEYS_SHOWN]
        if sum(key.rows) + key.output_rows >= least
    ]


def _recommend(profile: Profile, expressible: list[str]) -> str:
    best = min(profile.forecasts[name].overload for name in expressible)
    if profile.forecasts["naive"].overload <= GOOD_ENOUGH:
        return "naive"
    return next(
        name for name in expressible if profile.forecasts[name].overload <= max(best, 1) * AS_GOOD
    )


def _measure(sides: list[Side], how: str, profile: Profile, strategy: str) -> float | None:
    """The median of three joins after a first. None where the rows would not fit."""
    if profile.output_rows + profile.forecasts[strategy].replicated_rows > MOST_ROWS_MEASURED:
        return None
    spreads = list(zip(profile.keys, profile.forecasts["prpd"].spreads, strict=True))

    def statistics_of(side: int) -> pa.Table:
        schema = sides[side].data.schema
        rows = [
            dict(zip(schema.names, key.values, strict=True))
            for key, (s, ways) in spreads
            if ways and s == side
        ]
        return pa.Table.from_pylist([*rows, {}], schema)

    popular = [statistics_of(side) if strategy == "prpd" else None for side in (0, 1)]
    left, right = (side.data for side in sides)
    try:
        runs = [
            skewjoin.join(
                left,
                right,
                left.column_names,
                how,
                strategy=strategy,
                dop=profile.dop,
                popular_left=popular[0],
                popular_right=popular[1],
            ).stats.seconds
            for _ in range(4)
        ]
    except MemoryError:
        return None
    return statistics.median(runs[1:])


def _placed_first(names: tuple[tuple[str, ...], ...], placed_by: Sequence[str]) -> list[list[str]]:
    folded = [[name.casefold() for name in side] for side in names]
    order = []
    for name in placed_by:
        if not (
            places := [side.index(name.casefold()) for side in folded if name.casefold() in side]
        ):
            raise UsageError(f"--placed-by: {name!r} is not one of the keys, {', '.join(names[0])}")
        order.append(places[0])
    order = list(dict.fromkeys([*order, *range(len(names[0]))]))
    return [[side[index] for index in order] for side in names]


def advise(
    left: Source,
    right: Source,
    on: Names | None = None,
    how: str = "inner",
    *,
    left_on: Names | None = None,
    right_on: Names | None = None,
    dop: int | None = None,
    dialect: str = "duckdb",
    names: Sequence[str] | None = None,
    placed_by: Names = (),
    counts: bool = False,
    null: Names = (),
    as_text: bool = False,
    row_bytes: int | None = None,
    measure: bool = False,
    progress: bool = False,
) -> Advice:
    """Diagnose the skew of a join of two files or tables, without making its pairs.

    The arguments are the flags of `skewjoin advise`; docs/advise.md explains them.
    """
    for flag, value, known in (("dialect", dialect, DIALECTS), ("how", how, skewjoin.KINDS)):
        if value not in known:
            raise UsageError(f"--{flag}: unknown {value!r}; choose from {', '.join(known)}")
    if counts and measure:
        raise UsageError("--measure needs the rows, and --counts has only their numbers")
    native_options({"dop": dop})
    keys = key_pair(on, left_on, right_on)
    if not 0 < len(keys[0]) == len(keys[1]):
        raise UsageError("both sides need the same number of keys")
    placing, null = ([each] if isinstance(each, str) else list(each) for each in (placed_by, null))
    nulls_matter = [side in KEPT_SIDES.get(how, ()) or how == "not_in" for side in (0, 1)]
    tables = sql_names((left, right), names)
    sides = read_sides(
        (left, right),
        _placed_first(keys, placing),
        nulls_matter,
        Reading(null, as_text, counts, progress),
    )
    profile = take_profile(sides, how, dop, len({name.casefold() for name in placing}) or None)

    rewriter = Rewriter(
        [Schema(name, s.keys, s.columns) for name, s in zip(tables, sides, strict=True)],
        how,
        profile,
        dialect,
    )
    expressible = rewriter.expressible()
    recommended = _recommend(profile, expressible)
    ranked = sorted(
        profile.forecasts.values(), key=lambda f: (round(f.overload, 2), f.replicated_rows)
    )
    strategies = {
        forecast.strategy: {
            "overload": forecast.overload,
            "replicated_rows": round(forecast.replicated_rows),
            "popular_keys": forecast.popular_keys,
            "in_sql": forecast.strategy in expressible,
        }
        | (
            {"measured_seconds": _measure(sides, how, profile, forecast.strategy)}
            if measure
            else {}
        )
        for forecast in ranked
    }
    return Advice(
        tables=(".".join(tables[0]), ".".join(tables[1])),
        how=how,
        dop=profile.dop,
        rows=profile.rows,
        null_rows=profile.null_rows,
        distinct_keys=profile.distinct_keys,
        output_rows=profile.output_rows,
        findings=profile.findings,
        keys=_notable_keys(profile),
        placed_comparisons=round(profile.comparisons) if placing else None,
        strategies=strategies,
        recommended=recommended,
        engines={
            "oracle": engines.oracle(profile, how, len(keys[0])),
            "spark": engines.spark(profile, how, sides, row_bytes),
        },
        dialect=dialect,
        sql=rewriter.write(recommended),
        loads={f.strategy: f.loads for f in ranked},
    )
