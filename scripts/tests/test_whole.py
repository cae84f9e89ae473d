"""`join_tables` for each library. test_whole_property.py checks its rows against DuckDB."""

from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import skewjoin

ORDERS = {"k": [3, 1, 9, 1], "v": ["c", "a", "z", "b"]}
PEOPLE = {"k": [1, 2, 3], "v": [10, 20, 2**60 + 1]}
LEFT_JOINED = {**ORDERS, "v_right": [2**60 + 1, 10, None, 10]}
MAKERS = {
    "pyarrow": (pa.table, pa.Table),
    "batch": (pa.record_batch, pa.Table),
    "reader": (lambda data: pa.table(data).to_reader(), pa.Table),
    "duckdb": (lambda data: duckdb.from_arrow(pa.table(data)), pa.Table),
    "polars": (pl.DataFrame, pl.DataFrame),
    "lazy": (pl.LazyFrame, pl.DataFrame),
    "pandas": (pd.DataFrame, pd.DataFrame),
}


@pytest.mark.parametrize("right", MAKERS)
@pytest.mark.parametrize("left", MAKERS)
def test_the_result_is_of_the_left_tables_kind(left, right):
    make, kind = MAKERS[left]
    joined = skewjoin.join_tables(
        make(ORDERS), MAKERS[right][0](PEOPLE), "k", "left", keep_order=True
    )
    assert type(joined) is kind
    assert pa.table(joined).to_pydict() == LEFT_JOINED


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, pd.DataFrame])
def test_a_full_join_coalesces_keys_of_two_types(make):
    left = make({"k": np.array([1, 2], np.int8)})
    joined = skewjoin.join_tables(left, make({"k": [2, 300]}), "k", "full", keep_order=True)
    assert pa.table(joined).to_pydict() == {"k": [1, 2, 300]}


def test_polars_decimal_keys_of_two_scales_are_coalesced():
    keys = [Decimal("1.5"), Decimal("1.25")]
    left, right = (pl.DataFrame({"k": [key]}) for key in keys)
    assert skewjoin.join_tables(left, right, "k", "full", keep_order=True)["k"].to_list() == keys


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame])
@pytest.mark.parametrize("value", [{"a": 2**60 + 1}, [2**60 + 1, None], ["text"]])
def test_nested_values_reach_pandas_exactly(make, value):
    left, right = pd.DataFrame({"k": [1, 2]}), make({"k": [1], "v": [value]})
    joined = skewjoin.join_tables(left, right, "k", "left", keep_order=True)
    assert pa.table(joined)["v"].to_pylist() == [value, None]


def test_pandas_objects_get_their_type_even_if_no_row_matches():
    right = pd.DataFrame({"k": [3], "day": [date(2020, 1, 1)], "list": [[1]]})
    joined = skewjoin.join_tables(pa.table({"k": [1]}), right, "k", "left")
    assert joined.schema.types == [pa.int64(), pa.date32(), pa.list_(pa.int64())]
    with pytest.raises(TypeError, match='column "v" cannot be converted'):
        skewjoin.join_tables(joined, pd.DataFrame({"k": [1], "v": [object()]}), "k")


def test_a_pandas_self_join_is_a_join_with_a_copy():
    frame = pd.DataFrame({"b": [2, 1]}, index=pd.Index([1, 2], name="a"))
    same, copied = (
        skewjoin.join_tables(frame, right, left_on="a", right_on="b", keep_order=True)
        for right in (frame, frame.copy())
    )
    pd.testing.assert_frame_equal(same, copied)


def test_a_clashing_tuple_stays_a_tuple():
    totals = pd.DataFrame(PEOPLE).groupby("k").agg({"v": ["min"]})
    joined = skewjoin.join_tables(totals, totals, "k")
    assert joined.columns.tolist() == ["k", ("v", "min"), ("v_right", "min")]


