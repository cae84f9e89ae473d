"""Time the advisor, and check its advice on Spark. Exits with 1 if a target is missed.

parquet   `skewjoin advise` on 100M rows joined to 10M must take under 5 s
spark     on Spark in local mode, with default SQL settings, each plan must be the one
          predicted, and the recommended SQL at most 10% slower than the plain join
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import skewjoin

M = 1_000_000
FILES = 8
MOST_SECONDS, MOST_SLOWDOWN = 5.0, 1.10
RANDOM = np.random.default_rng(1)


def keys(rows: int, distinct: int, popular: float = 0, nulls: float = 0) -> pa.Array:
    """Uniform random keys, but a fraction `popular` share one key and `nulls` are NULL."""
    draw = RANDOM.random(rows)
    values = np.where(draw < popular, 7, RANDOM.integers(distinct, size=rows))
    return pa.array(values, mask=draw > 1 - nulls)


def table(key: Any, columns: int = 1) -> pa.Table:
    """A key column k, and `columns` random integer columns v0, v1 and so on."""
    others = {f"v{n}": RANDOM.integers(1 << 62, size=len(key)) for n in range(columns)}
    return pa.table({"k": key} | others)


def table_with_text(key: Any) -> pa.Table:
    """A table with a column of repeated text, which is far larger in memory than in Parquet."""
    texts = pa.array([RANDOM.bytes(100).hex() for _ in range(5000)])
    return table(key).append_column("text", texts.take(RANDOM.integers(len(texts), size=len(key))))


def dimension(rows: int) -> pa.Table:
    """A table with one row for each key from 0 to `rows` - 1."""
    return table(np.arange(rows))


@dataclass(frozen=True)
class Case:
    how: str
    tables: Callable[[], list[pa.Table]]  # named a, b and c; the join is of a and b
    left: str | None = None  # a SELECT in place of a
    right: str | None = None
    csv: bool = False


def chain_tables() -> list[pa.Table]:
    return [table(keys(6 * M, 10 * M)), dimension(M), dimension(M)]


FIRST_JOIN = "SELECT a.v0, c.v0 % 1000000 AS k FROM '{a}' a LEFT JOIN '{c}' c ON a.k = c.k"
CASES = {
    "small side": Case("inner", lambda: [table(keys(8 * M, M // 2, 0.6)), dimension(M // 2)]),
    "filtered side": Case(
        "left",
        lambda: [table(keys(8 * M, 2 * M, 0.6)), dimension(2 * M)],
        right="SELECT * FROM '{b}' WHERE k < 100000",
    ),
    "not in": Case("not_in", lambda: [table(keys(8 * M, M, 0.6)), dimension(M)]),
    "wide rows": Case("inner", lambda: [table(keys(5 * M, M, 0.8), 10), dimension(M)]),
    "repeated text": Case("inner", lambda: [table_with_text(keys(6 * M, M, 0.8)), dimension(M)]),
    "text in dimension": Case(
        "left", lambda: [table(keys(8 * M, M, 0.6)), table_with_text(np.arange(M))]
    ),
    "short task": Case("full", lambda: [table(keys(M, M, 0.6)), dimension(M)]),
    "popular key": Case("inner", lambda: [table(keys(8 * M, M, 0.6)), dimension(M)]),
    "large broadcast": Case("left", lambda: [table(keys(13 * M, 4 * M, 0.3)), dimension(4 * M)]),
    "too large": Case("inner", lambda: [table(keys(10 * M, 5 * M, 0.7)), dimension(5 * M)]),
    "nulls": Case("left", lambda: [table(keys(8 * M, 5 * M, nulls=0.75)), dimension(5 * M)]),
    "mild key": Case("full", lambda: [table(keys(20 * M, M, 0.12)), dimension(M)]),
    "full join": Case("full", lambda: [table(keys(8 * M, M, 0.5, 0.2)), dimension(M)]),
    "right join": Case("right", lambda: [table(keys(5 * M, M, 0.8), 10), dimension(M)]),
    "anti join": Case("anti", lambda: [table(keys(8 * M, 2 * M, 0.6)), dimension(2 * M)]),
    "few keys": Case("full", lambda: [table(keys(10 * M, 3)), dimension(M)]),
    "explosion": Case("inner", lambda: [table(keys(2 * M, M, 0.005)) for _ in "ab"]),
    "csv": Case("left", lambda: [table(keys(5 * M, M, 0.6)), dimension(M)], csv=True),
    "csv, full": Case("full", lambda: [table(keys(5 * M, M, nulls=0.6)), dimension(M)], csv=True),
    "csv, alike": Case("full", lambda: [table(keys(5 * M, M, 0.6)), dimension(3 * M)], csv=True),
    "outer chain": Case("left", chain_tables, FIRST_JOIN),
    "full chain": Case("full", chain_tables, FIRST_JOIN),
}


def write(contents: pa.Table, folder: Path, csv: bool = False) -> Path:
    """Writes the table into a new folder, as FILES files of about equal length."""
    folder.mkdir()
    step = -(-len(contents) // FILES)
    for number in range(FILES):
        part = contents.slice(number * step, step)
        if csv:
            pyarrow.csv.write_csv(part, folder / f"part-{number}.csv")
        else:
            pq.write_table(part, folder / f"part-{number}.parquet")
    return folder


def run_on_spark(spark: Any, sql: str) -> tuple[float, int, str]:
    """Computes the whole result. Returns the seconds, the row count and the top join's plan."""
    start = time.perf_counter()
    execution = spark.sql(sql)._jdf.queryExecution()
    rows = execution.toRdd().count()
    seconds = time.perf_counter() - start
    join = re.findall(r"\w+Join\S*", execution.executedPlan().toString())[0]
    plan = "broadcast" if "Broadcast" in join else "spread" if "skew=true" in join else "hash"
    return seconds, rows, plan


