"""Each engine's ways of running a join.

A peer is an engine other than skewjoin. It gets the key columns and a uint32 row number in its own
format, outside the timer. A way is one call that runs the join, and returns either the pairs or
only their count and sums. A peer's fastest way counts.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero

import skewjoin
from skewjoin.pairs import LEFT_ONLY_KINDS
from skewjoin.peers.workloads import Workload

# The number of rows, and sums over them: for pairs, those of the left and right row numbers.
Totals = tuple[int, ...]

ACERO_KINDS = {
    "inner": "inner",
    **{kind: f"{kind} outer" for kind in ("left", "right", "full")},
    **{kind: f"left {kind}" for kind in ("semi", "anti")},
}


@dataclass(frozen=True)
class Way:
    engine: str
    name: str
    run: Callable[[], Any]
    totals: Callable[[Any], Totals]


def _numbered(work: Workload) -> tuple[pa.Table, pa.Table]:
    left, right = (
        table.append_column(name, pa.array(np.arange(table.num_rows, dtype=np.uint32)))
        for table, name in ((work.left, "l"), (work.right, "r"))
    )
    return left, right


def _outputs(work: Workload) -> list[str]:
    return ["l"] if work.how in LEFT_ONLY_KINDS else ["l", "r"]


def _sum_pairs(pairs: Any) -> Totals:
    table = pa.table(pairs)
    return (table.num_rows, *(pc.sum(column).as_py() or 0 for column in table.columns))


def _read_sums(row: Any) -> Totals:
    return tuple(int(value or 0) for value in row)


def _sql(work: Workload) -> tuple[str, str]:
    """The query for the pairs, and the one for their totals."""
    condition = " AND ".join(f"a.{key} = b.{key}" for key in work.keys)
    source = {
        "semi": f"a WHERE EXISTS (SELECT 1 FROM b WHERE {condition})",
        "anti": f"a WHERE NOT EXISTS (SELECT 1 FROM b WHERE {condition})",
    }.get(work.how, f"a {work.how} JOIN b ON {condition}")
    sums = ", ".join(f"sum({column})" for column in _outputs(work))
    return (
        f"SELECT {', '.join(_outputs(work))} FROM {source}",
        f"SELECT count(*), {sums} FROM {source}",
    )


def skewjoin_ways(work: Workload, threads: int) -> Iterator[Way]:
    def totals(pairs: skewjoin.Pairs) -> Totals:
        sides = {"l": pairs.left, "r": pairs.right}
        return _sum_pairs({name: pa.chunked_array(sides[name]) for name in _outputs(work)})

    # The keys get the user's own names back, because skewjoin's error messages quote them.
    left_on, right_on = work.names or (work.keys, work.keys)
    left, right = (
        # A column that serves as two keys must appear only once.
        table.rename_columns(names).select(sorted({names.index(name) for name in names}))
        for names, table in ((left_on, work.left), (right_on, work.right))
    )
    yield Way(
        "skewjoin",
        "pairs",
        lambda: skewjoin.join(
            left, right, left_on=left_on, right_on=right_on, how=work.how, threads=threads
        ),
        totals,
    )


def duckdb_connection(threads: int, left: pa.Table, right: pa.Table) -> Any:
    """A database that holds the tables as `a` and `b`."""

    # By default DuckDB spills into the working folder, where a killed process would leave files.
    spill = str(Path(tempfile.gettempdir(), "duckdb"))
    connection = duckdb.connect(config={"temp_directory": spill})
    connection.execute(
        f"SET threads = {threads}; SET preserve_insertion_order = false;"
        "SET enable_progress_bar = false; SET allocator_flush_threshold = '1TB';"
        "SET allocator_bulk_deallocation_flush_threshold = '1TB'"
    )
    for name, table in (("a", left), ("b", right)):
        connection.from_arrow(table).create(name)
    return connection


def duckdb_ways(work: Workload, threads: int) -> Iterator[Way]:
    connection = duckdb_connection(threads, *_numbered(work))

    pairs, totals = _sql(work)
    yield Way("DuckDB", "sums", lambda: connection.sql(totals).fetchall()[0], _read_sums)
    yield Way("DuckDB", "pairs", lambda: connection.sql(pairs).to_arrow_table(), _sum_pairs)


def polars_ways(work: Workload, threads: int) -> Iterator[Way]:
    import polars as pl

    assert pl.thread_pool_size() == threads, "POLARS_MAX_THREADS is set before it is imported"
    left, right = (pl.DataFrame(table).lazy() for table in _numbered(work))
    how: Any = work.how
    pairs = left.join(right, on=work.keys, how=how, maintain_order="none").select(_outputs(work))
    totals = pairs.select(pl.len(), pl.all().cast(pl.UInt64).sum())

    def ways(engine: Any) -> Iterator[Way]:
        yield Way(
            "Polars", f"{engine} sums", lambda: totals.collect(engine=engine).row(0), _read_sums
        )
        yield Way("Polars", f"{engine} pairs", lambda: pairs.collect(engine=engine), _sum_pairs)

    yield from ways("in-memory")
    yield from ways("streaming")


def acero_ways(work: Workload, threads: int) -> Iterator[Way]:
    pa.set_cpu_count(threads)
    outputs = _outputs(work)

    pairs = acero.Declaration(
        "hashjoin",
        acero.HashJoinNodeOptions(ACERO_KINDS[work.how], work.keys, work.keys, ["l"], outputs[1:]),
        [
            acero.Declaration("table_source", acero.TableSourceNodeOptions(t))
            for t in _numbered(work)
        ],
    )
    sums = [([], "count_all", None, "rows"), *((name, "sum", None, name) for name in outputs)]
    totals = acero.Declaration("aggregate", acero.AggregateNodeOptions(sums), [pairs])
    yield Way("Acero", "sums", totals.to_table, lambda t: _read_sums(t.to_pylist()[0].values()))
    yield Way("Acero", "pairs", pairs.to_table, _sum_pairs)


def datafusion_session(threads: int, left: pa.Table, right: pa.Table) -> Any:
    """A session that holds the tables as `a` and `b`."""

    import datafusion

    session = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(threads))
    for name, table in (("a", left), ("b", right)):
        batches = table.to_batches(8192)
        empty = pa.RecordBatch.from_pylist([], table.schema)
        session.register_record_batches(
            name, [batches[i::threads] or [empty] for i in range(threads)]
        )
    return session


def datafusion_ways(work: Workload, threads: int) -> Iterator[Way]:
    session = datafusion_session(threads, *_numbered(work))
    pairs, totals = _sql(work)
    yield Way(
        "DataFusion",
        "sums",
        lambda: session.sql(totals).to_pylist(),
        lambda rows: _read_sums(rows[0].values()),
    )
    yield Way("DataFusion", "pairs", lambda: session.sql(pairs).to_arrow_table(), _sum_pairs)


ENGINES = {
    "skewjoin": skewjoin_ways,
    "DuckDB": duckdb_ways,
    "Polars": polars_ways,
    "Acero": acero_ways,
    "DataFusion": datafusion_ways,
}
