"""The advisor's diagnosis, its options and what it prints."""

import json
import re

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skewjoin
from advisor_support import rows_by
from skewjoin.advisor.dialects import DIALECTS
from skewjoin.cli import main
from support import DATA, needs_data, table


@needs_data
def test_real_joins(advise):
    votes = advise(
        DATA / "travel_se/votes.csv",
        DATA / "travel_se/users.csv",
        "--on UserId=Id --how left --dop 200",
    )
    assert (list(votes["findings"]), votes["output_rows"]) == (["nulls"], 566_062)
    overloads = {name: figures["overload"] for name, figures in votes["strategies"].items()}
    assert overloads["remapped"] < 1.5 < 100 < overloads["naive"]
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


def test_counts_give_the_same_answer(tmp_path, advise, capsys):
    database = duckdb.connect()
    (tmp_path / "counts").mkdir()
    assert main(["advise", "big", "small", "--on=k", "--profile-query", "--dialect=duckdb"]) == 0
    queries = capsys.readouterr().out.split(";")
    for name, content, query in zip(("big", "small"), skewed_tables(), queries, strict=False):
        pq.write_table(content, tmp_path / f"{name}.parquet")
        database.register(name, content)
        database.sql(query).write_csv(str(tmp_path / f"counts/{name}.csv"))
    flags = "--on k --how full --dop 50 --dialect duckdb --strategy remapped"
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


def test_a_product_join_under_placed_by():
    both = pa.table({"seq": np.arange(20_000) % 200, "user": np.arange(20_000) // 200})
    advice = skewjoin.advise(both, both, ["seq", "user"], dop=4, placed_by="user")
    assert (list(advice.findings), advice.placed_comparisons) == (["product_join"], 100 * 200**2)


def test_a_placed_key_may_be_listed_by_both_its_names():
    left = pa.table({"seq": np.arange(20_000) % 200, "user": np.arange(20_000) // 200})
    right = left.rename_columns(["seq", "id"])
    advice = skewjoin.advise(left, right, "user=id,seq", dop=4, placed_by="user,id")
    assert advice.placed_comparisons == 100 * 200**2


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
    names = ('sales."a.b"', "sj_salts")
    advice = skewjoin.advise(
        left, right, "k", how, dop=16, names=names, dialect="duckdb", strategy="remapped"
    )
    assert "sj2_salt" in advice.sql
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
    assert "FROM `sales`.`votes`" in printed
    assert "FROM `users`\n" in printed
    assert main(["advise", "a/t.csv", "b/t.csv", "--on", "k", "--profile-query"]) == 0
    assert re.findall("FROM `(.*)`", capsys.readouterr().out) == ["left_t", "right_t"]
    assert main(["advise", "a\nb", "c", "--on", "k", "--profile-query"]) == 2
    assert "is not a table name" in capsys.readouterr().err


def test_the_command_and_python_have_one_set_of_defaults(advise, tmp_path):
    left, right = tmp_path / "a.csv", tmp_path / "b.csv"
    left.write_text("a,c\n1,1\n2,1\n")
    right.write_text("b,c\n1,1\n2,2\n")
    printed = advise(left, right, "--on a=b,c --placed-by a,c")
    returned = skewjoin.advise(left, right, "a=b,c", placed_by="a,c").as_dict()
    assert printed == json.loads(json.dumps(returned))
    assert (printed["dop"], printed["dialect"], printed["output_rows"]) == (200, "spark", 1)


def test_left_on_and_right_on_are_literal():
    odd = table([1, 2], name="a=b,c")
    assert skewjoin.advise(odd, odd, left_on="a=b,c", right_on="a=b,c").output_rows == 2


def test_a_pandas_index_and_a_stream_that_is_both_sides():
    frame = pd.DataFrame({"k": [1, 1, 2], "v": [1, 2, 3]})
    assert skewjoin.advise(frame, frame.groupby("k").sum(), "k").output_rows == 3
    assert skewjoin.advise(*[pd.DataFrame([[1, 2], [1, 3]])] * 2, 0).output_rows == 4
    stream = table([1, 1, 2]).to_reader()
    assert skewjoin.advise(stream, stream, "k").output_rows == 5


@pytest.mark.parametrize("type", [pa.string(), pa.dictionary(pa.int8(), pa.string())])
def test_measuring_with_popular_keys(type):
    left = table(["hot"] * 500 + ["a", None], type)
    advice = skewjoin.advise(left, table(["hot", "a"]), "k", "left", dop=4, measure=True)
    assert all(figures["measured_seconds"] > 0 for figures in advice.strategies.values())


@pytest.mark.parametrize(
    "flags",
    [
        *(["--strategy=split", f"--dialect={name}"] for name in DIALECTS),
        ["--json"],
        ["--profile-query"],
        ["--on=absent"],
    ],
    ids=" ".join,
)
def test_no_control_character_reaches_the_terminal(tmp_path, capsys, flags):
    clear = "\x1b[2J\x9b\u202e"
    path = tmp_path / f"t{clear}.csv"
    path.write_text(f"k{clear}\n" + f"v{clear}\n" * 50 + "x\n")
    status = main(["advise", str(path), str(path), f"--on=k{clear}", *flags])
    printed = "".join(capsys.readouterr())
    assert status == (2 if flags == ["--on=absent"] else 0)
    assert "[2J" in printed
    assert printed.replace("\n", "").isprintable()
