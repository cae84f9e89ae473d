"""Arrow columns in a form that can cross a network, which is flat and of one type on all ranks."""

import pickle
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from skewjoin import _native
from skewjoin.whole.arrow import is_flat, plain_values, storage_of, without_views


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


def _common_type(name: str, kinds: Sequence[pa.DataType]) -> pa.DataType:
    if all(kind == kinds[0] for kind in kinds):
        return kinds[0]
    try:
        schemas = [pa.schema({name: without_views(kind)}) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        listed = " and ".join(dict.fromkeys(map(str, kinds)))
        raise TypeError(f"{name} is {listed} on different ranks; cast it to one type") from None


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
        kinds = [field.type for field in fields if not field.nullable]
        known = [field.type for field in fields if field.type != pa.null()]
        kind = _common_type(name, kinds or known[:1] or [pa.null()])
        # An extension type that is not registered comes back from a schema as its storage.
        unchanged = all(field.type == kind for field in fields)
        cast[name] = values if unchanged else _cast(values, kind)
    return cast


def pack(values: pa.ChunkedArray, *, is_key: bool) -> pa.ChunkedArray:
    """The C library decodes one dictionary by itself. A key keeps its extension, for the join."""
    kind = values.type
    if not is_flat(_stored_type(kind)) and not is_key:
        return pa.chunked_array(
            [pa.array(map(pickle.dumps, values.to_pylist()), pa.large_binary())]
        )
    if isinstance(kind, pa.BaseExtensionType) and not is_key:
        return pack(storage_of(values), is_key=False)
    is_simple = pa.types.is_dictionary(kind) and is_flat(kind.value_type)
    return decoded(values) if _is_wrapper(kind) and not is_simple else values


def _encode(values: pa.ChunkedArray, sent: pa.ChunkedArray) -> pa.ChunkedArray:
    """With this rank's own dictionary, and after its entries any that other ranks have added."""
    kind, plain = sent.type, without_views(values.type)
    own = pa.chunked_array([chunk.dictionary.cast(plain) for chunk in sent.chunks], plain)
    values = values.cast(plain)
    known = pc.unique(own).drop_null()
    entries = pc.unique(pa.chunked_array([known, *values.chunks], plain)).drop_null()
    fits = len(entries) <= 2 ** (kind.index_type.bit_width - 1)
    indices = pc.index_in(values, entries).cast(kind.index_type if fits else pa.int32())
    ordered = kind.ordered and len(entries) == len(known)
    dictionary = entries.cast(kind.value_type)
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(indices.combine_chunks(), dictionary, ordered=ordered)]
    )


def unpack(values: pa.ChunkedArray, sent: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of the result, in the type of the column `sent` from which it was packed."""
    kind = sent.type
    if values.type == kind:
        return values
    if not is_flat(_stored_type(kind)):
        rows = [None if row is None else pickle.loads(row) for row in values.to_pylist()]
        return pa.chunked_array([pa.array(rows, value_type(kind))])
    if isinstance(kind, pa.BaseExtensionType):
        stored = storage_of(values) if isinstance(values.type, pa.BaseExtensionType) else values
        return kind.wrap_array(unpack(stored, storage_of(sent)))
    if pa.types.is_dictionary(kind) and is_flat(kind.value_type) and values.type != pa.null():
        return _encode(values, sent)
    return values
