"""What the ranks of test_cluster.py run: `mpirun python on_ranks.py FUNCTION...`."""

import os
import random
import resource
import signal
import sys
import threading
import time
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mpi4py import MPI

import skewjoin
from skewjoin.whole.arrow import plain_values
from test_property import draw_options
from test_whole_property import assert_same_rows, draw_keys, draw_side, query

WORLD = MPI.COMM_WORLD
RANK, LAST_RANK = WORLD.rank, WORLD.size - 1
FIRST, LAST = map(int, os.environ.get("SKEWJOIN_SEEDS", "0:40").split(":"))


def own_rows(rng, table, comm):
    """Cuts at random places, which often coincide, so that some ranks get nothing."""
    places = [0, len(table), *(rng.randint(0, len(table)) for _ in range(comm.size))]
    cuts = [0, *sorted(rng.choices(places, k=comm.size - 1)), len(table)]
    return table[cuts[comm.rank] : cuts[comm.rank + 1]]


def as_bytes(table):
    """With the values of this table only; pickle would send all that its slices were cut from."""
    sink = pa.BufferOutputStream()
    plain = pa.table(list(map(plain_values, table.columns)), table.column_names)
    with pa.ipc.new_stream(sink, plain.schema) as writer:
        writer.write_table(plain)
    return sink.getvalue().to_pybytes()


def check_seed(database, seed, comm):
    """Every rank draws the same case."""
    rng = random.Random(seed)
    keys, coalesced = draw_keys(rng)
    left_on = keys[0].column_names
    right_on = left_on if coalesced else [f"right_{name}" for name in left_on]
    plain, tables = zip(
        draw_side(rng, keys[0], left_on), draw_side(rng, keys[1], right_on), strict=True
    )
    as_polars = rng.random() < 0.25 and all(pa.date64() not in k.schema.types for k in keys)
    left, right = (
        own_rows(rng, t, comm) for t in (map(pl.DataFrame, plain) if as_polars else tables)
    )
    for name, table in zip("ab", plain if comm.rank == 0 else (), strict=False):
        database.execute(f"DROP TABLE IF EXISTS {name}")
        database.from_arrow(table).create(name)
    for how in rng.sample(skewjoin.KINDS, 3):
        if how == "not_in" and len(left_on) > 1:
            continue
        options = draw_options(rng) | {"left_on": left_on, "right_on": right_on, "dop": None}
        if options["strategy"] == "shared":
            del options["strategy"]
        context = f"seed {seed} on {comm.size} ranks, {how}, {options}"
        joined = skewjoin.join_tables(left, right, how=how, comm=comm, **options)
        assert type(joined) is type(left), context
        if as_polars:
            for name in set(left.columns) - set(left_on):
                assert joined[name].dtype == left[name].dtype, context
        found = joined.to_arrow() if as_polars else joined
        found.validate(full=True)
        shares = comm.gather(as_bytes(found))
        if comm.rank == 0:
            whole = pa.concat_tables(pa.ipc.open_stream(share).read_all() for share in shares)
            assert_same_rows(database, whole, query(plain, left_on, right_on, how), context)


def match_duckdb():
    """On all four ranks, and then on one and on the other three at the same time."""
    database = duckdb.connect(config={"threads": 1})
    for offset, comm in enumerate([WORLD, WORLD.Split(RANK == 0)], 1):
        for seed in range(FIRST, LAST):
            check_seed(database, seed + 1000 * offset * comm.size, comm)


def join(left, right, **options):
    return skewjoin.join_tables(left, right, on="k", comm=WORLD, **options)


def all_rows(frame):
    return pd.concat(WORLD.allgather(frame)).sort_values("k", ignore_index=True)


def pandas_keeps_its_types():
    numbers = range(40)
    whole = pd.DataFrame(
        {
            "k": numbers,
            "masked": pd.array([None if n % 3 else n for n in numbers], "Int32"),
            "text": [f"row {n}" * n for n in numbers],
            "objects": pd.Series([str(n) if n % 2 else None for n in numbers], dtype=object),
            "size": pd.Categorical.from_codes([n % 3 for n in numbers], ["S", "M", "L"], True),
            "zoned": pd.date_range("2020-01-01", periods=40, tz="Asia/Tokyo"),
            "flag": [n % 5 == 0 for n in numbers],
        }
    )
    own = whole[:0] if RANK == 0 else whole[RANK - 1 :: LAST_RANK]
    joined = join(own, pd.DataFrame({"k": numbers[RANK :: WORLD.size]}), strategy="naive")
    assert list(joined.dtypes) == list(whole.dtypes)
    pd.testing.assert_frame_equal(all_rows(joined), whole)


def ranks_may_have_guessed_other_types():
    """pandas makes floats of integers that have gaps, and knows no type for a column of nothing."""
    rows = {0: [], 1: [1, None]}.get(RANK, [10 * RANK])
    left = pd.DataFrame({"k": rows, "v": [f"on {RANK}"] * len(rows)})
    right = pa.table({"k": [1, 20, 30] if RANK == 0 else []})
    assert list(all_rows(join(left, right))["v"]) == ["on 1", "on 2", "on 3"]


