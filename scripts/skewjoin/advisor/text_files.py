"""Reads a table from CSV or TSV files.

DuckDB's parser reads every field as text, in strict mode and with format detection off, so that a
malformed line is an error and is never silently skipped.
"""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from skewjoin.advisor.columns import folded
from skewjoin.advisor.database import BATCH_ROWS, connect
from skewjoin.advisor.headers import Header, find_header
from skewjoin.advisor.parts import Part, compression_of, is_sparks
from skewjoin.advisor.text_keys import as_own_type
from skewjoin.errors import UsageError

MOST_WATCHED_COLUMNS = 8  # numeric columns that are checked for a line of units or a total
# How programs write a missing number. In a numeric column, these words do not mark a line of units
# or a total. In a key, they are NULL only if --null says so.
MISSING_NUMBERS = (*pyarrow.csv.ConvertOptions().null_values, "\\N")
# Quoting styles: the quote character, and the character that escapes it within a quoted field.
RFC_4180, SPARKS, UNQUOTED = ('"', '"'), ('"', "\\"), ("", "")


@dataclass(frozen=True)
class Reading:
    """The options for reading one side: --null, --text and --counts, and what the join keeps."""

    null: Sequence[str] = ()
    as_text: bool = False
    counts: bool = False
    keeps_nulls: bool = False  # the join returns this side's rows whose key is NULL

    @property
    def empty_rows(self) -> Literal["drop", "keep", "refuse"]:
        """What to do with blank lines, which may or may not be rows whose key is NULL.

        The doubt matters only if the join would return such rows.
        """
        if self.counts:
            return "drop"
        if "" in self.null:
            return "keep"
        return "refuse" if self.keeps_nulls else "drop"


def _describe_error(error: duckdb.Error) -> str:
    """DuckDB's description of a bad line, without its advice on options that the advisor lacks."""
    text = str(error).removeprefix("Invalid Input Error: ")
    if "not utf-8" in text:
        return f"it is not UTF-8 ({text.splitlines()[0]})"
    if "state machine" in text:
        return "it has mixed line ends, or a quote out of place"
    lines = text.partition("\nPossible")[0].strip().splitlines()
    return "; ".join(line[:200] for line in dict.fromkeys([*lines[:2], lines[-1]]))


def _has_quoted_field(table: pa.Table) -> bool:
    texts = (column for column in table.columns if pa.types.is_string(column.type))
    return any(pc.any(pc.starts_with(column, '"')).as_py() for column in texts)


def _refuse_row_count(path: Path, lines: pa.ChunkedArray) -> None:
    """Refuses a SQL client's footer, such as `(2 rows)`, which parses as a row of one column."""
    last = "".join(lines.drop_null()[-1:].to_pylist())
    if re.search(r"\b\d+ rows?\b", last):
        raise UsageError(
            f"{path} holds {last!r} on its last line, which counts the lines above it; remove "
            "that line, or pass --text if it is a key"
        )


