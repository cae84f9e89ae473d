"""Say what is skewed about a join of two files, which remedy wins, and the SQL to paste.

Files are CSV, TSV (either may end in .gz or .zst) or Parquet. For data that stays on a cluster,
run the queries that --profile-query prints, and pass their results with --counts.

examples:
  skewjoin advise votes.csv users.parquet --on UserId=Id --how left --dop 200
  skewjoin advise votes users --on UserId=Id --dialect spark --profile-query
  skewjoin advise votes.csv users.csv --counts --on UserId=Id --how left --dop 200 --dialect spark
"""

import argparse
import json
from pathlib import Path

from skewjoin import KINDS
from skewjoin.advisor import present
from skewjoin.advisor.advice import advise
from skewjoin.advisor.dialects import DIALECTS
from skewjoin.advisor.names import sql_names, tables_or_files
from skewjoin.advisor.rewrites import Schema, profile_query
from skewjoin.errors import Exit, UsageError
from skewjoin.files import output_folder
from skewjoin.tables import parse_on


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    add = parser.add_argument
    add("left", metavar="LEFT")
    add("right", metavar="RIGHT")
    add(
        "--on",
        required=True,
        action="append",
        metavar="KEY[=KEY][,...]",
        help="the key columns, left=right",
    )
    add(
        "--how",
        default="inner",
        choices=KINDS,
        metavar="KIND",
        help=f"{', '.join(KINDS)} (default: inner)",
    )
    add(
        "--dop",
        type=positive,
        default=200,
        metavar="N",
        help="workers or shuffle partitions (default: 200)",
    )
    add("--dialect", default="duckdb", choices=DIALECTS, help="of the SQL (default: duckdb)")
    add(
        "--names",
        nargs=2,
        metavar=("LEFT", "RIGHT"),
        help="the tables' names, such as sales.votes (default: the files' stems)",
    )
    add(
        "--null",
        action="append",
        default=[],
        metavar="TOKEN",
        help="text that means NULL; may be repeated",
    )
    add("--text", action="store_true", help="compare the keys of two text files as text")
    add("--placed-by", metavar="KEY[,...]", help="keys by which both tables are already placed")
    add(
        "--row-bytes",
        type=positive,
        metavar="N",
        help="for Spark's thresholds (default: from the files)",
    )
    add("--measure", action="store_true", help="also time each strategy here")
    add(
        "--profile-query",
        action="store_true",
        help="print the queries that count each table's keys",
    )
    add(
        "--counts", action="store_true", help="the files hold keys and a row_count column, not rows"
    )
    add("--json", action="store_true", help="print JSON")
    add("--report", type=Path, metavar="DIR", help="also write a page with pictures")


def run(arguments: argparse.Namespace) -> Exit:
    sources, keys = (arguments.left, arguments.right), parse_on(arguments.on)
    if arguments.profile_query:
        named = arguments.names
        names = sql_names(sources, named) if named else tables_or_files(sources)
        for name, columns in zip(names, keys, strict=True):
            print(f"{profile_query(Schema(name, columns, None), arguments.dialect)};")
        return Exit.FINE
    folder = arguments.report and output_folder(arguments.report, "--report")
    try:
        advice = advise(
            *sources,
            left_on=keys[0],
            right_on=keys[1],
            how=arguments.how,
            dop=arguments.dop,
            dialect=arguments.dialect,
            names=arguments.names,
            placed_by=arguments.placed_by.split(",") if arguments.placed_by else (),
            counts=arguments.counts,
            null=arguments.null,
            as_text=arguments.text,
            row_bytes=arguments.row_bytes,
            measure=arguments.measure,
            progress=True,
        )
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from error
    if folder:
        present.write_report(advice, folder)
    print(json.dumps(advice.as_dict(), indent=2) if arguments.json else present.as_text(advice))
    return Exit.FINE
