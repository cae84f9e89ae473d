"""Exports the columns of a DuckDB relation.

Two things need care: each use of a relation runs its query again, and for some types the exported
values do not compare as DuckDB's own do.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from skewjoin.libraries import bad_name, bad_type, unrepeatable
from skewjoin.libraries.duckdb_order import Plan, Relation, setting
from skewjoin.libraries.pyarrow import read_columns, wrapped
from skewjoin.tables import SqlColumns

# Types whose exported values are equal exactly if DuckDB's own are.
FAITHFUL = {
    *("tinyint", "smallint", "integer", "bigint", "hugeint", "bignum", "decimal"),
    *("utinyint", "usmallint", "uinteger", "ubigint", "float", "double"),
    *("null", "boolean", "varchar", "enum", "uuid", "blob"),
    *("date", "time", "time_ns", "timestamp", "timestamp with time zone"),
}

# Types that are cast before the export. Timestamps get one unit, because infinity is stored as the
# largest integer in every unit and would not survive a later conversion.
CASTS = {
    "timestamp_s": "timestamp",
    "timestamp_ms": "timestamp",
    "uhugeint": "varchar",
    "time with time zone": "varchar",
    "bit": "varchar",
}
NANOSECONDS = "timestamp_ns", "timestamptz_ns"
INFINITY = 2**63 - 1


@contextmanager
def _translating_errors() -> Iterator[None]:
    """Turns DuckDB's errors into MemoryError, KeyboardInterrupt or ValueError."""
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(str(error)) from error
    except (duckdb.Error, RuntimeError, OSError) as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise ValueError(f"the DuckDB query failed: {error}") from error


def _has_collation(column: Relation) -> bool:
    """Whether a VARCHAR column compares under a collation, rather than byte by byte.

    The type does not show a collation. But DuckDB refuses to compare under two different ones, so
    this tries each name of the bytewise collation.
    """
    for bytewise in '"binary"', "c", "posix":
        try:
            column.limit(0).filter(f"#1 = ('' collate {bytewise})")
        except duckdb.BinderException:
            continue
        return setting(column, "default_collation").lower() not in ("", "binary", "c", "posix")
    return True


def _key_expression(relation: Relation, name: str) -> tuple[str, str]:
    """Returns the SQL that selects a key column for export, and the id of its type.

    The SQL refers to the column by position, since DuckDB would not tell "K" from "k".
    """
    labels = relation.columns
    if labels.count(name) != 1:
        raise bad_name(name, labels.count(name), labels)
    place = labels.index(name)
    kind, column = relation.types[place], f"#{place + 1}"
    if kind.id not in FAITHFUL and kind.id not in CASTS and kind.id not in NANOSECONDS:
        raise bad_type(name, kind, "cast it in the query")
    if kind.id == "varchar" and _has_collation(relation.select(column)):
        advice = "select it as lower(...) COLLATE c, for example, with no default_collation"
        raise bad_type(name, "VARCHAR with a collation", advice)
    return f"{column}::{CASTS[kind.id]}" if kind.id in CASTS else column, kind.id


def _restore_type(column: pa.ChunkedArray, kind: str, name: str) -> Any:
    """Gives an exported column a type that compares as DuckDB's does."""
    if kind == "uhugeint":
        return column.cast(pa.string()).cast(pa.decimal256(39))
    # With arrow_lossless_conversion set, DuckDB exports a HUGEINT as an extension type.
    if kind == "hugeint" and not pa.types.is_decimal(column.type):
        wide = pa.decimal128(38)
        return pa.chunked_array([chunk.storage.view(wide) for chunk in column.chunks], wide)
    if CASTS.get(kind) == "varchar":
        return wrapped(column.cast(pa.string()), pa.opaque(pa.string(), kind, "DuckDB"))
    if kind in NANOSECONDS:
        extremes = pc.min_max(column.cast(pa.int64())).as_py().values()
        if INFINITY in extremes or -INFINITY in extremes:
            raise bad_type(name, f"{kind.upper()} with infinity", "cast it to microseconds")
    return column


