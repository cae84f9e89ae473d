"""Seeded random joins, pair for pair against DuckDB.

SKEWJOIN_SEEDS=first:last chooses the seeds. Each seed makes two tables, and joins them in every
kind under options of its own, and through the public operator.
"""

import decimal
import itertools
import os
import random
import struct
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pytest

import skewjoin
from support import ordered, rows_of

FIRST, LAST = map(int, os.environ.get("SKEWJOIN_SEEDS", "0:400").split(":"))
GROUPS = 8

INTEGERS = [getattr(pa, f"{u}int{bits}")() for u in ("", "u") for bits in (8, 16, 32, 64)]
DECIMALS = [pa.decimal128(30, 0), pa.decimal128(32, 3), pa.decimal64(12, 2), pa.decimal32(7, 1)]
EDGES = [
    sign * 2**bits + d
    for bits in (7, 8, 15, 16, 31, 32, 63, 64)
    for sign in (1, -1)
    for d in (-1, 0)
]
NANS = [struct.unpack("d", struct.pack("Q", b))[0] for b in (0x7FF8 << 48, (0xFFF8 << 48) + 5)]
TICKS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def numbers(rng, size):
    base, step = rng.choice([0, 0, -50, 2**40]), rng.choice([1, 1, 7, 2**32])
    pool = [base + step * i for i in range(size)] + rng.sample(EDGES, rng.choice([0, 0, 6]))
    pool += [
        decimal.Decimal(text) for text in rng.sample(["0.5", "1.25", "-2.125"], rng.randrange(3))
    ]

    def holds(type, value):
        if pa.types.is_decimal(type):
            scaled = value * 10**type.scale
            return scaled == int(scaled) and abs(scaled) < 10**type.precision
        low = -(2 ** (type.bit_width - 1)) if pa.types.is_signed_integer(type) else 0
        return isinstance(value, int) and low <= value < low + 2**type.bit_width

    return [
        (t, [v for v in pool if holds(t, v)]) for t in rng.choices(INTEGERS * 2 + DECIMALS, k=2)
    ]


def floats(rng, size):
    pool = [i / 4 for i in range(size)] + [-0.0, float("inf"), float("-inf"), 0.1, *NANS]
    return [(type, pool) for type in rng.choices([pa.float32(), pa.float64()], k=2)]


