"""Reads both sides' key columns from files, SELECTs or tables, without changing any value."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from skewjoin.advisor import text_keys
from skewjoin.advisor.columns import find_column, find_count_column, folded
from skewjoin.advisor.database import connect
from skewjoin.advisor.queries import Query, is_query
from skewjoin.advisor.stored import open_files
from skewjoin.advisor.text_files import Reading
from skewjoin.errors import UsageError
from skewjoin.libraries import library_of, name_of, short_label
from skewjoin.tables import Table, only_keys

Source = str | os.PathLike[str] | Table
# A Source whose string, if it was one, has been resolved to a path or a SELECT.
Origin = Path | Query | Table

SIDES = ("left", "right")
SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_BYTES = 2000, 40_000, 2 << 20


@dataclass(frozen=True)
class Side:
    """One input of the join: its key columns, and what is known about the rest of it."""

    where: str  # the side's name in messages
    keys: list[str]  # the key columns' names, as the source spells them
    data: pa.Table  # the key columns
    schema: pa.Schema | None  # all the columns, if known; an unknown type is pa.null()
    counts: pa.Array | None = None  # with --counts, how many rows each row of `data` stands for
    stored_bytes: int | None = None  # the total size of the files that the side reads
    stored_types: Sequence[pa.DataType] = ()  # the types of those files' columns
    sample: pa.Table | None = None  # the first rows, with every column
    query: Query | None = None
    is_text: bool = False
    is_parquet: bool = False
    untyped: Sequence[str] = ()  # columns stored as text, in a text file or a folder's name
    in_folders: Sequence[str] = ()  # columns that come from key=value folder names


def origin_of(source: Source) -> Origin:
    if isinstance(source, str) and is_query(source):
        return Query(source)
    if isinstance(source, str) and not source:  # Path("") would mean the current folder.
        raise UsageError("a side's path is empty")
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else source


def _find_columns(
    keys: Sequence[str], columns: Sequence[str], where: str, counts: bool, hint: str = ""
) -> tuple[list[str], list[str]]:
    """Returns the keys as the source spells them, and the columns to read, with any count last."""
    found = [find_column(key, columns, where, hint) for key in keys]
    counted = [find_count_column(columns, found, where)] if counts else []
    return found, [*dict.fromkeys(found), *counted]


def _sample(take: Callable[[int], Any]) -> pa.Table | None:
    """The first rows from `take(n)`, limited in cells and bytes; None if they cannot be read.

    Only size estimates use the sample, so an unreadable non-key column must not stop the advice.
    """
    unreadable = duckdb.Error, pa.ArrowException, OSError, TypeError, ValueError, OverflowError
    with contextlib.suppress(*unreadable):
        rows = pa.table(take(SAMPLE_ROWS))
        fitting = len(rows) * SAMPLE_BYTES // max(rows.nbytes, 1)
        return rows[: max(min(SAMPLE_CELLS // rows.num_columns, fitting), 1)]
    return None


def _from_files(path: Path, keys: Sequence[str], reading: Reading) -> Side:
    files, size = open_files(path, keys, reading)
    hint = "; without a header, they are _c0, _c1 and so on" if files.is_text else ""
    found, wanted = _find_columns(keys, files.schema.names, str(path), reading.counts, hint)
    data, sample = files.read(wanted), _sample(files.sample)
    return Side(
        str(path),
        found,
        data,
        files.schema,
        stored_bytes=size,
        stored_types=(sample or files).schema.types,
        sample=sample,
        is_text=files.is_text,
        is_parquet=not files.is_text,
        untyped=files.untyped,
        in_folders=files.in_folders,
    )


def _from_query(
    query: Query,
    stems: Mapping[Path, str],
    keys: Sequence[str],
    reading: Reading,
    role: str,
) -> Side:
    where = f"the {role} SELECT"
    opened = {path: open_files(path, [*keys, *query.names], reading) for path in query.paths}
    files = {path: each for path, (each, _) in opened.items()}
    try:
        with connect() as database:
            relation, columns = query.relation(database, files, stems, keys)
            found, wanted = _find_columns(keys, columns, where, reading.counts)
            schema = relation.limit(0).to_arrow_table().schema
            sample = _sample(relation.limit)
            data = pa.table(only_keys(relation, tuple(wanted))).select(wanted)
    except duckdb.Error as error:
        raise UsageError(f"{where}: {str(error).partition('LINE ')[0].strip()}") from error
    saved_as_text = {folded(name) for each in files.values() for name in each.untyped}
    untyped = [
        key
        for key in dict.fromkeys(found)
        if folded(key) in saved_as_text and data[key].type in (pa.string(), pa.int64())
    ]
    # The SELECT saw these keys as integers or text. Restore the text, so that the key's type is
    # chosen together with the other side's.
    for key in untyped:
        data = data.set_column(wanted.index(key), key, data[key].cast(pa.string()))
    return Side(
        where,
        found,
        data,
        schema,
        stored_bytes=sum(size for _, size in opened.values()),
        stored_types=[type_ for each in files.values() for type_ in each.schema.types],
        sample=sample,
        query=query,
        is_parquet=not all(each.is_text for each in files.values()),
        in_folders=[name for each in files.values() for name in each.in_folders],
        is_text=any(each.is_text for each in files.values()),
        untyped=untyped,
    )


def _for_pyarrow(keys: Any) -> Any:
    """Casts Polars' 128-bit integers to decimals, since Polars exports them in a private format."""
    kind: type = type(keys)
    if library_of(kind) != "polars":
        return keys
    import polars as pl

    try:
        return keys.cast({pl.Int128: pl.Decimal(38, 0), pl.UInt128: pl.Decimal(38, 0)})
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"a key among {keys.columns} has more than 38 digits") from error


