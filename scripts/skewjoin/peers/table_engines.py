"""Each engine's ways of making a whole joined table.

A peer gets both tables in its own format, outside the timer. skewjoin gets them in the format of
the workload's `library`. Every way makes every column, with the rows in any order.
"""

from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa

import skewjoin
from skewjoin.pairs import LEFT_ONLY_KINDS
from skewjoin.peers.engines import ACERO_KINDS, Totals, Way, datafusion_session, duckdb_connection
from skewjoin.peers.workloads import WholeWorkload
from skewjoin.tables import quote_sql
from skewjoin.whole.arrow import without_views


def _digest(rows: Any) -> Totals:
    """The number of a relation's rows, and the sum of their hashes.

    An int32 is hashed as a double, since pandas turns a column with gaps into those.
    """
    values = [
        quote_sql(name) + ("::DOUBLE" if kind.id == "integer" else "")
        for name, kind in sorted(zip(rows.columns, rows.types, strict=True))
    ]
    [(count, hashes)] = rows.aggregate(f"count(*), sum(hash({', '.join(values)}))").fetchall()
    return count, hashes or 0


def _digest_table(table: Any) -> Totals:
    return _digest(duckdb.from_arrow(pa.table(table)))


def _tables(work: WholeWorkload, library: str) -> list[Any]:
    if library == "polars":
        import polars as pl

        return [pl.from_arrow(table, rechunk=False) for table in (work.left, work.right)]
    return [
        table.to_pandas() if library == "pandas" else table for table in (work.left, work.right)
    ]


def _sql(work: WholeWorkload, kind: str) -> str:
    """Without USING, since DataFusion's always gives the left key."""
    keys = list(map(quote_sql, work.keys))
    form = {"right": "b.{0}", "full": "coalesce(a.{0}, b.{0})"}.get(work.how, "a.{0}")
    tables = [work.left] if work.how in LEFT_ONLY_KINDS else [work.left, work.right]
    columns = [f"{form.format(key)} AS {key}" for key in keys]
    columns += [quote_sql(c) for table in tables for c in table.column_names if c not in work.keys]
    condition = " AND ".join(f"a.{key} = b.{key}" for key in keys)
    return f"SELECT {', '.join(columns)} FROM a {kind} JOIN b ON {condition}"


def skewjoin_ways(work: WholeWorkload, threads: int) -> Iterator[Way]:
    left, right = _tables(work, work.library)
    yield Way(
        "skewjoin",
        work.library,
        lambda: skewjoin.join_tables(left, right, work.keys, work.how, threads=threads),
        _digest_table,
    )


def duckdb_ways(work: WholeWorkload, threads: int) -> Iterator[Way]:
    connection = duckdb_connection(threads, work.left, work.right)
    sql = _sql(work, work.how)

    def digest_and_drop(_: object) -> Totals:
        totals = _digest(connection.table("joined"))
        connection.execute("DROP TABLE joined")
        return totals

    create = f"CREATE TABLE joined AS {sql}"
    yield Way("DuckDB", "table", lambda: connection.execute(create), digest_and_drop)
    yield Way("DuckDB", "Arrow", lambda: connection.sql(sql).to_arrow_table(), _digest_table)


def polars_ways(work: WholeWorkload, threads: int) -> Iterator[Way]:
    left, right = (frame.lazy() for frame in _tables(work, "polars"))
    joined = left.join(right, on=work.keys, how=work.how, coalesce=True, maintain_order="none")
    yield Way("Polars", "in-memory", lambda: joined.collect(engine="in-memory"), _digest_table)
    yield Way("Polars", "streaming", lambda: joined.collect(engine="streaming"), _digest_table)


def acero_ways(work: WholeWorkload, threads: int) -> Iterator[Way]:
    pa.set_cpu_count(threads)
    left, right = (
        table.cast(pa.schema(without_views(pa.struct(table.schema))))  # Acero refuses views
        for table in (work.left, work.right)
    )
    kind = ACERO_KINDS[work.how]
    yield Way("Acero", "table", lambda: left.join(right, work.keys, join_type=kind), _digest_table)


def datafusion_ways(work: WholeWorkload, threads: int) -> Iterator[Way]:
    session = datafusion_session(threads, work.left, work.right)
    sql = _sql(work, f"left {work.how}" if work.how in LEFT_ONLY_KINDS else work.how)

    yield Way("DataFusion", "table", lambda: session.sql(sql).to_arrow_table(), _digest_table)


def pandas_ways(work: WholeWorkload, threads: int) -> Iterator[Way]:
    left, right = _tables(work, "pandas")
    yield Way("pandas", "merge", lambda: left.merge(right, work.how, work.keys), _digest_table)


TABLE_ENGINES = {
    "skewjoin": skewjoin_ways,
    "DuckDB": duckdb_ways,
    "Polars": polars_ways,
    "Acero": acero_ways,
    "DataFusion": datafusion_ways,
    "pandas": pandas_ways,
}