class TextFiles:
    """A table in text files. It has the same interface as `ParquetFiles`."""

    is_text = True

    def __init__(
        self, path: Path, parts: list[Part], keys: Sequence[str], reading: Reading
    ) -> None:
        """`keys` are column names that identify the header line, which may be below a title."""
        self.reading = reading
        headers = []
        for part in parts:
            try:
                headers.append((part, find_header(part.path, keys)))
            except UnicodeError as error:
                raise UsageError(
                    f"cannot read {part.path}: it is not UTF-8 text (plain, .gz or .zst) or Parquet"
                ) from error
            except (OSError, csv.Error) as error:
                raise UsageError(f"cannot read {part.path}: {error}") from error
        # Spark writes an empty file for an empty partition.
        self._parts = [(part, header) for part, header in headers if header.names]
        if not self._parts:
            raise UsageError(f"{path} is empty")
        first, names = self._parts[0][0], self._parts[0][1].names
        for part, header in self._parts:
            if sorted(header.names) != sorted(names):
                raise UsageError(
                    f"{first.path} and {part.path} have different first lines, {names} and "
                    f"{header.names}; each file needs the same header, or, if they have none, "
                    "name the keys _c0, _c1 and so on"
                )
        self.in_folders = [name for name in first.partition if name not in names]
        self.untyped = [*names, *self.in_folders]
        self.schema = pa.schema([(name, pa.string()) for name in self.untyped])

    def _parse(
        self,
        database: duckdb.DuckDBPyConnection,
        part: Part,
        header: Header,
        select: str,
        limit: str = "",
    ) -> pa.Table:
        """Runs `select` on the file, under the first quoting style that parses without an error."""
        parameters = {
            # DuckDB treats the path as a glob, so wildcard characters are escaped as [*].
            "path": "".join(f"[{c}]" if c in "*?[" else c for c in str(part.path.absolute())),
            "compression": compression_of(part.path) or "none",
            "records": header.records,
            "separator": header.separator,
            "columns": {f"c{place}": "VARCHAR" for place in range(len(header.names))},
        }
        query = (
            f"SELECT {select} FROM read_csv($path, auto_detect = false, header = false, "
            "strict_mode = true, compression = $compression, skip = $records, delim = $separator, "
            "quote = $quote, escape = $escape, columns = $columns, allow_quoted_nulls = false, "
            f"hive_partitioning = false) {limit}"
        )
        errors: list[duckdb.Error] = []

        def try_quotings(*quotings: tuple[str, str]) -> pa.Table | None:
            for quote, escape in quotings:
                try:
                    given = parameters | {"quote": quote, "escape": escape}
                    return database.sql(query, params=given).to_arrow_table(BATCH_ROWS)
                except duckdb.Error as error:
                    errors.append(error)
            return None

        # A TSV file may have no quoting at all, and then a quote is an ordinary character.
        unquoted = try_quotings(UNQUOTED) if header.separator == "\t" else None
        if unquoted is not None and not _has_quoted_field(unquoted):
            return unquoted
        if is_sparks(part.path):
            quoted = try_quotings(SPARKS, RFC_4180)
        else:
            quoted = try_quotings(RFC_4180, SPARKS)
        if unquoted is not None and quoted is not None and len(unquoted) != len(quoted):
            raise UsageError(
                f"{part.path} has {len(quoted):,} rows if its quotes enclose fields, and "
                f"{len(unquoted):,} if they are text; save it as CSV or Parquet"
            )
        if quoted is None and unquoted is None:
            cause = _describe_error(errors[0])
            raise UsageError(f"cannot read {part.path}: {cause}") from errors[0]
        return unquoted if quoted is None else quoted

    def _data_rows(self, path: Path, table: pa.Table) -> pa.Table:
        """Drops or refuses the lines that `_line_tests` has marked as not being data."""
        if pc.any(table["is_header"]).as_py():
            raise UsageError(f"{path} has its header again among its rows; remove that line")
        if self.reading.empty_rows != "keep" and (count := pc.sum(table["is_empty"]).as_py()):
            if self.reading.empty_rows == "refuse":
                raise UsageError(
                    f"{path} has {count:,} blank lines or empty rows, and this join would keep "
                    "them as NULL keys; pass --null '' if that is what they are, or remove them"
                )
            table = table.filter(pc.invert(table["is_empty"]))
        labels = table["label"]
        # Labels only on the first or last line suggest units or a total; elsewhere, they are data.
        if labels.null_count < len(labels) and not labels[1:-1].drop_null():
            label = labels.drop_null()[0].as_py()
            raise UsageError(
                f"{path}: the first or last line has {label!r} where the others have numbers; "
                f"remove it if it is a line of units or a total, or else pass --null {label!r} or "
                "--text"
            )
        return table

    def _line_tests(self, header: Header, keys: Sequence[str]) -> list[str]:
        """SQL for three columns that mark lines which may not be data.

        `is_empty` marks a blank line and `is_header` a repeated header. `label` is a word found in
        the numeric columns. Key columns are left out of that test, since text_keys.py checks them.
        """
        fields = [f"c{place}" for place in range(len(header.names))]
        # A file of one column is not tested for a repeated header, whose word may well be a value.
        equals_header = [
            f"c{n} = {duckdb.ConstantExpression(name)}" for n, name in enumerate(header.names)
        ]
        non_keys = [n for n in header.numeric if header.names[n] not in keys]
        checked_columns = non_keys[:MOST_WATCHED_COLUMNS]
        if self.reading.as_text:
            checked_columns = []
        missing = (*MISSING_NUMBERS, *self.reading.null)
        nulls = ", ".join(str(duckdb.ConstantExpression(each)) for each in missing)
        # Most cells start with a digit, which BETWEEN tests much faster than the pattern does.
        words = [
            f"CASE WHEN c{n} BETWEEN '0' AND ':' THEN NULL "
            f"WHEN NOT regexp_matches(c{n}, '\\d') AND c{n} NOT IN ({nulls}) THEN c{n} END"
            for n in checked_columns
        ]
        # A line has a label if it has words in two numeric columns, or in the first column, where a
        # total's label goes. One word elsewhere is only a dirty cell.
        scores = [
            f"{2 if n == 0 else 1} * ({word} IS NOT NULL)::INT"
            for n, word in zip(checked_columns, words, strict=True)
        ]
        label = f"if({' + '.join(scores)} > 1, coalesce({', '.join(words)}), NULL)"
        return [
            f"coalesce({', '.join(fields)}) IS NULL AS is_empty",
            f"{' AND '.join(equals_header) if equals_header[1:] else 'false'} AS is_header",
            f"{label if checked_columns else 'NULL'} AS label",
        ]

    def _read_part(
        self,
        database: duckdb.DuckDBPyConnection,
        part: Part,
        header: Header,
        columns: Sequence[str],
        keys: Sequence[str],
    ) -> pa.Table:
        fields = {name: f"c{header.names.index(name)}" for name in columns if name in header.names}
        select = ", ".join([*self._line_tests(header, keys), *fields.values()])
        table = self._data_rows(part.path, self._parse(database, part, header, select))
        if list(fields) == header.names[:1] == header.names and not self.reading.as_text:
            _refuse_row_count(part.path, table["c0"])

        def column(name: str) -> Any:
            if name not in fields:
                return pa.repeat(pa.scalar(part.partition[name], pa.string()), table.num_rows)
            values = table[fields[name]].cast(pa.string())
            if header.padded:
                values = pc.ascii_ltrim(values, " ")
            is_null = pc.is_in(values, pa.array(["", *self.reading.null]))
            return pc.if_else(is_null, None, values) if pc.any(is_null).as_py() else values

        return pa.table(list(map(column, columns)), list(columns))

    def _read(self, columns: Sequence[str], keys: Sequence[str]) -> pa.Table:
        with connect() as database:
            return pa.concat_tables(
                self._read_part(database, part, header, columns, keys)
                for part, header in self._parts
            )

    def read(self, keys: Sequence[str]) -> pa.Table:
        return self._read(keys, keys)

    def sample(self, rows: int) -> pa.Table:
        part, header = self._parts[0]
        with connect() as database:
            table = self._parse(database, part, header, "*", f"LIMIT {rows}")
        return pa.table([as_own_type(c.cast(pa.string())) for c in table.columns], header.names)

    def whole(self, used: Sequence[str], keys: Collection[str]) -> pa.Table:
        """All the columns, for a SELECT. Those in `used` get types, so that it can compute."""
        names = [name for name in dict.fromkeys(self.untyped) if name]
        table = self._read(names, ())

        def typed(name: str) -> pa.ChunkedArray:
            is_key = folded(name) in keys
            if is_key and self.reading.as_text:
                return table[name]
            return as_own_type(table[name], is_key=is_key, from_folders=name in self.in_folders)

        return pa.table({name: typed(name) if name in used else table[name] for name in names})
