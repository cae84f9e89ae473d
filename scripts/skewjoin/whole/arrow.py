"""Tables of pyarrow, and of any library that has no module of its own."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from skewjoin.libraries.pyarrow import read_columns, wrapped
from skewjoin.tables import Labels
from skewjoin.whole.frames import Carried, Frame, Gathered

CAST_ERRORS = pa.ArrowTypeError, pa.ArrowInvalid, pa.ArrowNotImplementedError


class ArrowColumn(NamedTuple):
    values: pa.ChunkedArray
    field: pa.Field | None = None  # for its metadata, and whether it is nullable


def is_flat(kind: pa.DataType) -> bool:
    is_wrapped = pa.types.is_dictionary(kind) or isinstance(kind, pa.BaseExtensionType)
    return not is_wrapped and not pa.types.is_nested(kind) and not pa.types.is_run_end_encoded(kind)


def storage_of(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([chunk.storage for chunk in values.chunks], values.type.storage_type)


def with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type with `change` applied to whatever in it is not a struct, a map or a list."""
    fields = [
        field.with_type(with_leaves(field.type, change))
        for field in map(kind.field, range(kind.num_fields))
    ]
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_map(kind):
        return pa.map_(*fields[0].type, kind.keys_sorted)
    if pa.types.is_large_list(kind):
        return pa.large_list(fields[0])
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(fields[0], getattr(kind, "list_size", -1))
    return change(kind)


def without_views(kind: pa.DataType) -> pa.DataType:
    """The type with offsets for its string views, which pyarrow can neither take nor promote."""
    with_offsets = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
    return with_leaves(kind, lambda leaf: with_offsets.get(leaf.id, leaf))


def common_type(kinds: Sequence[pa.DataType]) -> pa.DataType:
    """A type to which a safe cast keeps the values of each. Raises one of CAST_ERRORS if none."""
    if any(map(pa.types.is_decimal, kinds)) and any(map(pa.types.is_floating, kinds)):
        raise pa.ArrowTypeError("a float would round the decimals")
    if {"string", "binary"} <= {word for kind in kinds for word in str(kind).split("_")}:
        raise pa.ArrowTypeError("text would be taken for bytes")

    def promotable(kind: pa.DataType) -> pa.DataType:
        """pyarrow has no common type for two zones, and too short a decimal for an integer."""
        if all(pa.types.is_timestamp(each) and each.tz for each in kinds):
            return pa.timestamp(kind.unit, kinds[0].tz)
        if pa.types.is_integer(kind) and any(map(pa.types.is_decimal, kinds)):
            return pa.decimal128(len(str(2**kind.bit_width)))
        return without_views(kind)

    schemas = [pa.schema({"": promotable(kind)}) for kind in kinds]
    return pa.unify_schemas(schemas, promote_options="permissive").field(0).type


def plain_values(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without run-end encoding or dictionaries."""
    if pa.types.is_run_end_encoded(values.type):
        values = pc.run_end_decode(values)
    while pa.types.is_dictionary(values.type):
        kind = without_views(values.type.value_type)
        decoded = [chunk.dictionary.cast(kind).take(chunk.indices) for chunk in values.chunks]
        values = pa.chunked_array(decoded, kind)

    return values


def take_rows(values: pa.ChunkedArray, rows: pa.Array) -> pa.ChunkedArray:
    kind = values.type
    if not pa.types.is_run_end_encoded(kind):
        plain = without_views(kind)
        return values.take(rows) if plain == kind else values.cast(plain).take(rows).cast(kind)

    # pyarrow has no take for run-end encoding. Short run ends could not count the result's rows.
    fits = len(rows) < 2 ** (kind.run_end_type.bit_width - 1)
    run_ends = kind.run_end_type if fits else pa.int64()
    return pc.run_end_encode(pc.run_end_decode(values).take(rows), run_end_type=run_ends)


class ArrowFrame(Frame):
    library = "pyarrow"

    def __init__(self, table: Any) -> None:
        if isinstance(table, pa.RecordBatch):
            table = pa.Table.from_batches([table])
        elif not isinstance(table, pa.Table | pa.RecordBatchReader):
            table = pa.RecordBatchReader.from_stream(table)
        self._table = table
        self.labels = table.schema.names

    def load(self, keys: Labels, positions: Sequence[int]) -> dict[int, ArrowColumn]:
        table, places = self._table, list(range(len(self.labels)))
        if isinstance(table, pa.RecordBatchReader):
            places = sorted({*positions, *self.key_positions(keys)})
            table = read_columns(table, places)
        self.keys = table
        schema, within = table.schema, {place: at for at, place in enumerate(places)}
        return {p: ArrowColumn(table.column(within[p]), schema.field(within[p])) for p in positions}

    def carry(self, column: ArrowColumn) -> Carried | None:
        kind = column.values.type
        # An extension type that is not registered would not survive the round trip.
        is_extension = isinstance(kind, pa.BaseExtensionType)
        stored = kind.storage_type if is_extension else kind
        if not is_flat(stored.value_type if pa.types.is_dictionary(stored) else stored):
            return None

        def restore(gathered: Gathered) -> ArrowColumn:
            values = pa.chunked_array(gathered)
            return ArrowColumn(wrapped(values, kind) if is_extension else values, column.field)

        return Carried(storage_of(column.values) if is_extension else column.values, restore)

    def export(self, arrays: Sequence[Any]) -> Any:
        return pa.Table.from_arrays(arrays, [""] * len(arrays))

    def take(self, column: ArrowColumn, rows: pa.Array) -> ArrowColumn:
        return ArrowColumn(take_rows(column.values, rows), column.field)

    def to_arrow(self, column: ArrowColumn) -> pa.ChunkedArray:
        return column.values

    def from_arrow(self, values: pa.ChunkedArray) -> ArrowColumn:
        return ArrowColumn(values)

    def from_arrow_like(self, values: pa.ChunkedArray, like: ArrowColumn) -> ArrowColumn:
        return ArrowColumn(values, like.field)

    def same_type(self, first: ArrowColumn, second: ArrowColumn) -> bool:
        return bool(first.values.type == second.values.type)

    def assemble(
        self, labels: Sequence[Hashable], columns: Sequence[ArrowColumn], rows: int
    ) -> Any:
        fields = [
            pa.field(
                str(label), values.type, field.nullable or values.null_count > 0, field.metadata
            )
            if field and (field.metadata or not field.nullable)
            else pa.field(str(label), values.type)
            for label, (values, field) in zip(labels, columns, strict=True)
        ]
        return pa.Table.from_arrays([column.values for column in columns], schema=pa.schema(fields))
