"""Getting the key columns of a table to the library, without touching its other columns."""

from collections.abc import Sequence
from typing import Any, Protocol

from skewjoin import _native
from skewjoin.errors import UsageError

Names = str | Sequence[str]


class Table(Protocol):
    """Anything that gives a stream of Arrow record batches."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def key_names(names: Names) -> tuple[str, ...]:
    listed = (
        tuple(names) if isinstance(names, Sequence) and not isinstance(names, str) else (names,)
    )
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"key columns are named by strings, not {names!r}")
    return listed


def quote_sql(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def only_keys(table: Any, names: tuple[str, ...]) -> Any:
    """These libraries convert or compute every column that they are asked to export."""
    libraries = {base.__module__.partition(".")[0].lstrip("_") for base in type(table).__mro__}
    if not libraries & {"pandas", "polars", "duckdb"} or not hasattr(table, "columns"):
        return table
    wanted, columns = list(dict.fromkeys(names)), list(table.columns)
    if not wanted or any(columns.count(name) != 1 for name in wanted):
        return table  # The library's error will list the columns.
    if "pandas" in libraries:
        return table[wanted].reset_index(drop=True)
    if len(wanted) == len(columns):
        return table
    return table[wanted] if "polars" in libraries else table.select(*map(quote_sql, wanted))


def read_keys(table: Table, names: tuple[str, ...], role: str) -> object:
    """A handle on the named columns, which keeps their buffers alive."""
    if not hasattr(type(table), "__arrow_c_stream__"):
        raise TypeError(
            f"{role} is a {type(table).__name__}, not a table with __arrow_c_stream__ "
            "(pyarrow, Polars, DuckDB or pandas)"
        )
    return _native.read_input(only_keys(table, names).__arrow_c_stream__(), names, f"{role}: ")


def parse_on(text: str) -> tuple[list[str], list[str]]:
    """The left and right names in a command line's KEY[=KEY][,...]."""
    pairs = [item.split("=") for item in text.split(",")]
    if any(len(pair) > 2 or not all(pair) for pair in pairs):
        raise UsageError(f"--on: {text!r} is not KEY[=KEY][,...]")
    return [pair[0] for pair in pairs], [pair[-1] for pair in pairs]