def unusual_columns_come_back_as_they_were():
    """The last rank gets no rows."""
    mixed = [
        date(2020, 1, 1),
        datetime(2020, 1, 1, 5, 6),
        "a",
        b"b",
        2**53 + 1,
        0.5,
        (1,),
        {"a": 1},
    ]
    frame = pd.DataFrame(
        {
            "k": range(8),
            "mixed": pd.Series(mixed, dtype=object),
            "bins": pd.cut(range(8), 3),
            "spans": pd.interval_range(0, 8),
            "months": pd.period_range("2020-01", periods=8, freq="M"),
            "complex": np.arange(8) * 1j,
        }
    )
    own = frame[RANK::LAST_RANK] if RANK < LAST_RANK else frame[:0]
    options = {"strategy": "broadcast", "build": "right"}
    joined = join(own, frame[["k"]][RANK :: WORLD.size], **options)
    pd.testing.assert_frame_equal(joined, own.reset_index(drop=True), check_dtype=len(own) > 0)

    table = pa.table(
        {
            "k": [RANK],
            "id": pa.array([b"a" * 16], pa.uuid()),
            "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((1, 2, 2))),
            "times": pa.array([[1001, 2]], pa.list_(pa.time64("ns"))),
            "days": pa.array([{"d": 3_000_000}], pa.struct({"d": pa.date32()})),
        }
    )[: int(RANK < LAST_RANK)]
    assert join(table, pa.table({"k": [RANK]}), **options).equals(table)
    frame = pl.DataFrame({"k": [RANK], "e": pl.Series([["b"]], dtype=pl.List(pl.Enum(["a", "b"])))})
    assert join(frame, frame.select("k"), **options).equals(frame)


def types_are_never_unified_with_loss():
    for first, others in ((Decimal(2**53 + 1), 1.0), (2**53 + 1, 0.5), ("a", b"a")):
        with pytest.raises(TypeError, match=r"column left\.k is .* on different ranks"):
            join(pa.table({"k": [others if RANK else first]}), pa.table({"k": [2**53]}))
    mixed = pd.DataFrame({"k": [date(2020, 1, 1), datetime(2020, 1, 1, 12)]})
    with pytest.raises(TypeError, match="objects of type date and datetime"):
        join(mixed, mixed)
    joined = join(pa.table({"k": [7 if RANK else Decimal("0.5")]}), pa.table({"k": [7 + RANK]}))
    assert WORLD.allreduce(len(joined)) == LAST_RANK


def dictionaries_may_differ():
    left = pa.table({"k": [RANK] * 3, "v": pa.array([f"on {RANK}"] * 3).dictionary_encode()})
    right = pl.DataFrame({"k": [RANK], "e": pl.Series(["b"], dtype=pl.Enum(["c", "b"]))})
    joined = join(left, right, strategy="naive")
    assert joined["v"].type == left["v"].type
    assert joined["v"].to_pylist() == [f"on {key}" for key in joined["k"].to_pylist()]
    assert WORLD.allreduce(len(joined)) == 3 * WORLD.size
    assert join(right, left, strategy="naive")["e"].dtype == right["e"].dtype
    right = right.with_columns(e=pl.Series([f"on {RANK}"], dtype=pl.Enum([f"on {RANK}"])))
    joined = join(right, left, strategy="naive")
    assert joined["e"].to_list() == [f"on {key}" for key in joined["k"]]


def large_dictionaries_travel_as_values():
    words = pa.array([f"{RANK} {n:030}" for n in range(10_000)])
    left = pa.table({"k": range(10_000), "word": words, "v": words.dictionary_encode()})
    joined = join(left, left.select(["k"])[RANK :: WORLD.size], strategy="naive")
    assert joined["v"].type == left["v"].type
    assert joined["v"].to_pylist() == joined["word"].to_pylist()
    assert WORLD.allreduce(len(joined)) == 10_000 * WORLD.size


def long_strings_take_several_messages():
    left = pa.table({"k": [RANK, RANK + 9], "v": [str(RANK) * 300_000, ""]})
    joined = join(left, pa.table({"k": [RANK]}), strategy="broadcast", build="left")
    assert joined["v"].to_pylist() == [str(RANK) * 300_000]


def a_failure_on_one_rank_is_raised_on_all():
    table = pa.table({"k": range(50_000), "v": range(50_000)})
    cases = [
        ({"right": table.drop_columns("k")}, ValueError, '"k"'),
        ({"right": [1, 2]}, TypeError, "right is a list"),
        (
            {"right": table.append_column("w", table["v"])},
            ValueError,
            "only one has right.w",
        ),
        (
            {"right": table.cast(pa.schema({"k": pa.int64(), "v": pa.string()}))},
            TypeError,
            "int64 and string",
        ),
        ({"memory_limit": 100_000}, MemoryError, f"rank {LAST_RANK}: .* memory limit of 100000"),
        ({"how": "left"}, ValueError, f"where rank {LAST_RANK} has a join of kind left"),
        ({"keep_order": True}, ValueError, "keep_order"),
        ({"strategy": "shared"}, ValueError, "other than shared"),
    ]
    for change, kind, message in cases:
        with pytest.raises(kind, match=message):
            join(**{"left": table, "right": table} | (change if RANK == LAST_RANK else {}))
    assert WORLD.allreduce(len(join(table, table, how="semi"))) == 50_000 * WORLD.size


def waiting_ranks_sleep_and_can_be_interrupted():
    table = pa.table({"k": [1]})
    WORLD.barrier()
    if RANK == 0:
        time.sleep(1)
    if RANK == LAST_RANK:
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
    with pytest.raises(KeyboardInterrupt):
        join(table, table)
    assert RANK == 0 or resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw > before + 20


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for function in sys.argv[1:]:
        globals()[function]()