def _from_table(table: Any, keys: Sequence[str], counts: bool, role: str) -> Side:
    if isinstance(table, pa.Table):
        schema, labels = table.schema, table.column_names
    else:
        labels = list(table.columns)
        if hasattr(table, "index"):  # as in pandas
            labels = list(map(short_label, labels))
            labels += [name for name in table.index.names if name not in (None, *labels)]
        schema = pa.schema([(name_of(label), pa.null()) for label in labels])
    found, wanted = _find_columns(keys, schema.names, role, counts)
    chosen = tuple(labels[schema.names.index(name)] for name in wanted)
    data = pa.table(_for_pyarrow(only_keys(table, chosen))).select(wanted)
    first_rows = table.head if hasattr(table, "head") else getattr(table, "limit", None)
    sample = _sample(first_rows or (lambda rows: table[:rows]))
    return Side(role, found, data, schema, sample=sample)


def _as_table(table: Any, role: str) -> Any:
    """A table whose columns can be listed and selected. A stream is read whole to get one."""
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"{role} is a {type(table).__name__}, not a path, a SELECT or a table")
    has_columns = hasattr(type(table), "columns") and not isinstance(table, pa.RecordBatch)
    return table if has_columns else pa.table(table)


def _with_counts(side: Side) -> Side:
    """Moves the last column of `data` to `counts`, and drops the keys whose count is zero.

    The schema, size and sample are cleared: they describe the count file, not the user's table.
    """
    column = side.data.columns[-1]
    is_whole = pc.match_substring_regex(column.cast(pa.string()), r"^\s*\d{1,19}(\.0*)?\s*$")
    if not pa.types.is_floating(column.type) and (
        bad_counts := column.filter(pc.invert(is_whole.fill_null(False)))[:1].to_pylist()
    ):
        raise UsageError(f"{side.where}: the count {bad_counts[0]!r} is not a whole number of rows")
    if "string" in str(column.type):
        column = pc.replace_substring_regex(column.cast(pa.string()), r"\s|\.0*", "")
    if column.null_count:
        raise UsageError(f"{side.where}: a count is NULL")
    counts = column.cast(pa.uint64())
    is_nonzero = pc.not_equal(counts, pa.scalar(0, pa.uint64()))
    data = side.data.remove_column(side.data.num_columns - 1)
    if not pc.all(is_nonzero, min_count=0).as_py():
        data, counts = data.filter(is_nonzero), counts.filter(is_nonzero)
    return replace(
        side, data=data, counts=counts.combine_chunks(), schema=None, stored_bytes=None, sample=None
    )


def _comparable_columns(sides: list[Side], key: int, as_text: bool) -> list[pa.ChunkedArray]:
    """Both sides' columns for key number `key`, with text parsed so that the two can be joined."""
    columns = [side.data[side.keys[key]] for side in sides]
    for index in (0, 1):
        # An all-NULL column has an arbitrary type, which must not clash with the other side's.
        if columns[index].null_count == len(columns[index]):
            columns[index] = pa.chunked_array([pa.nulls(len(columns[index]))])
    # Most libraries export a UUID as text, so text that meets a UUID column is parsed too.
    has_uuid = any(column.type == pa.uuid() for column in columns)
    texts = {
        index: text_keys.TextKey(
            columns[index], f"{side.where}: {side.keys[key]!r}", side.keys[key] in side.in_folders
        )
        for index, side in enumerate(sides)
        if (side.keys[key] in side.untyped or has_uuid) and columns[index].type == pa.string()
    }
    if len(texts) == 2:
        return columns if as_text else text_keys.as_common_type(list(texts.values()))
    for index, text in texts.items():
        columns[index] = text_keys.as_type_of(text, columns[1 - index].type)
    return columns


def read_sides(
    origins: Sequence[Origin],
    stems: Mapping[Path, str],
    keys: Sequence[Sequence[str]],
    readings: Sequence[Reading],
) -> list[Side]:
    """Reads the left and the right side, and gives each pair of key columns comparable types."""
    sides = []
    tables: dict[int, Any] = {}  # by id: a stream passed as both sides can be read only once
    for origin, names, reading, role in zip(origins, keys, readings, SIDES, strict=True):
        try:
            if isinstance(origin, Path):
                side = _from_files(origin, names, reading)
            elif isinstance(origin, Query):
                side = _from_query(origin, stems, names, reading, role)
            else:
                if id(origin) not in tables:
                    tables[id(origin)] = _as_table(origin, role)
                side = _from_table(tables[id(origin)], names, reading.counts, role)
            sides.append(_with_counts(side) if reading.counts else side)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise UsageError(f"cannot read the {role} side: {error}") from error
    for key in range(len(keys[0])):
        for index, column in enumerate(_comparable_columns(sides, key, readings[0].as_text)):
            data, name = sides[index].data, sides[index].keys[key]
            data = data.set_column(data.column_names.index(name), name, column)
            sides[index] = replace(sides[index], data=data)
    return sides