def check_pair(left: SqlColumns, a: str, right: SqlColumns, b: str) -> None:
    """Refuses to join a UUID column to a text column.

    A UUID is exported as lower-case text, but DuckDB would also match it to other spellings.
    """
    first, second = (side.types[side.columns.index(name)] for side, name in ((left, a), (right, b)))
    if {first.id, second.id} in ({"uuid", "varchar"}, {"uuid", "enum"}):
        raise TypeError(f'column "{a}" is {first} and column "{b}" is {second}; cast both to UUID')


def _comparable(table: pa.Table) -> list[Any]:
    """The columns with floats as text, so that two runs compare equal even if they hold NaN."""
    return [c.cast(pa.string()) if pa.types.is_floating(c.type) else c for c in table.columns]


def _keys_in_repeatable_order(relation: Relation, select: str, kinds: Sequence[str]) -> pa.Table:
    """Exports the keys that `select` lists, refusing a relation whose row order may change."""

    def refusal(cause: str) -> ValueError:
        if set(kinds) <= FAITHFUL:
            return unrepeatable("DuckDB relation", cause)
        remedy = "store it with relation.create(name), since Arrow would change its keys"
        return unrepeatable("DuckDB relation", cause, remedy)

    def run() -> pa.Table:
        # Ask for every column, so that a reader that skips faulty rows skips the same ones as it
        # does for the whole relation.
        if plan.parses_text:
            reader = relation.select(f"{select}, *").to_arrow_reader()
            return read_columns(reader, list(range(len(kinds))))
        return query.to_arrow_table()

    plan, query = Plan(relation), relation.select(select)
    if cause := plan.disorder():
        raise refusal(cause)
    run_twice = plan.needs_second_run(query)
    keys = run()
    if run_twice and _comparable(keys) != _comparable(run()):
        raise refusal("it has just given other keys on a second run")
    return keys


def _key_list(relation: Relation, names: list[str]) -> tuple[str, Sequence[str]]:
    """The SQL list of the key columns, and the ids of their types."""
    expressions, kinds = zip(*(_key_expression(relation, name) for name in names), strict=True)
    return ", ".join(f"{each} as k{place}" for place, each in enumerate(expressions)), kinds


def _key_table(exported: pa.Table, kinds: Sequence[str], names: list[str]) -> pa.Table:
    return pa.Table.from_arrays(list(map(_restore_type, exported.columns, kinds, names)), names)


def select_keys(relation: Any, names: list[str], numbered: bool) -> Any:
    """`numbered` means that the caller will index the rows, so their order must be repeatable."""
    with _translating_errors():
        select, kinds = _key_list(relation, names)
        if numbered:
            keys = _keys_in_repeatable_order(relation, select, kinds)
        else:
            keys = relation.select(select).to_arrow_table()
    return _key_table(keys, kinds, names)


def _export_loses_values(kind: Any) -> bool:
    if kind.id in ("list", "array", "struct", "map", "union"):
        return any(_export_loses_values(part) for _, part in kind.children if hasattr(part, "id"))
    return CASTS.get(kind.id) == "varchar"


def _payload_expression(relation: Relation, place: int) -> str:
    kind = relation.types[place]
    if not _export_loses_values(kind):
        return f"#{place + 1}"
    if kind.id not in CASTS:
        raise bad_type(relation.columns[place], kind, "Arrow would change its values; cast it")
    return f"#{place + 1}::varchar"


def select_with_keys(
    relation: Any, names: list[str], places: Sequence[int]
) -> tuple[pa.Table, list[pa.ChunkedArray]]:
    """The keys and the columns at `places`, from one run of the query."""
    with _translating_errors():
        select, kinds = _key_list(relation, names)
        others = "".join(f", {_payload_expression(relation, p)} as c{p}" for p in places)
        exported = relation.select(select + others).to_arrow_table()
    return _key_table(exported, kinds, names), exported.columns[len(names) :]