def check_case(spark: Any, name: str, folder: Path, arguments: argparse.Namespace) -> bool:
    """Runs one case on Spark, prints its line, and returns whether it met the targets."""
    case, paths = CASES[name], {}
    for stem, contents in zip("abc", case.tables(), strict=False):
        paths[stem] = write(contents, folder / stem, case.csv)
        reader = spark.read.format("csv" if case.csv else "parquet")
        reader = reader.options(header=True, inferSchema=True)
        reader.load(str(paths[stem])).createOrReplaceTempView(stem)
    sides = [(case.left or "{a}").format(**paths), (case.right or "{b}").format(**paths)]
    advice = skewjoin.advise(sides[0], sides[1], "k", case.how)
    timed = ["naive", advice.recommended, *arguments.also]
    queries = {s: skewjoin.advise(sides[0], sides[1], "k", case.how, strategy=s).sql for s in timed}
    runs: dict[str, list[tuple[float, int, str]]] = {strategy: [] for strategy in queries}
    for _ in range(arguments.repetitions if len(queries) > 1 else 1):
        for strategy, sql in queries.items():
            runs[strategy].append(run_on_spark(spark, sql))
    seconds = {s: statistics.median(run[0] for run in each) for s, each in runs.items()}
    predicted, plan = advice.engines["spark"].plan, runs["naive"][0][2]
    passed = (
        plan == predicted
        and all(run[1] == advice.output_rows for each in runs.values() for run in each)
        and seconds[advice.recommended] <= MOST_SLOWDOWN * seconds["naive"]
    )
    print(
        f"{name:<18} {case.how:<7} {'+'.join(advice.findings):<29} {predicted:<10} {plan:<10} "
        f"{advice.recommended:<12} {', '.join(f'{s} {t:.2f}' for s, t in seconds.items())}"
        f"{'' if passed else '  MISSED'}",
        flush=True,
    )
    return passed


def check_spark(scratch: Path, arguments: argparse.Namespace) -> bool:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[*]").config("spark.driver.host", "127.0.0.1")
    spark = (
        # In the default heap of 1 GB, some of the plain outer joins run out of memory.
        builder.config("spark.driver.memory", "4g")
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    print(f"Spark {spark.version}, {spark.sparkContext.defaultParallelism} cores")
    # Warm up the JVM, so that the first case is not charged for compiling Spark's own code.
    spark.read.parquet(str(write(dimension(2 * M), scratch / "w"))).createOrReplaceTempView("w")
    run_on_spark(spark, "SELECT * FROM w a FULL JOIN w b ON a.k = b.v0")
    print(
        f"{'case':<18} {'join':<7} {'findings':<29} {'predicted':<10} {'plan':<10} "
        f"{'recommended':<12} measured seconds"
    )
    results = []
    for name in arguments.case or CASES:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            results.append(check_case(spark, name, Path(folder), arguments))
    spark.stop()
    return all(results)


def check_parquet(scratch: Path, arguments: argparse.Namespace) -> bool:
    left, right = scratch / "left.parquet", scratch / "right.parquet"
    pq.write_table(table(keys(100 * M, 10 * M, 0.3, 0.1), 0), left)
    pq.write_table(dimension(10 * M), right)
    command = [sys.executable, "-m", "skewjoin", "advise", str(left), str(right), "--on=k"]
    times = []
    for _ in range(arguments.repetitions):
        start = time.perf_counter()
        subprocess.run([*command, "--how=left"], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    print(f"100M rows joined to 10M, measured seconds: {', '.join(f'{t:.2f}' for t in times)}")
    return statistics.median(times) < MOST_SECONDS


def main() -> int:
    checks = {"parquet": check_parquet, "spark": check_spark}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("check", choices=checks)
    add("--case", action="append", choices=CASES, metavar="NAME", help="only these Spark cases")
    add("--also", action="append", default=[], metavar="STRATEGY", help="time this rewrite too")
    add("--repetitions", type=int, default=5, metavar="N", help="default: 5")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if checks[arguments.check](Path(scratch), arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
