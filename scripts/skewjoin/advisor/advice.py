"""`skewjoin.advise`, which runs the advisor's steps in order, and the `Advice` that it returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import skewjoin
from skewjoin.advisor.columns import plain
from skewjoin.advisor.dialects import DIALECTS
from skewjoin.advisor.handling import Handling
from skewjoin.advisor.inputs import Source, origin_of, read_sides
from skewjoin.advisor.join_sql import JoinSql
from skewjoin.advisor.lookalikes import spelling_warnings
from skewjoin.advisor.measuring import measured_seconds
from skewjoin.advisor.names import file_stems, sql_names
from skewjoin.advisor.profile import Profile, take_profile
from skewjoin.advisor.ranking import rank, recommend
from skewjoin.advisor.rewrites import REWRITES, Rewrite, write_rewrites
from skewjoin.advisor.spark_costs import hashed_side
from skewjoin.advisor.spark_sizes import sizes_of
from skewjoin.advisor.spreading import KEPT_SIDES
from skewjoin.advisor.text_files import Reading
from skewjoin.errors import UsageError
from skewjoin.options import key_pair, native_options
from skewjoin.tables import Names, key_names, parse_on

DEFAULT_DOP = 200  # spark.sql.shuffle.partitions
DEFAULT_DIALECT = "spark"
KEYS_SHOWN = 10


@dataclass(frozen=True)
class Advice:
    """The diagnosis of a join, each strategy's forecast, and the recommended SQL.

    Tuples of two are (left, right). Rows and overloads come from exact key counts, not samples.
    """

    tables: tuple[str, str]
    how: str
    dop: int
    rows: tuple[int, int]
    null_rows: tuple[int, int]
    distinct_keys: tuple[int, int]
    output_rows: int
    findings: dict[str, str]
    warnings: list[str]
    keys: list[dict[str, Any]]  # the heaviest keys
    placed_comparisons: int | None  # made by a merge join on the `placed_by` keys alone
    strategies: dict[str, dict[str, Any]]  # the best first
    recommended: str
    reason: str
    engines: dict[str, Handling]  # what the dialect's engine does with the plain join
    dialect: str
    strategy: str  # the strategy that `sql` implements
    sql: str
    loads: dict[str, tuple[float, ...]] = field(repr=False)  # by strategy, each worker's load

    def as_dict(self) -> dict[str, Any]:
        """The fields that --json prints: all but `loads`."""
        return {name: value for name, value in asdict(self).items() if name != "loads"}


def _notable_keys(profile: Profile) -> list[dict[str, Any]]:
    """The heaviest keys, leaving out any whose load is under a tenth of a worker's even share."""
    return [
        {
            "key": list(map(plain, key.values)),
            "left_rows": key.rows[0],
            "right_rows": key.rows[1],
            "output_rows": round(key.output_rows),
            "even_shares": shares,
        }
        for key in profile.keys[:KEYS_SHOWN]
        if (shares := (sum(key.rows) + key.output_rows) / profile.even_share) >= 0.1
    ]


def _name_list(names: Names) -> list[str]:
    return list(map(str, key_names(names)))


def _key_names_by_side(
    on: Names | None, left_on: Names | None, right_on: Names | None
) -> list[list[str]]:
    """Each side's key names. `on` may hold `a=b,c` as --on does; the others are taken literally."""
    keys = list(map(_name_list, key_pair(on, left_on, right_on)))
    if not 0 < len(keys[0]) == len(keys[1]):
        raise UsageError("both sides need the same number of keys")
    return keys if on is None else list(parse_on(keys[0]))


def _with_placed_keys_first(
    names: Sequence[Sequence[str]], placed_by: Sequence[str]
) -> tuple[list[list[str]], int]:
    """Reorders each side's key names to put the `placed_by` keys first, as the library expects.

    Also returns how many keys those are. A key may be listed by both its left and its right name.
    """
    folded = [[name.casefold() for name in side] for side in names]
    order = []
    for name in placed_by:
        places = [side.index(name.casefold()) for side in folded if name.casefold() in side]
        if not places:
            raise UsageError(f"--placed-by: {name!r} is not one of the keys, {', '.join(names[0])}")
        order.append(places[0])
    placed = len(set(order))
    order = list(dict.fromkeys([*order, *range(len(names[0]))]))
    return [[side[index] for index in order] for side in names], placed


