import datetime
import decimal
import gzip
import json
import random
import re
from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot

import skewjoin
from skewjoin.advisor.dialects import DIALECTS
from skewjoin.advisor.inputs import Reading, read_sides
from skewjoin.advisor.profile import take_profile
from skewjoin.advisor.rewrites import Rewriter, Schema
from skewjoin.cli import main
from support import DATA, needs_data, table


@pytest.fixture
def advise(capsys):
    def run(left, right, flags):
        status = main(["advise", str(left), str(right), "--json", *flags.split()])
        printed = capsys.readouterr()
        return json.loads(printed.out) if status == 0 else (status, printed.err)

    return run


@needs_data
def test_real_joins(advise):
    votes = advise(
        DATA / "travel_se/votes.csv",
        DATA / "travel_se/users.csv",
        "--on UserId=Id --how left --dop 200",
    )
    assert (list(votes["findings"]), votes["output_rows"]) == (["nulls"], 566_062)
    assert (
        votes["strategies"][votes["recommended"]]["overload"]
        < 1.5
        < 100
        < votes["strategies"]["naive"]["overload"]
    )
    flights, planes = (DATA / f"nycflights13/{name}.csv" for name in ("flights", "planes"))
    origins = advise(flights, flights, "--on origin --dop 200")
    assert (list(origins["findings"]), origins["output_rows"]) == (
        ["few_keys", "output_explosion"],
        37_938_247_310,
    )
    tails = advise(flights, planes, "--on tailnum --dop 4")
    assert (tails["findings"], tails["recommended"], tails["output_rows"]) == ({}, "naive", 284_170)


def skewed_tables():
    """No key is near a threshold, where a sample and a count could disagree."""
    rng = np.random.default_rng(1)
    keys = np.where(
        rng.random(400_000) < 0.6,
        rng.choice([5, 5, 9], 400_000),
        rng.integers(60_000, size=400_000),
    )
    return table(pa.array(keys, mask=rng.random(len(keys)) < 0.3)), table(np.arange(50_000))


@pytest.mark.parametrize("how", ["inner", "full", "anti"])
def test_forecasts_are_what_the_joins_count(how):
    left, right = skewed_tables()
    advice = skewjoin.advise(left, right, "k", how, dop=16)
    assert list(advice.strategies.values()) == sorted(
        advice.strategies.values(), key=lambda s: round(s["overload"], 2)
    )
    for strategy in advice.strategies.keys() - {"prpd"}:
        stats = skewjoin.join(left, right, "k", how, strategy=strategy, dop=16).stats
        tolerance = 1e-9 if strategy == "naive" else 0.04
        assert advice.strategies[strategy]["overload"] == pytest.approx(
            stats.overload, rel=tolerance
        )
        assert advice.output_rows == stats.output_rows


POOLS = [
    [-1, -10_000, 0, 7, 2**62, *range(100, 140)],
    ["O'Brien", 'say "x"', "back\\slash", "'; DROP TABLE t; --", "", "é", *map(str, range(40))],
    [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(40)],
    [decimal.Decimal(n) / 4 for n in range(-20, 20)],
    [float("nan"), 0.1, float("inf"), *(n / 3 for n in range(40))],
    [bytes([n, 39, 0]) for n in range(40)],
]


def draw_table(rng, pool, keys, hot):
    rows = rng.choice([0, 150, 300, 300])
    nulls = rng.choice([0, 0.3])
    picks = [rng.choice(hot) if rng.random() < 0.5 else rng.choice(pool) for _ in range(rows)]
    type = pa.array(pool).type
    columns = {
        key: pa.array([None if rng.random() < nulls else v for v in picks], type) for key in keys
    }
    return pa.table(columns | {"select": pa.array(range(rows), pa.int32())})


def rows_by(database, query):
    return Counter(map(repr, database.execute(query).fetchall()))


@pytest.mark.parametrize("how", skewjoin.KINDS)
def test_rewrites_give_the_plain_joins_rows(how):
    database, names = duckdb.connect(), ['the "left"', "r"]
    for seed in range(12):
        rng, pool = random.Random(seed), POOLS[seed % len(POOLS)]
        keys = (
            [["a b", "order"], ["x", "y"]]
            if seed % 4 == 3 and how != "not_in"
            else [["a b"], ["x"]]
        )
        tables = [draw_table(rng, pool, each, rng.sample(pool[:5], 2)) for each in keys]
        sides = read_sides(tables, keys, [False, False], Reading())
        schemas = [
            Schema([n], s.keys, s.columns if seed % 2 else None)
            for n, s in zip(names, sides, strict=True)
        ]
        profile = take_profile(sides, how, 8, None)
        rewriter = Rewriter(schemas, how, profile, "duckdb")
        queries = [rewriter.write(strategy) for strategy in rewriter.expressible()]
        # They hold for the tables that they were made for, and for later contents too.
        for contents in (tables, [draw_table(rng, pool[2:], each, pool[2:4]) for each in keys]):
            for name, content in zip(names, contents, strict=True):
                database.register(name, content)
            plain, *others = (rows_by(database, query) for query in queries)
            assert plain.total() == skewjoin.count(
                *contents, left_on=keys[0], right_on=keys[1], how=how
            )
            assert all(rows == plain for rows in others), seed
        for dialect in DIALECTS if seed < 4 else ():
            rewriter = Rewriter(schemas, how, profile, dialect)
            for query in map(rewriter.write, rewriter.expressible()):
                assert "SJ_" not in query
                assert len(sqlglot.parse(query, read=dialect)) == 1