def test_only_the_chosen_columns_are_read():
    def fail(value):
        raise AssertionError(value)

    left = pl.LazyFrame(ORDERS).with_columns(pl.col("v").map_batches(fail, pl.String))
    joined = skewjoin.join_tables(
        left, pl.DataFrame(PEOPLE), "k", columns=["v2", "k"], suffix="2", keep_order=True
    )
    assert joined.to_dict(as_series=False) == {"v2": [2**60 + 1, 10, 10], "k": [3, 1, 1]}


def test_a_lazy_frame_is_read_once():
    reads = []

    def note(frame):
        reads.append(len(frame))
        return frame

    lazy = pl.LazyFrame(PEOPLE).map_batches(note)
    assert len(skewjoin.join_tables(lazy, lazy, "k")) == 3
    assert reads == [3]


def test_unchanged_columns_are_shared():
    left = pa.table({"k": np.arange(100_000) % 7, "v": np.arange(100_000)})
    joined = skewjoin.join_tables(left, pa.table(PEOPLE), "k", "left")
    assert joined["v"].chunk(0).buffers()[1].address == left["v"].chunk(0).buffers()[1].address


def test_pandas_keeps_its_types():
    columns = {
        "int": np.array([1, 2**60 + 1]),
        "bool": [True, False],
        "float": np.array([0.5, np.nan], np.float32),
        "masked": pd.array([None, 4], "UInt8"),
        "category": pd.Categorical(["x", "y"], ["y", "x", "unused"], ordered=True),
        "text": pd.array(["a", None], "str"),
        "object": pd.Series([(1, 2), "b"], dtype=object),
        "time": pd.to_datetime(["2020-01-01", None]),
        "zoned": pd.date_range("2020-03-29", periods=2, tz="Europe/Paris"),
        "period": pd.period_range("2020-01", periods=2, freq="M"),
        7: [1.5, 2.5],
    }
    right = pd.DataFrame({"k": [1, 2], **columns})
    left = pd.DataFrame({"k": [2, 1, 2, 5]}, index=list("abcd"))
    inner = skewjoin.join_tables(left, right, "k", keep_order=True)
    pd.testing.assert_frame_equal(inner, left.merge(right, on="k"))
    padded = skewjoin.join_tables(left, right, "k", "left", keep_order=True)
    masked = right.astype({"int": "Int64", "bool": "boolean"})
    pd.testing.assert_frame_equal(padded, left.merge(masked, how="left", on="k"))


@pytest.mark.parametrize(
    "values",
    [pd.arrays.SparseArray([2**60 + 1]), pd.arrays.IntervalArray.from_breaks([0, 2**60 + 1])],
)
def test_padding_rounds_no_pandas_integer(values):
    right = pd.DataFrame({"k": [1], "v": values})
    joined = skewjoin.join_tables(pd.DataFrame({"k": [1, 2]}), right, "k", "left", keep_order=True)
    assert str(joined["v"][0]) == str(values[0])
    assert pd.isna(joined["v"][1])


def test_writing_to_a_pandas_result_leaves_the_inputs_alone():
    left, right = pd.DataFrame({"k": [1, 2], "a": [5, 6]}), pd.DataFrame(PEOPLE)
    joined = skewjoin.join_tables(left, right, "k", "left", keep_order=True)
    joined.loc[0, ["a", "v"]] = 0
    assert joined.to_dict("list") == {"k": [1, 2], "a": [0, 6], "v": [0, 20]}
    assert (left["a"][0], right["v"][0]) == (5, 10)


def test_polars_keeps_its_types():
    right = pl.DataFrame(
        [
            pl.Series("k", [1, 2]),
            pl.Series("category", ["x", None], pl.Categorical),
            pl.Series("enum", ["b", "a"], pl.Enum(["a", "b", "c"])),
            pl.Series("wide", [2**100, 1], pl.Int128),
            pl.Series("list", [[1], []]),
            pl.Series("null", [None, None]),
            pl.Series("time", [1, 2], pl.Datetime("ms", "Asia/Tokyo")),
        ]
    )
    left = pl.DataFrame({"k": [2, 1, 2, 5]})
    expected = left.join(right, "k", "left", maintain_order="left")
    assert_frame_equal(skewjoin.join_tables(left, right, "k", "left", keep_order=True), expected)


