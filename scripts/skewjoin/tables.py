"""Getting the key columns of a table to the library, without touching its other columns."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

from skewjoin import _native
from skewjoin.errors import UsageError

Names = str | Sequence[str]

# Below this, pyarrow copies a chunk in less time than it exports one.
FEWEST_CHUNK_ROWS = 512


class Table(Protocol):
    """Anything that gives a stream of Arrow record batches."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def key_names(names: Names) -> tuple[str, ...]:
    if isinstance(names, str):
        return (names,)
    listed = tuple(names) if isinstance(names, Sequence) else (names,)
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"key columns are named by strings, not {names!r}")
    return listed


def quote_sql(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@cache
def library_of(kind: type) -> str | None:
    modules = {base.__module__.partition(".")[0].lstrip("_") for base in kind.__mro__}
    return min(modules & {"pandas", "polars", "duckdb", "pyarrow"}, default=None)


def _pandas_keys(frame: Any, names: list[str]) -> Any:
    """A frame's own export takes a millisecond, and leaves out an index that is a range."""
    import pyarrow as pa

    columns, levels = list(frame.columns), list(frame.index.names)
    if any((columns.count(name) or levels.count(name)) != 1 for name in names):
        return frame
    keys = (frame[n] if n in columns else frame.index.get_level_values(n) for n in names)
    arrays = [pa.array(key, from_pandas=True) for key in keys]
    return _pyarrow_keys(pa.Table.from_arrays(arrays, names), names)


def _pyarrow_keys(table: Any, names: list[str]) -> Any:
    import pyarrow as pa

    if table.num_columns > len(names):
        places = list(map(table.schema.get_field_index, names))
        if min(places) < 0:
            return table
        table = table.select(places)
    if not isinstance(table, pa.Table) or table.num_rows < FEWEST_CHUNK_ROWS:
        return table
    chunks = max((column.num_chunks for column in table.columns), default=0)
    if chunks * FEWEST_CHUNK_ROWS <= table.num_rows:
        return table
    # Concatenating other types can overflow their offsets or indices, or hide malformed ones.
    plain = pa.types.is_primitive, pa.types.is_decimal, pa.types.is_fixed_size_binary
    fixed = all(any(test(kind) for test in plain) for kind in table.schema.types)
    return table.combine_chunks() if fixed else table


def only_keys(table: Any, names: tuple[str, ...]) -> Any:
    """These libraries convert or compute every column that they are asked to export.

    If a name is wrong the table is returned whole, so that the error can list its columns.
    """
    kind: type = type(table)
    library = library_of(kind)
    if not library or not names or not hasattr(kind, "columns"):
        return table
    wanted = list(dict.fromkeys(names))
    if library == "pandas":
        return _pandas_keys(table, wanted)
    if library == "pyarrow":
        return _pyarrow_keys(table, wanted)
    columns = list(table.columns)
    if len(wanted) == len(columns) or any(columns.count(name) != 1 for name in wanted):
        return table
    return table[wanted] if library == "polars" else table.select(*map(quote_sql, wanted))


def read_keys(table: Table, names: tuple[str, ...], role: str) -> object:
    """A handle on the named columns, which keeps their buffers alive.

    The stream is read to its end, since a DuckDB connection serves one at a time.
    """
    if not hasattr(type(table), "__arrow_c_stream__"):
        raise TypeError(
            f"{role} is a {type(table).__name__}, not a table with __arrow_c_stream__ "
            "(pyarrow, Polars, DuckDB or pandas)"
        )
    return _native.read_input(only_keys(table, names).__arrow_c_stream__(), names, f"{role}: ")


class Reader:
    """`read_keys` for the tables of one call, among which a one-shot stream may appear twice."""

    def __init__(self) -> None:
        self._first_reads: dict[int, tuple[tuple[str, ...], str, object]] = {}

    def read(self, table: Table, names: tuple[str, ...], role: str) -> object:
        if id(table) not in self._first_reads:
            self._first_reads[id(table)] = names, role, read_keys(table, names, role)
        first_names, first_role, first = self._first_reads[id(table)]
        if names == first_names:
            return first
        again = read_keys(table, names, role)
        if _native.input_rows(again) != _native.input_rows(first):
            raise ValueError(
                f"{first_role} and {role} are one stream, which gave other rows the second time; "
                "read it into a table first"
            )
        return again


def parse_on(flags: Sequence[str]) -> tuple[list[str], list[str]]:
    """The left and right names in each of a command line's KEY[=KEY][,...]."""
    text = ",".join(flags)
    pairs = [item.split("=") for item in text.split(",")]
    if any(len(pair) > 2 or not all(pair) for pair in pairs):
        raise UsageError(f"--on: {text!r} is not KEY[=KEY][,...]")
    return [pair[0] for pair in pairs], [pair[-1] for pair in pairs]
