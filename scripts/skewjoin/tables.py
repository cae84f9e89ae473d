"""Getting the key columns of a table to the library, without touching its other columns."""

import os
import threading
from collections.abc import Hashable, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from skewjoin import _native
from skewjoin.errors import UsageError
from skewjoin.libraries import library_of, name_of, unrepeatable

# Columns are named by strings, except in pandas, where a label may be anything hashable.
Names = Hashable | Sequence[Hashable]
Labels = tuple[Any, ...]

# A child that is forked in the middle of another thread's import would wait for it for ever.
_IMPORTING = threading.Lock()
os.register_at_fork(
    before=_IMPORTING.acquire, after_in_parent=_IMPORTING.release, after_in_child=_IMPORTING.release
)


class Table(Protocol):
    """Anything that gives a stream of Arrow record batches."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def key_names(names: Names) -> Labels:
    listed: Labels = (names,)
    if hasattr(names, "tolist") and not isinstance(names, Hashable):  # such as df.columns
        listed = tuple(names.tolist())
    elif isinstance(names, Sequence) and not isinstance(names, str | bytes):
        listed = tuple(names)
    if not all(isinstance(name, Hashable) for name in listed):
        raise TypeError(f"key columns are named by strings, not {names!r}")
    return listed


def quote_sql(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@cache
def import_late(module: str) -> ModuleType:
    """Imports a module of this package that imports a table library, which takes long."""
    with _IMPORTING:
        return import_module(f"skewjoin.{module}")


def _adapter(library: str) -> ModuleType:
    return import_late(f"libraries.{library}")


def only_keys(table: Any, names: Labels, *, numbered: bool = False) -> Any:
    """A table whose export has the named columns, with the values that their owner sees.

    numbered: the caller will index the table's rows, so they must come in the same order each time.
    """
    kind: type = type(table)
    library = library_of(kind)
    if library != "pandas" and not all(isinstance(name, str) for name in names):
        raise TypeError(f"key columns are named by strings, not {list(names)!r}")
    wanted = list(dict.fromkeys(names))
    if library == "duckdb" and wanted:
        return _adapter(library).select_keys(table, wanted, numbered)
    if numbered and not library and (hasattr(kind, "explain") or hasattr(kind, "execute")):
        raise unrepeatable(kind.__name__, "it is a query")
    return _adapter(library).select_keys(table, wanted) if library and wanted else table


def read_keys(table: Table, names: Labels, role: str, *, numbered: bool = False) -> object:
    """A handle on the named columns, which keeps their buffers alive."""
    if not hasattr(type(table), "__arrow_c_stream__"):
        raise TypeError(
            f"{role} is a {type(table).__name__}, not a table with __arrow_c_stream__ "
            "(pyarrow, Polars, DuckDB or pandas)"
        )
    try:
        keys = only_keys(table, names, numbered=numbered)
        return _native.read_input(keys.__arrow_c_stream__(), tuple(map(name_of, names)))
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{role}: {error}") from error.__cause__


class SqlColumns(NamedTuple):
    """A DuckDB relation's names and types. Unlike the relation, they need no connection."""

    columns: list[str]
    types: list[Any]


def sql_columns(table: Any) -> SqlColumns | None:
    kind: type = type(table)
    return SqlColumns(table.columns, table.types) if library_of(kind) == "duckdb" else None


def check_pair(left: SqlColumns | None, a: Hashable, right: SqlColumns | None, b: Hashable) -> None:
    """Refuses two keys, read already, that DuckDB compares differently from their Arrow exports."""
    if left and right:
        _adapter("duckdb").check_pair(left, a, right, b)


class Reader:
    """`read_keys` for the tables of one call, among which a one-shot stream may appear twice.

    Only a table's first read is checked, so those that are `numbered` must come first.
    """

    def __init__(self) -> None:
        self._first_reads: dict[int, tuple[Labels, str, object]] = {}

    def read(self, table: Table, names: Labels, role: str, *, numbered: bool = False) -> object:
        if id(table) not in self._first_reads:
            self._first_reads[id(table)] = (
                names,
                role,
                read_keys(table, names, role, numbered=numbered),
            )
        first_names, first_role, first = self._first_reads[id(table)]
        if names == first_names:
            return first
        again = read_keys(table, names, role, numbered=numbered)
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
