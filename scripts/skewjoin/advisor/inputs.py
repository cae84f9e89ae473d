"""The key columns of both sides, from files or tables, with no value changed on the way."""

import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from skewjoin.errors import UsageError
from skewjoin.tables import Table, only_keys, quote_sql

Source = str | os.PathLike[str] | Table

COMPRESSED = {".gz", ".zst"}
PARQUET = {".parquet", ".pq", ".parq"}
COUNT_COLUMNS = ("row_count", "count")
# In a column of integers, these are sooner a way of saving them than keys of their own.
LIKE_NULL = r"(?i)\s*(na|n/a|#[a-z/0]+[!?]?|null|nan|none|\\n|-|)\s*"
LIKE_TOTAL = r"(?i)\s*(grand |sub)?totals?:?\s*"
LIKE_INTEGER = "|".join(
    [
        r"\s+[+-]?\d+\s*|[+-]?\d+\s+|\+\d+",  # padded or signed
        r"-?\d+\.0+|-?\d(\.\d+)?[eE]\+\d+",  # through a float
        r"-?\d{1,3}([,'\x{a0} ]\d{3})+",  # in groups
        r"[^\P{Nd}0-9]+",  # in another script
    ]
)
LAYOUT_HINT = (
    "; check for a title above the header, a line with fewer or more fields than the others, "
    "or mixed line ends"
)
PROGRESS_SECONDS = 1.0


@dataclass(frozen=True)
class Reading:
    """How to read text files."""

    null: Sequence[str] = ()
    as_text: bool = False
    counts: bool = False
    progress: bool = False


@dataclass(frozen=True)
class Side:
    name: str
    keys: list[str]  # as the source spells them
    columns: list[str] | None  # all of them, if known
    data: pa.Table  # the keys, as k0, k1, ...
    counts: Any | None  # a uint64 buffer, if the rows stand for several each
    stored_bytes: int | None


def table_name(source: Source, role: str) -> str:
    if not isinstance(source, str | os.PathLike):
        return f"{role}_table"
    path = Path(source)
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSED else path.stem


def _find(wanted: str, columns: list[str], where: str, hint: str = "") -> str:
    matches = [c for c in columns if c == wanted] or [
        c for c in columns if c.strip().casefold() == wanted.strip().casefold()
    ]
    if len(matches) != 1:
        problem = "several columns are" if matches else "no column is"
        raise UsageError(
            f"{where}: {problem} named {wanted!r}; the columns are "
            f"{', '.join(map(repr, columns))}{hint}"
        )
    return matches[0]


def _count_column(columns: list[str], keys: list[str], where: str) -> str:
    others = [column for column in columns if column not in keys]
    named = [column for column in others if column.strip().casefold() in COUNT_COLUMNS]
    return _find((named or COUNT_COLUMNS)[0], others, where, " besides the keys")