def texts(rng, size):
    prefix = rng.choice(["", "id", "customer-", "é" * 20])
    spell = rng.choice([str, lambda i: f"{i * 999_999_937}", lambda i: "ab"[i % 2] * (i // 2), hex])
    pool = [prefix + spell(i) for i in range(size)] + rng.sample(
        ["", "\0", prefix, "x" * 300], rng.randrange(3)
    )
    types = rng.choices([pa.string(), pa.large_string(), pa.string_view()], k=2)
    return [(type, rng.choice([pool, pool[: size // 2 + 1]])) for type in types]


def binaries(rng, size):
    width = rng.choice([3, 7, 8, 16])
    pool = [rng.randbytes(width) for _ in range(size)] + [bytes(width)]
    types = rng.choices([pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(width)], k=2)
    return [(t, pool if pa.types.is_fixed_size_binary(t) else [*pool, b"", b"\0"]) for t in types]


def timestamps(rng, size):
    zone = rng.choice([None, "UTC"])
    units = rng.choices(list(TICKS)[: 3 if zone else 4], k=2)
    nanoseconds = [(i - 3) * rng.choice(list(TICKS.values())) for i in range(size)]
    return [
        (pa.timestamp(u, zone), [n // TICKS[u] for n in nanoseconds if n % TICKS[u] == 0])
        for u in units
    ]


def dates(rng, size):
    kinds = [(pa.date32(), 1), (pa.date64(), 86_400_000)]
    return [(t, [(i - 5) * day for i in range(size)]) for t, day in rng.choices(kinds, k=2)]


def booleans(rng, size):
    return [(pa.bool_(), [False, True])] * 2


FAMILIES = [numbers] * 5 + [texts] * 3 + [floats, binaries, timestamps, dates, booleans]


def draw_column(rng, type, pool, picks, null_shares=(0, 0, 0, 0.05, 0.6, 1)):
    nulls = rng.choice(null_shares)
    values = [pool[p % len(pool)] if pool and rng.random() >= nulls else None for p in picks]
    return pa.array(values, type)


def disguise(rng, column):
    """The same values, sliced, chunked and perhaps dictionary-encoded."""
    cuts = [
        0,
        *sorted(rng.choices(range(len(column) + 1), k=rng.choice([0, 0, 1, 9]))),
        len(column),
    ]
    chunks = [column[begin:end] for begin, end in itertools.pairwise(cuts)]
    if (
        rng.random() < 0.2
        and not pa.types.is_floating(column.type)
        and column.type not in DECIMALS[2:]
    ):
        # pyarrow encodes the NULLs of a view column as empty strings.
        nulls = rng.choice(["mask"] if "view" in str(column.type) else ["mask", "encode"])
        chunks = [chunk.dictionary_encode(nulls) for chunk in chunks]
    return pa.chunked_array(chunks)


def draw_tables(rng):
    size = rng.choice([2, 30, 300])
    keys = [rng.choice(FAMILIES)(rng, size) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
    for side in range(2):
        rows = rng.choice([0, 1, 5, 60, 60, 250, 250, 1500 if size > 100 and not side else 100])
        hot = rng.choice([0, 0, 0.5])
        picks = [0 if rng.random() < hot else rng.randrange(2 * size) for _ in range(rows)]
        yield pa.table({f"k{i}": draw_column(rng, *key[side], picks) for i, key in enumerate(keys)})


def draw_options(rng):
    return {
        "strategy": rng.choice([*skewjoin.STRATEGIES, "shared"]),
        "dop": rng.choice([None, None, 1, 2, 3, 8, 64]),
        "build": rng.choice(["auto", "left", "right"]),
        "algorithm": rng.choice(skewjoin.ALGORITHMS),
        "isa": rng.choice(["auto", "auto", "scalar"]),
    }


def duckdb_rows(database, keys, how, nulls_equal):
    operator = "IS NOT DISTINCT FROM" if nulls_equal else "="
    on = " AND ".join(f"a.{key} {operator} b.{key}" for key in keys)
    query = {
        "semi": f"SELECT a.n FROM a WHERE EXISTS (FROM b WHERE {on})",
        "anti": f"SELECT a.n FROM a WHERE NOT EXISTS (FROM b WHERE {on})",
        "not_in": "SELECT a.n FROM a WHERE a.k0 NOT IN (SELECT k0 FROM b)",
    }.get(how, f"SELECT a.n, b.n FROM a {how} JOIN b ON {on}")
    return ordered(database.execute(query).fetchall())


def rows_in_batches(built, left, how, batches):
    """The whole join through a session, with a thread for each batch."""
    session, length = built.session(how), len(left) // batches + 1

    def probe(first):
        return [(row[0] + first, *row[1:]) for row in rows_of(session.probe(left[first:][:length]))]

    with ThreadPoolExecutor(batches) as pool:
        rows = [row for part in pool.map(probe, range(0, len(left), length)) for row in part]
    return ordered(rows + rows_of(session.finish()))


def load(database, name, table):
    numbered = table.append_column("n", pa.array(range(table.num_rows), pa.int32()))
    database.execute(f"DROP TABLE IF EXISTS {name}")
    database.from_arrow(numbered).create(name)


@pytest.fixture(scope="module")
def database():
    return duckdb.connect(config={"threads": 1})


@pytest.mark.parametrize("group", range(GROUPS))
def test_pairs_are_duckdbs(database, group):
    cases = 0
    for seed in range(FIRST + group, LAST, GROUPS):
        rng = random.Random(seed)
        plain = list(draw_tables(rng))
        keys = plain[0].column_names
        for name, table in zip("ab", plain, strict=True):
            load(database, name, table)
        left, right = (pa.table({k: disguise(rng, t[k].chunk(0)) for k in keys}) for t in plain)
        for how in skewjoin.KINDS:
            if how == "not_in" and len(keys) > 1:
                continue
            nulls_equal = how != "not_in" and rng.random() < 0.3
            expected = duckdb_rows(database, keys, how, nulls_equal)
            options = draw_options(rng) | {"on": keys, "how": how, "nulls_equal": nulls_equal}
            options |= {"popular_left": left[:3], "popular_right": rng.choice([None, right[:2]])}
            options["placed_by"] = rng.choice([None] * 7 + [1])
            context = f"seed {seed}, {how}, {left.schema.types}, {right.schema.types}"
            assert rows_of(skewjoin.join(left, right, **options)) == expected, context
            assert skewjoin.count(left, right, **options | draw_options(rng)) == len(expected), (
                context
            )
            built = skewjoin.build(right, keys, nulls_equal=nulls_equal, isa=options["isa"])
            assert rows_of(built.probe(left, how=how)) == expected, context
            assert rows_in_batches(built, left, how, seed % 3 + 1) == expected, context
            cases += 1
    print(f"{cases} cases")


def draw_chain(rng):
    """Tables whose columns k0 and k1 are each of one family, so that any two can be joined."""
    size = rng.choice([20, 200])
    families = [rng.choice(FAMILIES[:8])(rng, size) for _ in range(2)]
    tables = []
    for number in range(rng.choice([4, 4, 5])):
        rows = rng.choice([60, 40, 150, 150, 600 if size > 100 else 30])
        hot = 0.6 if number == 0 and rng.random() < 0.5 else 0
        picks = [0 if rng.random() < hot else rng.randrange(size) for _ in range(rows)]
        columns = [
            draw_column(rng, *family[rng.random() < 0.2], picks, (0, 0.03, 0.2))
            for family in families
        ]
        tables.append(pa.table(columns, ["k0", "k1"]))
    return tables


def draw_step(rng, number, visible):
    keys = rng.choice([["k0"], ["k0"], ["k0", "k1"], ["k0", "k0"], ["k0", "k1"], ["k1", "k0"]])
    how = rng.choice(["inner", "left", "left", "right", "right", "full", "full", "anti"])
    step = {
        "on": keys,
        "how": how,
        "left_table": rng.choices(visible, k=len(keys)),
        "nulls_equal": rng.random() < 0.2,
    }
    operator = "IS NOT DISTINCT FROM" if step["nulls_equal"] else "="
    on = " AND ".join(
        f"t{t}.{k} {operator} t{number}.{k}" for t, k in zip(step["left_table"], keys, strict=True)
    )
    return step, f" {how} JOIN t{number} ON {on}"


@pytest.mark.parametrize("group", range(GROUPS))
def test_chains_are_duckdbs(database, group):
    cases = stayed = 0
    for seed in range(FIRST + group, LAST, GROUPS):
        rng = random.Random(seed)
        plain = draw_chain(rng)
        for number, table in enumerate(plain):
            load(database, f"t{number}", table)
        tables = [
            pa.table({k: disguise(rng, t[k].chunk(0)) for k in t.column_names}) for t in plain
        ]
        visible, steps, source, explodes = [0], [], "t0", False
        for number in range(1, len(tables)):
            beyond = f"SELECT 1 FROM {source} LIMIT 1 OFFSET 1000000"
            explodes = explodes or (number > 2 and database.execute(beyond).fetchall())
            step, clause = draw_step(rng, number, visible)
            steps.append(skewjoin.Step(tables[number], **step))
            source += clause
            visible += [] if step["how"] in ("semi", "anti") else [number]
        if explodes:
            continue
        columns = ", ".join(f"t{t}.n" if t in visible else "NULL" for t in range(len(tables)))
        expected = database.execute(f"SELECT {columns} FROM {source} LIMIT 30000").fetchall()
        for strategy in ("naive", "adaptive", None) if len(expected) < 30000 else ():
            options = draw_options(rng)
            options["strategy"] = strategy or options["strategy"]
            chained = skewjoin.chain(tables[0], steps, **options)
            found = zip(*(pa.chunked_array(rows).to_pylist() for rows in chained.rows), strict=True)
            assert Counter(found) == Counter(expected), f"seed {seed}, {options}, {source}"
            cases += 1
            stayed += any(s.exchanges[0] is None and s.exchanges[1] for s in chained.stats[1:])
    print(f"{cases} cases")
    assert stayed > cases / 20
