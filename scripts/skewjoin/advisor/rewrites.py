"""Writes the join in SQL under each strategy that SQL can express.

Every rewrite returns exactly the plain join's rows, whatever keys the tables hold when it runs. The
popular keys that it names affect only how the rows are spread.
"""

from collections.abc import Callable
from dataclasses import dataclass

from skewjoin.advisor.join_sql import OUTER, JoinSql
from skewjoin.advisor.profile import Profile
from skewjoin.advisor.salting import Salting, can_name_columns
from skewjoin.advisor.splitting import write_split
from skewjoin.advisor.spreading import Spreading, copyable_sides, plan_spreading

REWRITES = ("naive", "broadcast", "remapped", "split")


@dataclass(frozen=True)
class Rewrite:
    """One strategy's SQL, and what running it costs."""

    sql: str
    copies: int = 0  # replicas, not counting each row's original
    broadcast_rows: tuple[int, int] = (0, 0)  # by side
    rereads: tuple[int, ...] = ()  # the sides that the SQL reads more than once to spread keys
    complete: bool = True  # the SQL spreads every key that the strategy would, with no serial step


# The reason why a rewrite cannot be written, returned in its place.
Obstacle = str


def _broadcast(sql: JoinSql, profile: Profile) -> Rewrite | Obstacle:
    if not (sides := copyable_sides(sql.how)):
        return "a full outer join keeps the rows of both sides, so neither can be copied"
    small = min(sides, key=lambda side: profile.rows[side])
    rows = profile.rows[small] - profile.null_rows[small]
    comment = f"-- The {OUTER[small]} side is copied to every worker, so no key is hashed."
    if not sql.dialect.hint:
        comment = "-- This engine has no hint for a broadcast, so that is left to its optimiser."
    return Rewrite(
        f"{comment}\n{sql.join(sql.tables, sql.how, small=small)}",
        rows * (profile.dop - 1),
        (0, rows) if small == 1 else (rows, 0),
        complete=sql.dialect.hint is not None,
    )


def _remapped(sql: JoinSql, profile: Profile, spreading: Spreading) -> Rewrite | Obstacle:
    returned = (0,) if sql.left_only else (0, 1)
    if not (sql.dialect.exclude or all(can_name_columns(sql, side) for side in returned)):
        return "it must list the tables' columns, and the files do not name them all"
    rereads = tuple(1 - side for side in sql.kept if spreading.popular[1 - side])
    text = Salting(sql, spreading).write()
    serial = sql.dialect.query_salt and any(sql.sides[side].query for side in spreading.sides)
    return Rewrite(
        text, spreading.salted_copies, (0, 0), rereads, spreading.complete and not serial
    )


def _split(sql: JoinSql, profile: Profile, spreading: Spreading) -> Rewrite:
    return Rewrite(
        write_split(sql, spreading),
        sum(spreading.partners) * (profile.dop - 1),
        spreading.partners,
        (0, 1) if any(spreading.popular) else tuple(s for s in (0, 1) if spreading.nulls[s]),
        spreading.complete,
    )


def _unless_unrepeatable(sql: JoinSql, rewrite: Rewrite | Obstacle) -> Rewrite | Obstacle:
    """Refuses a rewrite that runs an unrepeatable SELECT twice, as its branches could disagree."""
    if isinstance(rewrite, Rewrite):
        for name, side, table in zip(OUTER, sql.sides, sql.tables, strict=True):
            if side.query and not side.query.is_repeatable and rewrite.sql.count(table) > 1:
                return (
                    f"it would run the {name} SELECT twice, which may give other rows the second "
                    "time; save its result as a table"
                )
    return rewrite


def write_rewrites(sql: JoinSql, profile: Profile) -> dict[str, Rewrite | Obstacle]:
    """The rewrite or obstacle for each of REWRITES. `sql.statement` adds any WITH clause later."""

    def spread_by(
        strategy: str, write: Callable[[JoinSql, Profile, Spreading], Rewrite | Obstacle]
    ) -> Rewrite | Obstacle:
        spreading = plan_spreading(profile, sql.sides, sql.how, strategy, sql.engine)
        if spreading.sides:
            return _unless_unrepeatable(sql, write(sql, profile, spreading))
        sources = [sql.tables[0], sql.rows(1, "", spreading.distinct_right)]
        plain = sql.join(sources, sql.how) if spreading.distinct_right else sql.plain()
        return Rewrite(f"-- No key is to be spread.\n{plain}", complete=spreading.complete)

    return {
        "naive": Rewrite(sql.plain()),
        "broadcast": _broadcast(sql, profile),
        "remapped": spread_by("remapped", _remapped),
        "split": spread_by("split", _split),
    }