def test_just_broadcast_is_an_answer_unless_the_side_is_kept():
    left, right = table(np.arange(100_000) % 3), table([0, 1, 2])
    advice = skewjoin.advise(left, right, "k", dop=64, dialect="spark", names=["big", "tiny"])
    assert advice.recommended == "broadcast"
    assert "/*+ BROADCAST(small) */" in advice.sql
    assert skewjoin.advise(left, right, "k", "right", dop=64).recommended != "broadcast"


def test_counts_give_the_same_answer(tmp_path, advise, capsys):
    database = duckdb.connect()
    (tmp_path / "counts").mkdir()
    assert main(["advise", "big", "small", "--on", "k", "--profile-query"]) == 0
    queries = capsys.readouterr().out.split(";")
    for name, content, query in zip(("big", "small"), skewed_tables(), queries, strict=False):
        pq.write_table(content, tmp_path / f"{name}.parquet")
        database.register(name, content)
        database.sql(query).write_csv(str(tmp_path / f"counts/{name}.csv"))
    flags = "--on k --how full --dop 50 --row-bytes 80"
    from_rows = advise(tmp_path / "big.parquet", tmp_path / "small.parquet", flags)
    from_counts = advise(
        tmp_path / "counts/big.csv", tmp_path / "counts/small.csv", f"{flags} --counts"
    )
    assert rows_by(database, from_rows.pop("sql")) == rows_by(database, from_counts.pop("sql"))
    assert from_rows == from_counts


def test_counts_in_the_billions(tmp_path, advise):
    path = tmp_path / "t.csv"
    path.write_text("key,count\n1,90000000000\n2,7\n,5000000000\n")
    found = advise(path, path, "--on key --counts --how left")
    assert found["output_rows"] == 90_000_000_000**2 + 49 + 5_000_000_000
    path.write_text("key,count\n1,-4\n")
    assert "'-4' is not a whole number" in advise(path, path, "--on key --counts")[1]


@pytest.mark.parametrize(
    ("how", "hot_rows", "oracle", "spark"),
    [
        ("inner", 10**8, True, True),
        ("left", 10**8, False, True),
        ("right", 10**8, False, False),
        ("full", 10**8, False, False),
        ("inner", 10**5, False, False),
    ],
)
def test_engines_own_handling(how, hot_rows, oracle, spark):
    left = pa.table({"k": np.arange(5000), "count": [hot_rows] + [10_000] * 4999})
    right = pa.table({"k": np.arange(5000), "count": [1000] * 5000})
    found = skewjoin.advise(left, right, "k", how, dop=200, counts=True).engines
    assert (found["oracle"].fires, found["spark"].fires) == (oracle, spark)


