"""Writes the `split` rewrite: a UNION ALL of the ordinary keys and of each side's popular keys."""

from skewjoin.advisor.join_sql import OUTER, JoinSql, union
from skewjoin.advisor.spreading import Spreading


def _ordinary_branch(sql: JoinSql, spreading: Spreading) -> str:
    """The branch that joins, by plain hashing, every row that is not spread."""
    popular = [*spreading.popular[0], *spreading.popular[1]]

    def rows(side: int) -> str:
        condition = sql.is_other(side, popular) if popular or spreading.nulls[side] else ""
        if condition and side in sql.kept and not spreading.nulls[side]:
            condition = f"{sql.is_null(side)} OR {condition}"
        return sql.rows(side, condition, side == 1 and spreading.distinct_right)

    joined = sql.join([rows(0), rows(1)], sql.how, hint=sql.hash_hint)
    return f"-- Ordinary keys are hashed as usual.\n{joined}"


def _broadcast_branch(sql: JoinSql, spreading: Spreading, spread: int) -> str:
    """The branch that leaves side `spread`'s popular and NULL keys in place.

    Their partners are broadcast, so no row is hashed.
    """
    keys = spreading.popular[spread]

    def rows(side: int) -> str:
        terms = [sql.is_among(side, keys)] if keys else []
        if keys and spread == 1 and spreading.popular[0]:
            # The engine's collation may equate a popular left key with a popular right key. The
            # left side's branch has joined those rows already.
            terms[0] += f" AND NOT {sql.is_among(side, spreading.popular[0])}"
        if side == spread and spreading.nulls[side]:
            terms.append(sql.is_null(side))
        return sql.rows(side, " OR ".join(terms) or "1 = 0", side == 1 and spreading.distinct_right)

    how = OUTER[spread] if spread in sql.kept else "inner"
    comment = f"-- The {OUTER[spread]} rows whose key is NULL match nothing, and are only padded."
    if keys:
        which = "a popular or NULL" if spreading.nulls[spread] else "a popular"
        comment = f"-- The {OUTER[spread]} rows with {which} key are joined where they are."
    joined = sql.join([rows(0), rows(1)], sql.how if sql.left_only else how, small=1 - spread)
    return f"{comment}\n{joined}"


def write_split(sql: JoinSql, spreading: Spreading) -> str:
    broadcasts = (_broadcast_branch(sql, spreading, side) for side in spreading.sides)
    return union(
        [_ordinary_branch(sql, spreading), *broadcasts, *sql.unmatched_partners(spreading)]
    )
