"""Categorical keys join by value, whether or not their codes can stand in for it."""

import itertools

import pandas as pd
import polars as pl
import pytest

import skewjoin
from skewjoin.categories import as_codes
from support import rows_of

LEFT, RIGHT = ["b", None, "a", "c", "b"], ["c", "b", None]
KEY = ("k",), ("k",)


def polars_frame(kind):
    return lambda values: pl.DataFrame({"k": pl.Series(values, dtype=kind)})


def pandas_frame(categories):
    return lambda values: pd.DataFrame({"k": pd.Categorical(values, categories)})


FRAMES = {
    "enum": polars_frame(pl.Enum(["a", "b", "c"])),
    "enum, reversed": polars_frame(pl.Enum(["c", "b", "a"])),
    "categorical": polars_frame(pl.Categorical),
    "categorical, apart": polars_frame(pl.Categorical(pl.Categories("apart"))),
    "strings": polars_frame(pl.String),
    "pandas": pandas_frame(["a", "b", "c"]),
    "pandas, reversed": pandas_frame(["c", "b", "a"]),
}


@pytest.mark.parametrize(("first", "second"), list(itertools.product(FRAMES, repeat=2)))
def test_any_two_kinds_join_by_value(first, second):
    left, right = FRAMES[first](LEFT), FRAMES[second](RIGHT)
    assert rows_of(skewjoin.join(left, right, on="k")) == [(0, 1), (3, 0), (4, 1)]
    assert skewjoin.count(left, right, on="k", nulls_equal=True) == 4
    assert (as_codes(left, right, KEY)[0] is not left) == (first == second != "strings")
    assert left.equals(FRAMES[first](LEFT))


def test_a_column_in_two_keys_keeps_its_values():
    left = FRAMES["enum"](LEFT)
    right = FRAMES["enum"](RIGHT).with_columns(text=pl.col("k").cast(pl.String))
    assert skewjoin.count(left, right, left_on=["k", "k"], right_on=["k", "text"]) == 3


@pytest.mark.parametrize("kind", ["enum", "pandas"])
def test_a_wrong_name_lists_the_columns(kind):
    with pytest.raises(ValueError, match='the columns are "k"'):
        skewjoin.join(FRAMES[kind](LEFT), FRAMES[kind](RIGHT), left_on="k", right_on="absent")


def test_a_name_is_no_pattern():
    frame = pl.DataFrame({"^k$": pl.Series(LEFT, dtype=pl.Categorical), "other": 0})
    assert skewjoin.count(frame, frame, on="^k$") == 6