def test_a_product_join_under_placed_by():
    both = pa.table({"seq": np.arange(20_000) % 200, "user": np.arange(20_000) // 200})
    advice = skewjoin.advise(both, both, ["seq", "user"], dop=4, placed_by="user")
    assert (list(advice.findings), advice.placed_comparisons) == (["product_join"], 100 * 200**2)


CLEAN = "Id,User\n1,7\n2,7\n3,\n4,-1\n5,8\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "blank lines": CLEAN.replace("\n2", "\n\n2") + "\n\n",
    "title": "Votes in May\n\n" + CLEAN,
    "case": CLEAN.upper(),
    "quoted": '"Id","User"\n"1","7"\n"2","7"\n"3",""\n"4","-1"\n"5","8"\n',
}


@pytest.fixture
def against_users(tmp_path, advise):
    (tmp_path / "users.csv").write_text("Id\n7\n-1\n")

    def run(content, flags="", name="votes.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found = advise(tmp_path / name, tmp_path / "users.csv", f"--on User=Id --how left {flags}")
        return (
            found
            if isinstance(found, tuple)
            else found | {"sql": found["sql"].lower(), "engines": None}
        )

    return run


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(against_users, form):
    assert against_users(SAVED[form]) == against_users(CLEAN)


def test_compression_null_tokens_and_odd_names(against_users):
    clean = against_users(CLEAN)
    assert (clean["output_rows"], clean["null_rows"]) == (5, [1, 0])
    assert against_users(gzip.compress(CLEAN.encode()), name="votes.csv.gz") == clean
    assert against_users(CLEAN.replace("3,", "3,NA"), "--null NA") == clean
    assert against_users(CLEAN, name="it's [1]*.csv")["strategies"] == clean["strategies"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("User", "Who"), "no column is named 'User'; the columns are 'Id', 'Who'"),
        (CLEAN.replace("3,", "3,NA"), "pass --null 'NA'"),
        (CLEAN.replace(",7", ",7.0"), "holds '7.0'"),
        (CLEAN.replace(",8", ",#REF!"), "pass --null '#REF!'"),
        (CLEAN.replace(",8", ",\uff18"), "plain integers"),
        (CLEAN + ",\n", "1 blank lines or empty rows"),
        ("User\n7\n\n8\n", "1 blank lines or empty rows"),
        ("", "is empty"),
    ],
)
def test_ambiguous_files_name_the_cause(against_users, content, message):
    status, text = against_users(content)
    assert status == 2
    assert message in text


def test_no_key_is_changed_by_guessing(tmp_path, advise):
    left, right, numbers = (tmp_path / name for name in ("a.csv", "b.csv", "c.parquet"))
    left.write_text("k\n007\n7\n12345678901234567890\n12345678901234567891\n")
    right.write_text("k\n7\n12345678901234567890\n")
    assert advise(left, right, "--on k")["output_rows"] == 2
    pq.write_table(table([7]), numbers)
    assert "holds '007'" in advise(left, numbers, "--on k")[1]


def test_text_measurement_and_report(tmp_path, capsys):
    path = tmp_path / "t.csv"
    path.write_text("k\n" + "<b>\n" * 300 + "x\n")
    assert (
        main(
            [
                "advise",
                str(path),
                str(path),
                "--on",
                "k",
                "--dop",
                "4",
                "--measure",
                "--report",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )
    text = capsys.readouterr().out
    assert "measured ms" in text
    assert "Recommended: " in text
    page = (tmp_path / "out/index.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


@pytest.mark.parametrize("how", ["inner", "full", "semi"])
def test_a_rewrite_hides_none_of_the_users_names(how):
    left = pa.table({"k": [0] * 2000 + list(range(1000)), "SJ_salt": range(3000)})
    right = pa.table({"k": range(1000), "sj1_copies": range(1000)})
    database = duckdb.connect()
    database.execute("CREATE SCHEMA sales")
    for name, data in (('sales."a.b"', left), ("sj_salts", right)):
        database.register("data", data)
        database.execute(f"CREATE TABLE {name} AS FROM data")
    advice = skewjoin.advise(left, right, "k", how, dop=16, names=('sales."a.b"', "sj_salts"))
    assert advice.recommended == "remapped"
    plain = f'FROM sales."a.b" AS l {how} JOIN sj_salts AS r ON l.k = r.k'
    assert rows_by(database, advice.sql) == rows_by(database, plain)


def test_files_of_one_stem_and_repeated_keys(advise, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "t.csv").write_text("k,j\n1,1\n2,1\n")
    a, b = (tmp_path / folder / "t.csv" for folder in "ab")
    assert advise(a, a, "--on k")["tables"] == ["t", "t"]
    both = advise(a, b, "--on k --on j")
    assert (both["tables"], both["output_rows"]) == (["left_t", "right_t"], 2)


def test_a_profile_query_keeps_the_schema(capsys):
    assert main(["advise", "sales.votes", "users.csv", "--on", "k", "--profile-query"]) == 0
    printed = capsys.readouterr().out
    assert 'FROM "sales"."votes"' in printed
    assert 'FROM "users"\n' in printed
    assert main(["advise", "a/t.csv", "b/t.csv", "--on", "k", "--profile-query"]) == 0
    assert re.findall('FROM "(.*)"', capsys.readouterr().out) == ["left_t", "right_t"]
    assert main(["advise", "a\nb", "c", "--on", "k", "--profile-query"]) == 2
    assert "is not a table name" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"k\ncaf\xe9\n", "not UTF-8"),
        (b"k\n1\nTotal\n", "sums up the others"),
    ],
)
def test_a_bad_file_is_told_its_fault(advise, tmp_path, content, message):
    (tmp_path / "good.csv").write_text("k\n1\n")
    (tmp_path / "bad.csv").write_bytes(content)
    status, printed = advise(tmp_path / "good.csv", tmp_path / "bad.csv", "--on k")
    assert status == 2
    assert message in printed