def _sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class _File:
    """One side's file, as DuckDB reads it."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, path: Path, keys: Sequence[str], reading: Reading
    ) -> None:
        if not path.exists():
            raise UsageError(f"{path}: no such file")
        self.database, self.path, self.reading = database, path, reading
        self.is_text = not PARQUET & {suffix.lower() for suffix in path.suffixes[-2:]}
        if not (path.is_file() or (path.is_dir() and not self.is_text)):
            raise UsageError(f"{path} is not a regular file")
        if path.is_file() and not path.stat().st_size:
            raise UsageError(f"{path} is empty")
        # DuckDB takes a pattern, so the name's own wildcards are bracketed.
        pattern = "".join(f"[{c}]" if c in "*?[" else c for c in str(path.resolve()))
        self.pattern = _sql_text(pattern + "/**/*.parquet" * path.is_dir())
        hint = LAYOUT_HINT * self.is_text
        try:
            relation = database.sql(f"FROM {self.reader()}")
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0]
            if "not utf-8" in str(error):
                hint = "; it is not UTF-8"
            raise UsageError(f"cannot read {path}: {cause}{hint}") from error
        self.columns = relation.columns
        self.keys = [_find(key, self.columns, str(path), hint) for key in keys]
        self.types = [str(relation.types[self.columns.index(key)]) for key in self.keys]
        self.selection = [f"{quote_sql(key)} AS k{index}" for index, key in enumerate(self.keys)]
        if reading.counts:
            counted = _count_column(self.columns, self.keys, str(path))
            self.selection.append(f"{quote_sql(counted)} AS n")
        self.source = f"(SELECT {', '.join(self.selection)} FROM {self.reader()})"

    def reader(self, quoted_nulls: bool = True) -> str:
        if not self.is_text:
            return f"read_parquet({self.pattern}, hive_partitioning = {self.path.is_dir()})"
        nulls = ", ".join(map(_sql_text, dict.fromkeys(["", *self.reading.null])))
        return (
            f"read_csv({self.pattern}, header = true, all_varchar = true, nullstr = [{nulls}], "
            f"allow_quoted_nulls = {quoted_nulls}, comment = '', quote = '\"', "
            "hive_partitioning = false)"
        )

    def load(self, name: str) -> None:
        """Text is looked at several times, and parsed only once."""
        if self.is_text:
            self.database.execute(f"CREATE TEMP TABLE {name} AS FROM {self.source}")
            self.source = name

    def example(self, condition: str, column: str) -> Any:
        rows = self.database.sql(
            f"SELECT [{column}] FROM {self.source} WHERE {condition} LIMIT 1"
        ).fetchall()
        return rows[0][0] if rows else None

    def misfit(self, key: int, type_: str) -> str | None:
        """A value that would not come back the same from this type."""
        found = self.example(
            f"k{key} IS DISTINCT FROM TRY_CAST(k{key} AS {type_})::VARCHAR", f"k{key}"
        )
        return str(found[0]) if found else None

    def refuse_empty_rows(self) -> None:
        stated = self.reading.counts or self.reading.null
        if not self.is_text or stated or not self.example("k0 IS NULL", "k0"):
            return
        query = f"SELECT count(*) FROM {self.reader(quoted_nulls=False)} WHERE COLUMNS(*) IS NULL"
        if empty := self.database.sql(query).fetchall()[0][0]:
            raise UsageError(
                f"{self.path} has {empty:,} blank lines or empty rows, and this join would "
                "keep them "
                "as NULL keys; pass --null '' if that is what they are, or else remove them"
            )

    def fetch(self, types: list[str]) -> Side:
        columns = [
            f"CAST(k{i} AS {t}) AS k{i}" if self.is_text else f"k{i}" for i, t in enumerate(types)
        ]
        query = f"SELECT {', '.join(columns)} FROM {self.source}"
        if self.reading.counts:
            whole = r"regexp_full_match(n::VARCHAR, '\s*\d{1,18}(\.0*)?\s*')"
            if found := self.example(f"NOT coalesce({whole}, false)", "n"):
                raise UsageError(
                    f"{self.path}: the count {found[0]!r} is not a whole number of rows"
                )
            query = (
                f"SELECT {', '.join(columns)}, n::UBIGINT AS n FROM {self.source} WHERE "
                "n::UBIGINT > 0"
            )
        data, counts = self._stream(query), None
        if self.reading.counts:
            counts = (
                data["n"].combine_chunks().buffers()[1][: 8 * data.num_rows]
                if data.num_rows
                else None
            )
            data = data.drop_columns("n")
        whole_table = not self.reading.counts
        size = sum(
            p.stat().st_size
            for p in (self.path.rglob("*.parquet") if self.path.is_dir() else [self.path])
        )
        return Side(
            table_name(self.path, ""),
            self.keys,
            self.columns if whole_table else None,
            data,
            counts,
            size if whole_table else None,
        )

    def _stream(self, query: str) -> pa.Table:
        reader = self.database.sql(query).to_arrow_reader(1 << 20)
        batches, rows, shown = [], 0, time.monotonic()
        for batch in reader:
            batches.append(batch)
            rows += batch.num_rows
            if self.reading.progress and time.monotonic() - shown > PROGRESS_SECONDS:
                print(f"{self.path}: {rows:,} rows read", file=sys.stderr)
                shown = time.monotonic()
        return pa.Table.from_batches(batches, reader.schema)


def _refuse_disguised_integers(file: _File, key: int) -> None:
    """The other side's keys are integers, and these would silently fail to match them."""
    for pattern, advice in (
        (LIKE_NULL, "pass --null {!r} if it means NULL"),
        (LIKE_TOTAL, "remove that line if it sums up the others"),
        (LIKE_INTEGER, "save the keys as plain integers"),
    ):
        if found := file.example(f"regexp_full_match(k{key}, {_sql_text(pattern)})", f"k{key}"):
            raise UsageError(
                f"{file.path}: {file.keys[key]!r} holds {found[0]!r}, but the other side's "
                "keys are integers; "
                f"{advice.format(found[0])}, or pass --text to compare the keys as text"
            )


