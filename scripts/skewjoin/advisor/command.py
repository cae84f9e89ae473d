"""Say what is skewed about a join, whether your engine copes, and if not, the SQL to paste.

Each side is a file, a folder or a glob of Parquet, CSV or TSV (which may end in .gz or .zst), or a
SELECT over such files. For data that stays on a cluster, run the queries that --profile-query
prints, and pass their results with --counts.

examples:
  skewjoin advise votes.csv users.parquet --on UserId=Id --how left
  skewjoin advise "SELECT * FROM 'votes/' WHERE year = 2024" users/ --on UserId=Id --dialect oracle
  skewjoin advise votes users --on UserId=Id --profile-query
  skewjoin advise votes.csv users.csv --counts --on UserId=Id --how left --strategy remapped
"""

import argparse
import json
import sys
from pathlib import Path

from skewjoin import KINDS
from skewjoin.advisor import present
from skewjoin.advisor.advice import DEFAULT_DIALECT, DEFAULT_DOP, advise
from skewjoin.advisor.dialects import DIALECTS
from skewjoin.advisor.join_sql import profile_query
from skewjoin.advisor.names import is_file_name, name_parts, sql_names
from skewjoin.advisor.queries import is_query
from skewjoin.advisor.rewrites import REWRITES
from skewjoin.errors import Exit, UsageError, printable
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
        metavar="N",
        help=f"workers or shuffle partitions (default: {DEFAULT_DOP})",
    )
    add(
        "--dialect",
        default=DEFAULT_DIALECT,
        choices=DIALECTS,
        help=f"the engine that runs the join (default: {DEFAULT_DIALECT})",
    )
    add("--strategy", choices=REWRITES, help="write this one's SQL, whatever is recommended")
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


def _print_profile_queries(arguments: argparse.Namespace) -> None:
    sources = arguments.left, arguments.right
    if any(map(is_query, sources)):
        raise UsageError("--profile-query takes the names of tables; make a view of the SELECT")
    names = sql_names(list(map(Path, sources)), arguments.names)
    for source, name, keys in zip(sources, names, parse_on(arguments.on), strict=True):
        table = name if arguments.names or is_file_name(source) else name_parts(source)
        print(present.printable_sql(profile_query(table, keys, arguments.dialect)))


def _print_advice(arguments: argparse.Namespace) -> None:
    folder = output_folder(arguments.report, "--report") if arguments.report else None
    advice = advise(
        arguments.left,
        arguments.right,
        arguments.on,
        arguments.how,
        dop=arguments.dop,
        dialect=arguments.dialect,
        strategy=arguments.strategy,
        names=arguments.names,
        placed_by=arguments.placed_by or (),
        counts=arguments.counts,
        null=arguments.null,
        as_text=arguments.text,
        row_bytes=arguments.row_bytes,
        measure=arguments.measure,
    )
    for warning in advice.warnings:
        print(f"skewjoin: warning: {printable(warning)}", file=sys.stderr)
    if folder:
        present.write_report(advice, folder)
    print(json.dumps(advice.as_dict(), indent=2) if arguments.json else present.as_text(advice))


def run(arguments: argparse.Namespace) -> Exit:
    try:
        if arguments.profile_query:
            _print_profile_queries(arguments)
        else:
            _print_advice(arguments)
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from error
    return Exit.FINE
