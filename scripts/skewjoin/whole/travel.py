"""Arrow columns in a form that can cross a network, which is flat and of one type on all ranks."""

import pickle
from collections.abc import Iterable

import pyarrow as pa

from skewjoin import _native
from skewjoin.libraries.pyarrow import wrapped
from skewjoin.whole.arrow import (
    CAST_ERRORS,
    common_type,
    is_flat,
    plain_values,
    storage_of,
    with_leaves,
    without_views,
)
from skewjoin.whole.dictionaries import encode_like


def _is_wrapper(kind: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind))


def value_type(kind: pa.DataType) -> pa.DataType:
    """The type without any dictionaries or run-end encoding."""
    return value_type(kind.value_type) if _is_wrapper(kind) else kind


def decoded(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return plain_values(values).cast(value_type(values.type))


def _stored_type(kind: pa.DataType) -> pa.DataType:
    kind = value_type(kind)
    return _stored_type(kind.storage_type) if isinstance(kind, pa.BaseExtensionType) else kind


def _cast(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    if value_type(values.type) == kind:
        return values
    if values.null_count == len(values):
        return pa.chunked_array([pa.nulls(len(values), kind)])
    return plain_values(values).cast(kind)


def in_types_of_all_ranks(
    network: object, columns: dict[str, pa.ChunkedArray]
) -> dict[str, pa.ChunkedArray]:
    """Casts each column, without loss, to a type that holds every rank's values.

    A rank that has no values in a column has no say, since its library could only guess the type.
    """
    own = pa.schema(
        pa.field(name, value_type(values.type), nullable=values.null_count == len(values))
        for name, values in columns.items()
    )
    shared = _native.share(network, own.serialize().to_pybytes())
    read = {each: pa.ipc.read_schema(pa.py_buffer(each)) for each in dict.fromkeys(shared)}
    schemas = list(read.values())
    for rank, each in enumerate(shared):
        if differing := set(read[each].names) ^ set(schemas[0].names):
            raise ValueError(
                f"the ranks must join the same columns, but of ranks 0 and {rank} only one has "
                f"{min(differing)}"
            )
    cast = {}
    for name, values in columns.items():
        fields = [schema.field(name) for schema in schemas]
        with_values = [field.type for field in fields if not field.nullable]
        known = [field.type for field in fields if field.type != pa.null()]
        kinds = list(dict.fromkeys(with_values or known[:1] or [pa.null()]))
        try:
            kind = common_type(kinds) if len(kinds) > 1 else kinds[0]
            # An extension type that is not registered comes back from a schema as its storage.
            unchanged = all(field.type == kind for field in fields)
            cast[name] = values if unchanged else _cast(values, kind)
        except CAST_ERRORS as error:
            raise TypeError(
                f"column {name} is {' and '.join(map(str, kinds))} on different ranks, and no "
                f"type holds all its values; cast it ({error})"
            ) from None
    return cast


def pickled(rows: Iterable[object]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(map(pickle.dumps, rows), pa.large_binary())])


def unpickled(values: pa.ChunkedArray) -> list[object]:
    return [None if row is None else pickle.loads(row) for row in values.to_pylist()]


def _entries_without_views(kind: pa.DataType) -> pa.DataType:
    is_dictionary = pa.types.is_dictionary(kind)
    return pa.dictionary(kind.index_type, without_views(kind.value_type)) if is_dictionary else kind


def _nested_forms(kind: pa.DataType) -> tuple[pa.DataType, pa.DataType]:
    """A nested type with plain leaves; and that with integers for times, which Python rounds."""

    def as_integer(leaf: pa.DataType) -> pa.DataType:
        is_time = pa.types.is_temporal(leaf) and not pa.types.is_interval(leaf)
        return (pa.int32() if leaf.bit_width == 32 else pa.int64()) if is_time else leaf

    plain = with_leaves(_stored_type(kind), lambda leaf: without_views(_stored_type(leaf)))
    return plain, with_leaves(plain, as_integer)


def pack(values: pa.ChunkedArray, *, is_key: bool) -> pa.ChunkedArray:
    """The C library decodes one dictionary by itself. A key keeps its extension, for the join."""
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType) and not is_key:
        return pack(storage_of(values), is_key=False)
    if not is_flat(_stored_type(kind)) and not is_key:
        plain, exact = _nested_forms(kind)
        takeable = with_leaves(value_type(kind), _entries_without_views)
        chunks = plain_values(values).cast(takeable).cast(plain).chunks
        return pickled(row for chunk in chunks for row in chunk.view(exact).to_pylist())
    is_simple = pa.types.is_dictionary(kind) and is_flat(kind.value_type)
    return decoded(values) if _is_wrapper(kind) and not is_simple else values


def unpack(values: pa.ChunkedArray, sent: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of the result, in the type of the column `sent` from which it was packed."""
    kind = sent.type
    if values.type == kind:
        return values
    if isinstance(kind, pa.BaseExtensionType):
        stored = storage_of(values) if isinstance(values.type, pa.BaseExtensionType) else values
        return wrapped(unpack(stored, storage_of(sent)), kind)
    if not is_flat(_stored_type(kind)):
        plain, exact = _nested_forms(kind)
        rows = pa.array(unpickled(values), exact).view(plain)
        return pa.chunked_array([rows.cast(with_leaves(value_type(kind), value_type))])
    if pa.types.is_dictionary(kind) and is_flat(kind.value_type) and values.type != pa.null():
        return encode_like(values, sent)
    return values
