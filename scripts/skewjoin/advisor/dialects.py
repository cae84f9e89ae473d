"""The SQL fragments that differ between engines. Literals are in literals.py."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """One engine's SQL fragments. Braces mark the fields that `str.format` fills in."""

    # An expression from 0 to {last}, which is {count} - 1, that varies between the rows of table t.
    # It must not make the scan serial, as ROW_NUMBER() does.
    salt: str
    # An expression for a select list that repeats the row once for each number from 0 to {}.
    series: str | None = None
    # For an engine without `series`: a SELECT whose {column} holds the numbers from 1 to {last}.
    numbers: str | None = None
    exclude: str | None = None  # the keyword that drops columns from SELECT *
    # The hint that broadcasts the side {small} to the workers of the side {large}.
    hint: str | None = None
    # The hints that broadcast the right side of an EXISTS: for the outer SELECT, and the inner.
    exists_hints: tuple[str | None, str | None] = (None, None)
    # The hint that builds a hash table of each partition of {small}, instead of sorting both sides.
    hash_hint: str | None = None
    # Replaces `salt` for a side that is a SELECT, if `salt` needs a stored table. It is serial.
    query_salt: str | None = None
    named_query: str = "AS"  # the words between a WITH query's name and its SELECT
    count: str = "COUNT(*)"


# PQ_DISTRIBUTE applies to the table that is joined second, so the hint also fixes the join's order
# and method.
_ORACLE_HINT = (
    "LEADING({large} {small}) USE_HASH({small}) SWAP_JOIN_INPUTS({small}) "
    "PQ_DISTRIBUTE({small} NONE BROADCAST)"
)

DIALECTS = {
    "spark": Dialect(
        salt="MONOTONICALLY_INCREASING_ID() % {count}",
        series="EXPLODE(SEQUENCE(0, {}))",
        exclude="EXCEPT",
        hint="BROADCAST({small})",
        exists_hints=(None, "BROADCAST(r)"),
        hash_hint="SHUFFLE_HASH({small})",
    ),
    "duckdb": Dialect(
        salt="CAST(RANDOM() * 1e9 AS INTEGER) % {count}",
        series="UNNEST(GENERATE_SERIES(0, {}))",
        exclude="EXCLUDE",
    ),
    "oracle": Dialect(
        salt="ORA_HASH(t.ROWID, {last})",
        query_salt="MOD(ROWNUM, {count})",
        numbers="SELECT LEVEL AS {column} FROM dual CONNECT BY LEVEL <= {last}",
        hint=_ORACLE_HINT,
        exists_hints=(_ORACLE_HINT.format(large="l", small="r@small"), "QB_NAME(small) UNNEST"),
    ),
    "teradata": Dialect(
        salt="RANDOM(0, {last})",
        numbers="SELECT day_of_calendar AS {column} FROM Sys_Calendar.Calendar "
        "WHERE day_of_calendar <= {last}",
        count="CAST(COUNT(*) AS BIGINT)",  # COUNT(*) has 32 bits by default.
    ),
    "postgres": Dialect(
        # RANDOM() is not parallel safe, so the salt is a hash of the whole row.
        salt="(HASHTEXT(CAST(t.* AS TEXT)) & 2147483647) % {count}",
        # No `series`: the planner expects 1,000 rows from a series whose end is not a constant.
        numbers="SELECT {column} FROM GENERATE_SERIES(1, {last}) {column}",
        # The scan of a materialised WITH query is not parallel safe.
        named_query="AS NOT MATERIALIZED",
    ),
}