@pytest.mark.parametrize(
    ("text", "kind"), [(str(2**128 - 1), "uhugeint"), ("10:00:00+02", "timetz"), ("101", "bit")]
)
def test_duckdb_values_that_arrow_would_change_come_as_text(text, kind):
    value = f"'{text}'::{kind}"
    joined = skewjoin.join_tables(duckdb.sql(f"SELECT 1 k, {value} v"), pa.table({"k": [1]}), "k")
    assert joined["v"].to_pylist() == [text]
    nested = duckdb.sql(f"SELECT 1 k, [{{'a': {value}}}] v")
    with pytest.raises(TypeError, match="Arrow would change"):
        skewjoin.join_tables(nested, pa.table({"k": [1]}), "k")


def test_strings_may_pass_two_gigabytes():
    right = pa.table({"k": [0, 1], "s": ["a" * 2**20, "b" * 2**20]})
    left = pa.table({"k": np.arange(2100) % 2})
    strings = skewjoin.join_tables(left, right, "k", keep_order=True)["s"]
    assert strings.type == pa.string()
    assert len(strings) == 2100
    assert all(strings[row] == right["s"][row % 2] for row in (0, 2046, 2047, 2048, 2099))


def test_the_memory_limit_covers_the_result():
    left, right = pa.table({"k": np.zeros(100_000)}), pa.table({"k": [0.0], "s": ["x" * 1000]})
    assert (
        len(skewjoin.join_tables(left, right, "k", columns="k", memory_limit=50 << 20)) == 100_000
    )
    with pytest.raises(MemoryError, match="limit"):
        skewjoin.join_tables(left, right, "k", memory_limit=50 << 20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"on": "K"}, 'left: no column is named "K"'),
        ({"on": "k", "columns": ["w"]}, '"w"'),
        ({"on": "k", "columns": ["k", "k"]}, "none twice"),
        ({"on": "k", "suffix": ""}, "suffix"),
    ],
)
def test_bad_names_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        skewjoin.join_tables(pa.table(ORDERS), pa.table(PEOPLE), **arguments)


def test_a_full_joins_key_holds_both_sides_exactly():
    instants = [pa.table({"k": pa.array([n], pa.timestamp(*kind))}) for n, kind in
                ((1, ("s", "Asia/Tokyo")), (2500, ("ms", "UTC")))]  # fmt: skip
    joined = skewjoin.join_tables(*instants, "k", "full", keep_order=True)
    assert joined["k"].type == pa.timestamp("ms", "Asia/Tokyo")
    assert joined["k"].cast(pa.int64()).to_pylist() == [1000, 2500]

    numbers = pa.table({"k": [Decimal("1.25")]}), pa.table({"k": [2**63 - 1]})
    joined = skewjoin.join_tables(*numbers, "k", "full", keep_order=True)
    assert joined["k"].to_pylist() == [Decimal("1.25"), 2**63 - 1]


@pytest.mark.parametrize(
    ("left", "right", "common"),
    [
        ("Int32", "int64", "Int64"),
        ("Float32", "float64", "Float64"),
        ("int32[pyarrow]", "Int64", "int64[pyarrow]"),
    ],
)
def test_a_full_joins_key_keeps_pandas_kind_of_type(left, right, common):
    frames = pd.DataFrame({"k": [1]}, dtype=left), pd.DataFrame({"k": [2]}, dtype=right)
    joined = skewjoin.join_tables(*frames, "k", "full", keep_order=True)
    assert (joined["k"].dtype, joined["k"].tolist()) == (common, [1, 2])


def test_polars_128_bit_integers_are_payload():
    right = pl.DataFrame({"k": [1], "v": pl.Series([2**100], dtype=pl.Int128)})
    joined = skewjoin.join_tables(pl.DataFrame({"k": [1, 2]}), right, "k", "left", keep_order=True)
    assert (joined["v"].dtype, joined["v"].to_list()) == (pl.Int128, [2**100, None])