def advise(
    left: Source,
    right: Source,
    on: Names | None = None,
    how: str = "inner",
    *,
    left_on: Names | None = None,
    right_on: Names | None = None,
    dop: int | None = None,
    dialect: str = DEFAULT_DIALECT,
    strategy: str | None = None,
    names: Sequence[str] | None = None,
    placed_by: Names = (),
    counts: bool = False,
    null: str | Sequence[str] = (),
    as_text: bool = False,
    row_bytes: int | None = None,
    measure: bool = False,
) -> Advice:
    """Diagnose the skew of a join of two files, SELECTs or tables, without making its pairs.

    The arguments are the flags of `skewjoin advise`; docs/advise.md explains them.
    """
    for flag, value, known in (
        ("dialect", dialect, DIALECTS),
        ("how", how, skewjoin.KINDS),
        ("strategy", "naive" if strategy is None else strategy, REWRITES),
    ):
        if value not in known:
            raise UsageError(f"--{flag}: {value!r} is not one of {', '.join(known)}")
    if counts and measure:
        raise UsageError("--measure needs the rows, and --counts has only their numbers")
    if row_bytes is not None and row_bytes < 1:
        raise UsageError(f"--row-bytes must be at least 1; got {row_bytes}")
    native_options({"dop": dop})
    placed_names = [name for names in _name_list(placed_by) for name in names.split(",")]
    keys, placed_key_count = _with_placed_keys_first(
        _key_names_by_side(on, left_on, right_on), placed_names
    )
    origins = [origin_of(left), origin_of(right)]
    stems, tables = file_stems(origins), sql_names(origins, names)
    keeps_nulls = [side in KEPT_SIDES.get(how, ()) or how == "not_in" for side in (0, 1)]
    readings = [Reading(_name_list(null), as_text, counts, keeps) for keeps in keeps_nulls]
    sides = read_sides(origins, stems, keys, readings)
    profile = take_profile(sides, how, dop or DEFAULT_DOP, placed_key_count or None)

    sizes = sizes_of(profile, how, sides, row_bytes)
    sql = JoinSql(sides, tables, stems, how, dialect, hashed_side(profile, how, sizes))
    attempts = write_rewrites(sql, profile)
    rewrites = {name: each for name, each in attempts.items() if isinstance(each, Rewrite)}
    if strategy and strategy not in rewrites:
        raise UsageError(f"--strategy: {strategy} cannot be written: {attempts[strategy]}")
    ranking = rank(profile, rewrites)
    recommended, reason, handling = recommend(
        dialect, profile, how, sides, sizes, rewrites, ranking
    )
    strategies: dict[str, dict[str, Any]] = {}
    for name, forecast in ranking.items():
        strategies[name] = {
            "overload": forecast.overload,
            "replicated_rows": round(forecast.replicated_rows),
            "popular_keys": forecast.popular_keys,
            "in_sql": name in rewrites,
        }
        if measure:
            strategies[name]["measured_seconds"] = measured_seconds(sides, how, profile, name)
    return Advice(
        tables=(".".join(tables[0]), ".".join(tables[1])),
        how=how,
        dop=profile.dop,
        rows=profile.rows,
        null_rows=profile.null_rows,
        distinct_keys=profile.distinct_keys,
        output_rows=profile.output_rows,
        findings=profile.findings,
        warnings=[] if as_text else spelling_warnings(sides),
        keys=_notable_keys(profile),
        placed_comparisons=round(profile.comparisons) if placed_names else None,
        strategies=strategies,
        recommended=recommended,
        reason=reason,
        engines={dialect: handling},
        dialect=dialect,
        strategy=strategy or recommended,
        sql=sql.statement(rewrites[strategy or recommended].sql),
        loads={name: forecast.loads for name, forecast in ranking.items()},
    )
