"""Seeded random joins of whole tables, row for row against DuckDB.

SKEWJOIN_SEEDS chooses the seeds, as in test_property.py.
"""

import random

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import skewjoin
from test_property import (
    FAMILIES,
    FIRST,
    GROUPS,
    LAST,
    disguise,
    draw_column,
    draw_options,
    draw_tables,
)

LARGE_ROWS = 70_000  # several morsels, and enough for a side to be packed


def nested(rng, size):
    text = rng.choice([pa.string(), pa.string_view()])
    lists = [["word" * n for n in range(i % 6)] for i in range(size)]

    structs = [{"x": i, "y": str(i)} for i in range(size)]
    kinds = [
        (rng.choice([pa.list_, pa.large_list])(text), lists),
        (pa.struct({"x": pa.int64(), "y": text}), structs),
        (pa.map_(pa.int64(), text), [list(enumerate(words)) for words in lists]),
    ]
    return [rng.choice(kinds)]


def draw_payload(rng, rows):
    kind, pool = rng.choice([*FAMILIES, nested])(rng, 40)[0]
    few = draw_column(rng, kind, pool, [rng.randrange(40) for _ in range(min(rows, 997))])
    return pa.concat_arrays([few] * (rows // 997 + 1))[:rows]


def draw_keys(rng):
    """Each side's key columns, and whether the sides' types are the same."""
    if rng.random() < 0.06:
        left, right = rng.choices([LARGE_ROWS, LARGE_ROWS, 30_000], k=2)
        spread = rng.choice([right, right * 10 // 9, 4 * right])
        keys = rng.choices(range(spread), k=left), rng.sample(range(right), right)
        return [pa.table({"k0": side}) for side in keys], True
    tables = list(draw_tables(rng))
    if rng.random() < 0.5:
        return tables, False
    cut = len(tables[0]) // 2
    return [tables[0][: cut + cut // 2], tables[0][cut // 2 :]], True


def draw_side(rng, keys, names):
    """The plain table, in which `n` numbers the rows, and the same in disguise."""
    columns = dict(zip(names, (column.combine_chunks() for column in keys.columns), strict=True))
    columns["n"] = pa.array(range(len(keys)), pa.int32())
    for name in rng.sample("pqrstuv", rng.choice([0, 2, 5])):
        columns[name] = draw_payload(rng, len(keys))
    disguised = {
        name: column if pa.types.is_nested(column.type) else disguise(rng, column)
        for name, column in columns.items()
    }
    return pa.table(columns), pa.table(disguised)


def query(plain, left_on, right_on, how):
    on = " AND ".join(f"a.{a} = b.{b}" for a, b in zip(left_on, right_on, strict=True))
    if how == "not_in":
        return f"FROM a WHERE {left_on[0]} NOT IN (SELECT b.{right_on[0]} FROM b)"
    if how in ("semi", "anti"):
        return f"FROM a {how} JOIN b ON {on}"
    shared = set(left_on) & set(right_on)
    left, right = (side.column_names for side in plain)
    chosen = [f"coalesce(a.{c}, b.{c}) AS {c}" if c in shared else f"a.{c}" for c in left]
    chosen += [f"b.{c} AS {c}{'_right' * (c in left)}" for c in right if c not in shared]
    return f"SELECT {', '.join(chosen)} FROM a {how} JOIN b ON {on}"


def assert_same_rows(database, found, sql, context):
    database.register("found", found)
    assert found.column_names == database.sql(sql).columns, context
    assert len(found) == len(database.sql(sql)), context
    assert not database.sql(f"FROM found EXCEPT ALL ({sql})").to_arrow_table().to_pylist(), context


def type_of(table, name):
    return table[name].dtype if isinstance(table, pl.DataFrame) else table[name].type


def assert_left_order(found, context):
    numbers = found["n"].to_pylist()
    assert numbers == sorted(numbers, key=lambda n: (n is None, n)), context


@pytest.mark.parametrize("group", range(GROUPS))
def test_tables_are_duckdbs(group):
    database = duckdb.connect(config={"threads": 1})
    for seed in range(FIRST + group, LAST, GROUPS):
        rng = random.Random(seed)
        keys, coalesced = draw_keys(rng)
        left_on = keys[0].column_names
        right_on = left_on if coalesced else [f"right_{name}" for name in left_on]
        plain, (left, right) = zip(
            draw_side(rng, keys[0], left_on), draw_side(rng, keys[1], right_on), strict=True
        )
        for name, table in zip("ab", plain, strict=True):
            database.execute(f"DROP TABLE IF EXISTS {name}")
            database.from_arrow(table).create(name)
        # Polars takes a date64 for a time, which cannot be compared with a date.
        as_polars = rng.random() < 0.25 and all(pa.date64() not in k.schema.types for k in keys)

        if as_polars:
            left, right = (pl.DataFrame(table) for table in plain)
        for how in rng.sample(skewjoin.KINDS, 3):
            if how == "not_in" and len(left_on) > 1:
                continue
            options = draw_options(rng) | {"left_on": left_on, "right_on": right_on}
            keep_order, context = rng.random() < 0.5, f"seed {seed}, {how}, {options}"
            joined = skewjoin.join_tables(left, right, how=how, keep_order=keep_order, **options)
            assert type(joined) is type(left)
            for name in set(plain[0].column_names) - set(left_on):
                assert type_of(joined, name) == type_of(left, name), context

            found = joined.to_arrow() if as_polars else joined
            found.validate(full=True)
            assert_same_rows(database, found, query(plain, left_on, right_on, how), context)
            if keep_order:
                assert_left_order(found, context)
