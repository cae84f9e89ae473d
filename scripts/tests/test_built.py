"""`build` and its probes. test_property.py checks their rows against DuckDB too."""

import gc
import itertools
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import skewjoin
from support import ordered, rows_of, table

WHOLE = [0, 1, 2, 127, 255, 256, 2**31, 2**53 + 1, 2**63 - 1, 2**64 - 1, 10**30, 2**100]
NUMBERS = [*WHOLE, *(-n for n in WHOLE), -128, -(2**63), Decimal("0.5"), Decimal("-1.25")]
SECONDS = [0, 1, -1, 86_400, 86_399, 10**9]
BYTES = [b"", b"\0" * 16, b"a" * 16, b"a" * 15, b"abc", b"a" * 16 + b"\0"]


def holding(type, values):
    """A column of those of the values that the type holds exactly, and a NULL."""
    kept = []
    for value in values:
        try:
            given = float(value) if pa.types.is_floating(type) else value
            if pa.array([given], type)[0].as_py() == value:
                kept.append(given)
        except (pa.ArrowException, OverflowError, TypeError):
            pass
    return pa.array([*kept, None], type)


def ticks(type, in_a_second):
    counts = [s * in_a_second for s in SECONDS] + [1, 1000, None]
    return pa.array(counts, pa.int64()).view(type)


NUMBER_TYPES = [
    *(getattr(pa, f"{u}int{bits}")() for u in ("", "u") for bits in (8, 16, 32, 64)),
    *(pa.float32(), pa.float64(), pa.decimal32(9, 2), pa.decimal64(18, 0)),
    *(pa.decimal128(36, 2), pa.decimal128(38, 0), pa.decimal256(60, 0), pa.decimal256(70, 2)),
]
FAMILIES = {
    "numbers": [holding(type, NUMBERS) for type in NUMBER_TYPES],
    "bytes": [
        holding(t, BYTES) for t in (pa.binary(), pa.binary(16), pa.binary(3), pa.binary_view())
    ],
    "instants": [ticks(pa.timestamp(u), n) for u, n in (("s", 1), ("ms", 10**3), ("ns", 10**9))],
    "dates": [
        pa.array([0, 1, -1, None], pa.date32()),
        pa.array([0, 86_400_000, 5], pa.int64()).view(pa.date64()),
    ],
    "booleans": [pa.array([True, None]), pa.array([2, 0], pa.int8()).cast(pa.bool8())],
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_batch_of_another_type_gives_what_join_does(family):
    columns = [*FAMILIES[family], pa.nulls(2)]
    compared = 0
    # A second key of long text makes the codes hashed, and so has the first one verified.
    for a, b, keys, nulls_equal in itertools.product(columns, columns, (1, 2), (False, True)):
        on = ["k", "text"][:keys]
        left, right = (
            pa.table({"k": pa.concat_arrays([c, c]), "text": ["x" * 20] * len(c) + ["y"] * len(c)})
            for c in (a, b)
        )
        built = skewjoin.build(right, on, nulls_equal=nulls_equal)
        for how in ("full", "anti" if keys > 1 or nulls_equal else "not_in"):
            try:
                expected = rows_of(skewjoin.join(left, right, on, how, nulls_equal=nulls_equal))
            except TypeError:
                continue
            assert rows_of(built.probe(left, how=how)) == expected, (a.type, b.type, on, how)
            compared += 1
    assert compared > 6 * len(columns) ** 2


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, pd.DataFrame])
def test_each_library_builds_and_probes(make):
    built = skewjoin.build(make({"id": ["a", "b", "b"], "other": [1, 2, 3]}), on="id")
    gc.collect()
    batch = make({"k": ["b", "c"]})
    assert rows_of(built.probe(batch, on="k", how="left")) == [(0, 1), (0, 2), (1, None)]
    assert built.probe(batch, on="k", how="semi").right is None
    assert len(built) == 3


def test_a_stream_of_batches_is_numbered_through():
    batches = pa.table({"k": range(10)}).to_batches(3)
    built = skewjoin.build(pa.RecordBatchReader.from_batches(batches[0].schema, batches), "k")
    pairs = built.probe(table([9, 4]))
    assert rows_of(pairs) == [(0, 9), (1, 4)]
    assert (pairs.stats.input_rows, pairs.stats.output_rows) == ((2, 10), 2)
    assert pairs.stats.overload == 1


@pytest.mark.parametrize("make", [pa.record_batch, pl.DataFrame, pd.DataFrame])
def test_batches_can_come_from_an_iterator(make):
    built = skewjoin.build((make({"k": [n, n + 1], "v": [0, 0]}) for n in (0, 2)), "k")
    assert rows_of(built.probe(table([3]))) == [(0, 3)]
    with pytest.raises(ValueError, match="no batches"):
        skewjoin.build([], "k")


def test_a_built_relation_needs_its_connection_no_more():
    with duckdb.connect() as connection:
        built = skewjoin.build(connection.sql("SELECT 1 AS k"), "k")
    assert rows_of(built.probe(duckdb.sql("SELECT 1 AS k"))) == [(0, 0)]


def test_a_session_that_lost_output_does_not_finish():
    same = table([7] * 100_000)
    session = skewjoin.build(same, "k", memory_limit=2**26).session("right")
    with pytest.raises(MemoryError):
        session.probe(same)
    with pytest.raises(ValueError, match="failed or was abandoned"):
        session.finish()


def test_a_session_remembers_matches_across_batches_and_threads():
    right = table([*range(0, 3000, 2), None])
    session = skewjoin.build(right, "k").session("full")
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(session.probe, [table([3 * i]) for i in range(500)]))
    assert [rows_of(pairs) for pairs in outputs] == [
        [(0, None if i % 2 else 3 * i // 2)] for i in range(500)
    ]
    unmatched = [row for row in range(1501) if row % 3 or row >= 750]
    assert rows_of(session.finish()) == ordered((None, row) for row in unmatched)
    with pytest.raises(ValueError, match="finished"):
        session.probe(table([1]))


def test_mistakes_are_named():
    built = skewjoin.build(table([1, 2]), "k")
    with pytest.raises(TypeError, match=r"\['k'\].*is int64, but its probe values are string"):
        built.probe(table(["a"]))
    with pytest.raises(ValueError, match='batch: no column is named "k"'):
        built.probe(table([1], name="id"))
    with pytest.raises(ValueError, match="unknown join kind"):
        built.probe(table([1]), how="outer")
    with pytest.raises(ValueError, match="2 keys and the right 1"):
        built.probe(table([1]), on=["k", "k"])
    with pytest.raises(ValueError, match="threads must be from 1"):
        skewjoin.build(table([1]), "k", threads=0)
    with pytest.raises(TypeError, match="UUID"):
        skewjoin.build(duckdb.sql("SELECT 'a' AS k"), "k").probe(
            duckdb.sql("SELECT '00000000-0000-0000-0000-000000000000'::UUID AS k")
        )


def test_an_output_beyond_the_limit_is_refused_by_counting():
    same = table([7] * 100_000)
    with pytest.raises(MemoryError, match="the join has 10000000000 rows"):
        skewjoin.build(same, "k", memory_limit=2**28).probe(same)


@pytest.mark.parametrize("wide", [[], [2**31], [-(2**31) - 1], [2**32 + 7, None]])
def test_wide_keys_match_narrow_ones_only_if_equal(wide):
    edges = [7, 2**31 - 1, -(2**31), -1]
    built = skewjoin.build(table(edges, pa.int32()), on="k")
    assert rows_of(built.probe(table(edges + wide, pa.int64()))) == [(n, n) for n in range(4)]