@pytest.mark.parametrize("column", [pl.Series("k", [1]), pd.Series([1]), pa.chunked_array([[1]])])
def test_a_column_is_not_a_table(column):
    with pytest.raises(TypeError, match=r"right is a \w+, not a table"):
        skewjoin.join_tables(pa.table({"k": [1]}), column, "k")


def test_chunked_polars_columns_are_not_copied_into_one():
    left = pl.concat([pl.DataFrame({"k": [n], "v": [n / 2]}) for n in range(3)], rechunk=False)
    joined = skewjoin.join_tables(left, left[:1], "k", "left")
    assert left.n_chunks("all") == [3, 3]
    assert joined.n_chunks("all")[:2] == [3, 3]


@pytest.mark.parametrize("prefix", ["", "id", "four", "prefix", "elevenbytes", "twelve bytes"])
def test_short_string_views_join_as_strings_do(prefix):
    words = [prefix + end for end in ("", "1", "1\0")][: 13 - len(prefix)]
    others = [prefix[:-1], prefix + "2", prefix + "1" * 9, "X" + prefix[1:] + "1", "1" * 20, None]
    left = pl.DataFrame({"k": (words + others) * 9})
    joined = skewjoin.join_tables(left, pl.DataFrame({"k": words}), "k", keep_order=True)
    assert joined["k"].to_list() == [key for key in left["k"] if key in words]


def test_a_full_join_takes_polars_128_bit_keys():
    left, right = (pl.DataFrame({"k": pl.Series([n, 2**100], dtype=pl.Int128)}) for n in (1, 2))
    joined = skewjoin.join_tables(left, right, "k", "full", keep_order=True)
    assert (joined["k"].dtype, joined["k"].to_list()) == (pl.Int128, [1, 2**100, 2])


@pytest.mark.parametrize(("second", "ordered"), [(["lo"], False), (["hi", "top"], True)])
def test_merged_dictionaries_get_no_order_that_the_input_lacks(second, ordered):
    chunks = [pa.DictionaryArray.from_arrays([0], each, ordered=True) for each in (["hi"], second)]
    right = pa.table({"k": [0, 1], "v": pa.chunked_array(chunks)})
    joined = skewjoin.join_tables(pa.table({"k": [1, 0, 1]}), right, "k")
    assert joined["v"].type.ordered == ordered


def test_polars_is_refused_a_repeated_name():
    right = pa.table([[1], [2], [3]], ["k", "v", "v"])
    with pytest.raises(ValueError, match='several columns are named "v"'):
        skewjoin.join_tables(pl.DataFrame({"k": [1]}), right, "k")


@pytest.mark.parametrize(
    ("keys", "values", "columns"),
    [
        ([0] * 16_384 + [1] * 983_616, ["x" * 40, ""], 4),
        ([0, 1] * 135_000, [7, 8], 20),
        ([0, 1] * 65_536, [7, 8], 20),
    ],
    ids=["long strings first", "just past 2 MiB a column", "a power of two"],
)
def test_a_result_needs_little_more_memory_than_its_size(keys, values, columns):
    left = pa.table({"k": keys})
    right = pa.table({"k": [0, 1]} | {f"c{n}": values for n in range(columns)})
    size = skewjoin.join_tables(left, right, "k").select(right.column_names[1:]).nbytes
    limit = size * 5 // 4 + skewjoin.join(left, right, "k", threads=1).stats.peak_bytes + (2 << 20)
    joined = skewjoin.join_tables(left, right, "k", threads=1, memory_limit=limit)
    assert len(joined) == len(keys)


def test_an_empty_result_keeps_an_extension_type():
    left = pa.table({"k": [1], "v": pa.array([b"a" * 16], pa.uuid())})
    joined = skewjoin.join_tables(left, pa.table({"k": [2]}), on="k")
    assert (len(joined), joined.schema) == (0, left.schema)
    no_bits = duckdb.sql("SELECT '01'::BIT AS k WHERE false")
    assert len(skewjoin.join_tables(no_bits, no_bits, on="k")) == 0