def _common_type(files: list[_File], other_type: str | None, key: int) -> str:
    """For the text files: the other side's type, or else integers if no value would change."""
    texts = [file for file in files if file.is_text]
    if other_type is None and texts[0].reading.as_text:
        return "VARCHAR"
    type_ = other_type or "BIGINT"
    misfits = [(file, value) for file in texts if (value := file.misfit(key, type_)) is not None]
    if misfits and other_type:
        file, value = misfits[0]
        (spelled,) = file.example(
            f"k{key} = {_sql_text(value)}", f"TRY_CAST(k{key} AS {type_})::VARCHAR"
        )
        advice = (
            f"that would be {spelled!r}" if spelled else f"if it means NULL, pass --null {value!r}"
        )
        raise UsageError(
            f"{file.path}: {file.keys[key]!r} holds {value!r}, which is not how the other "
            f"side's {type_} is written; {advice}"
        )
    if len(misfits) == 1 and next(f for f in texts if f is not misfits[0][0]).example(
        f"k{key} IS NOT NULL", f"k{key}"
    ):
        _refuse_disguised_integers(misfits[0][0], key)
    return "VARCHAR" if misfits else type_


def _from_table(table: Any, keys: Sequence[str], role: str, counts: bool) -> Side:
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"{role} is a {type(table).__name__}, not a path or a table")
    if not hasattr(table, "columns") or isinstance(table, pa.Table | pa.RecordBatch):
        table = pa.table(table)
    columns = list(map(str, table.column_names if isinstance(table, pa.Table) else table.columns))
    found = [_find(key, columns, role) for key in keys]
    extra = [_count_column(columns, found, role)] if counts else []
    whole = pa.table(only_keys(table, (*found, *extra)))
    data = pa.table([whole[key] for key in found], [f"k{index}" for index in range(len(found))])
    buffer = None
    if counts and whole[extra[0]].null_count:
        raise UsageError(f"{role}: a count is NULL")
    if counts and whole.num_rows:
        buffer = whole[extra[0]].cast(pa.uint64()).to_numpy().tobytes()
    return Side(table_name(table, role), found, None if counts else columns, data, buffer, None)


def read_sides(
    sources: Sequence[Source],
    keys: Sequence[Sequence[str]],
    keeps_nulls: Sequence[bool],
    reading: Reading,
) -> list[Side]:
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    sides: dict[int, Side] = {}
    files: dict[int, _File] = {}
    try:
        for index, (source, role) in enumerate(zip(sources, ("left", "right"), strict=True)):
            if isinstance(source, str | os.PathLike):
                files[index] = _File(database, Path(source), keys[index], reading)
                files[index].load(f"{role}_keys")
                if keeps_nulls[index]:
                    files[index].refuse_empty_rows()
            else:
                sides[index] = _from_table(source, keys[index], role, reading.counts)
        typed = [file.types for file in files.values() if not file.is_text]
        texts = len(typed) < len(files)
        typed += [
            list(map(str, database.from_arrow(side.data).types)) for side in sides.values() if texts
        ]
        types = [
            _common_type(list(files.values()), typed[0][k] if typed else None, k) if texts else ""
            for k in range(len(keys[0]))
        ]
        sides |= {index: file.fetch(types) for index, file in files.items()}
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise UsageError(str(error).strip()[:1200]) from error
    return [sides[0], sides[1]]
