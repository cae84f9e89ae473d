"""Reads a table from one or more Parquet files, through pyarrow."""

import contextlib
import functools
import operator
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs
import pyarrow.parquet as pq

from skewjoin.advisor.columns import folded
from skewjoin.advisor.database import BATCH_ROWS
from skewjoin.advisor.parts import Part
from skewjoin.advisor.text_keys import as_own_type
from skewjoin.errors import UsageError

SUFFIXES = {".parquet", ".pq", ".parq"}
# Parquet's magic number, and the first byte of the page header or footer that follows it.
OPENING = b"PAR1\x15"
MOST_SAMPLE_BYTES = 1 << 20


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in SUFFIXES or file.read(len(OPENING)) == OPENING


@contextlib.contextmanager
def _reporting_errors(path: Path) -> Iterator[None]:
    """Turns a failure to read `path` into a UsageError."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"cannot read {path} as Parquet: {error}") from error


def _common_type(types: set[pa.DataType]) -> pa.DataType | None:
    """A type to which a checked cast from each of `types` is exact or fails; None if none is."""
    if len(types) > 1:
        types = {each.value_type if pa.types.is_dictionary(each) else each for each in types}
    if any(map(pa.types.is_decimal, types)) and any(map(pa.types.is_floating, types)):
        return None
    try:
        schemas = [pa.schema({"": each}) for each in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _for_duckdb(type_: pa.DataType, used: bool) -> pa.DataType:
    """Replaces a type that DuckDB lacks, since one such column makes it refuse the whole table."""
    if pa.types.is_decimal256(type_) and not used:
        return pa.string()
    return pa.float32() if pa.types.is_float16(type_) else type_


def _range_index(schema: pa.Schema) -> dict[str, range]:
    """The named RangeIndex, if any, which pandas saves as bounds rather than as a column."""
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["name"] is not None
    }


class ParquetFiles:
    """A table in Parquet files. It has the same interface as `TextFiles`."""

    is_text = False

    def __init__(self, path: Path, parts: list[Part]) -> None:
        self.path, self.parts = path, parts
        with _reporting_errors(parts[0].path):
            metadata = pq.read_metadata(parts[0].path)
        by_spark = b"org.apache.spark.version" in (metadata.metadata or ())
        # Spark's INT96 timestamps are microseconds, and its years 1 and 9999 overflow nanoseconds.
        self._format = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us" if by_spark else "ns")
        self._schemas = []
        for part in parts:
            with _reporting_errors(part.path):
                self._schemas.append(self._format.inspect(part.path, pyarrow.fs.LocalFileSystem()))
        self._types: dict[str, set[pa.DataType]] = {}
        for field in (field for schema in self._schemas for field in schema):
            self._types.setdefault(field.name, set()).add(field.type)
        self._stored_types = stored = {
            name: _common_type(types) or min(types, key=str) for name, types in self._types.items()
        }
        if by_spark:
            # Spark's INT96 timestamps are instants in UTC, though their type does not say so.
            for column in metadata.schema:
                if column.physical_type == "INT96" and column.path in stored:
                    stored[column.path] = pa.timestamp("us", "UTC")
        self.untyped = self.in_folders = [name for name in parts[0].partition if name not in stored]
        self._range_indexes = [
            name for name in _range_index(self._schemas[0]) if name not in stored
        ]
        self.schema = pa.schema(
            stored
            | dict.fromkeys(self.untyped, pa.string())
            | dict.fromkeys(self._range_indexes, pa.int64())
        )

    def _check_column(self, column: str) -> None:
        """Refuses a column that some file lacks, or whose types differ too much between files."""
        types = self._types.get(column, set())
        if types and _common_type(types) is None:
            raise UsageError(
                f"{self.path}: {column!r} is {' and '.join(sorted(map(str, types)))} in different "
                "files, and no type holds them all exactly"
            )
        for part, schema in zip(self.parts, self._schemas, strict=True):
            if column not in [*schema.names, *self.untyped, *_range_index(schema)]:
                raise UsageError(f"{part.path} has no column {column!r}, which other files have")

    def _dataset(
        self, stored: dict[str, pa.DataType], typed: Sequence[str] = (), keys: Collection[str] = ()
    ) -> Any:
        """The files as one dataset, with the `stored` columns and those from key=value folders.

        A folder column stays text unless it is in `typed`. `keys` are the folded names of key
        columns.
        """
        folder_columns = {}
        for name in self.untyped:
            texts = pa.chunked_array([[part.partition[name] for part in self.parts]], pa.string())
            parsed = (
                as_own_type(texts, is_key=folded(name) in keys, from_folders=True)
                if name in typed
                else None
            )
            folder_columns[name] = texts if parsed is None else parsed

        def partition_expression(part: int) -> Any:
            """The partition expression that gives one file's rows their folder columns."""
            values = ((ds.field(name), column[part]) for name, column in folder_columns.items())
            terms = (field == v if v.is_valid else field.is_null() for field, v in values)
            return functools.reduce(operator.and_, terms, ds.scalar(True))

        return ds.FileSystemDataset.from_paths(
            [str(part.path.absolute()) for part in self.parts],
            pa.schema(stored | {name: column.type for name, column in folder_columns.items()}),
            self._format,
            pyarrow.fs.LocalFileSystem(),
            list(map(partition_expression, range(len(self.parts)))),
        )

    def read(self, columns: Sequence[str]) -> pa.Table:
        for column in columns:
            self._check_column(column)
        scanned = {name: ds.field(name) for name in columns if name not in self._range_indexes}
        with _reporting_errors(self.path):
            table = self._dataset(self._stored_types).to_table(scanned, batch_size=BATCH_ROWS)
            for name in set(columns) - scanned.keys():
                ranges = (_range_index(schema)[name] for schema in self._schemas)
                index = pa.chunked_array([pa.array(each, pa.int64()) for each in ranges])
                table = table.append_column(name, index)
        return table

    def sample(self, rows: int) -> pa.Table:
        """The first rows of the largest file, read without loading a whole row group.

        The sample serves only to estimate sizes, so folder columns are filled with integer zeros.
        """
        largest = max((part.path for part in self.parts), key=lambda path: path.stat().st_size)
        with pq.ParquetFile(largest, buffer_size=1 << 16, pre_buffer=False) as file:
            row_bytes = largest.stat().st_size // max(file.metadata.num_rows, 1)
            rows = max(min(rows, MOST_SAMPLE_BYTES // max(row_bytes, 1)), 1)
            table = pa.Table.from_batches(islice(file.iter_batches(rows), 1), file.schema_arrow)
        for name in self.in_folders:
            table = table.append_column(name, pa.repeat(0, len(table)))
        return table

    def whole(self, used: Sequence[str], keys: Collection[str]) -> Any:
        """All the columns, for a SELECT that names those in `used`; DuckDB scans what it needs."""
        if self._range_indexes:
            return self.read(self.schema.names)
        for column in used:
            self._check_column(column)
        stored = {
            name: _for_duckdb(type_, name in used) for name, type_ in self._stored_types.items()
        }
        return self._dataset(stored, used, keys)
