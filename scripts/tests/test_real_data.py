import csv
import functools

import pyarrow as pa
import pyarrow.csv
import pytest

import skewjoin
from support import DATA, needs_data

pytestmark = needs_data

COLUMNS = {
    "inner": {"how": "inner"},
    "left_outer": {"how": "left"},
    "right_outer": {"how": "right"},
    "full_outer": {"how": "full"},
    "semi": {"how": "semi"},
    "anti": {"how": "anti"},
    "not_in": {"how": "not_in"},
    "inner_nulls_equal": {"nulls_equal": True},
}


@functools.cache
def read(name):
    empty_is_null = pyarrow.csv.ConvertOptions(null_values=[""], strings_can_be_null=True)
    return pyarrow.csv.read_csv(DATA / f"{name}.csv", convert_options=empty_is_null)


@pytest.mark.parametrize("strategy", skewjoin.STRATEGIES)
def test_expected_sizes(strategy):
    joins = list(csv.DictReader((DATA / "expected.csv").read_text().splitlines()))
    assert len(joins) == 8
    for row in joins:
        (left, left_on), (right, right_on) = (row[side].split(":") for side in ("left", "right"))
        tables = read(left), read(right)
        given = {
            "left_on": left_on.split("+"),
            "right_on": right_on.split("+"),
            "strategy": strategy,
            "dop": 5,
        }
        for column, options in COLUMNS.items():
            if column == "not_in" and "+" in left_on:
                with pytest.raises(ValueError, match="one key column"):
                    skewjoin.count(*tables, **given, **options)
                continue
            expected = int(row[column])
            assert skewjoin.count(*tables, **given, **options) == expected, (row, column)
            if expected < 10**7:
                assert len(skewjoin.join(*tables, **given, **options)) == expected, (row, column)


@pytest.mark.parametrize("strategy", skewjoin.STRATEGIES)
def test_votes_find_their_users(strategy):
    votes, users = read("travel_se/votes"), read("travel_se/users")
    pairs = skewjoin.join(
        votes, users, left_on="UserId", right_on="Id", how="left", strategy=strategy, dop=4
    )
    left, right = pa.chunked_array(pairs.left), pa.chunked_array(pairs.right)
    assert (len(right), len(right) - right.null_count) == (566_062, 13_343)
    assert votes["UserId"].take(left).equals(users["Id"].take(right))
