"""Dictionary columns across ranks, each of which has dictionaries of its own.

If the dictionaries are small, the ranks make one of them all, and only codes travel. Otherwise the
values travel, and each rank encodes its share again, which is far slower.
"""

import pickle

import pyarrow as pa
import pyarrow.compute as pc

from skewjoin import _native
from skewjoin.whole.arrow import is_flat, without_views

MOST_SHARED_BYTES = 1 << 18  # of one rank's entries for one column


def _place_of(array: pa.Array) -> tuple[int, ...]:
    return array.offset, len(array), *(b.address for b in array.buffers() if b is not None)


def _dictionaries(values: pa.ChunkedArray) -> dict[tuple[int, ...], pa.Array]:
    """By their place in memory. Chunks often share theirs, which is then hashed only once."""
    distinct = {_place_of(chunk.dictionary): chunk.dictionary for chunk in values.chunks}
    plain = without_views(values.type.value_type)
    return {place: dictionary.cast(plain) for place, dictionary in distinct.items()}


def _own_entries(values: pa.ChunkedArray) -> pa.Array:
    plain = without_views(values.type.value_type)
    return pc.unique(pa.chunked_array(_dictionaries(values).values(), plain)).drop_null()


def _index_type(kind: pa.DataType, entries: pa.Array) -> pa.DataType:
    return kind.index_type if len(entries) <= 2 ** (kind.index_type.bit_width - 1) else pa.int32()


def with_entries(
    codes: pa.ChunkedArray, entries: pa.Array, like: pa.ChunkedArray
) -> pa.ChunkedArray:
    """A dictionary column of `like`'s type, as far as that can hold these entries."""
    kind = like.type
    ordered = kind.ordered and entries.equals(_own_entries(like))
    indices = codes.cast(_index_type(kind, entries)).combine_chunks()
    dictionary = entries.cast(kind.value_type)
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(indices, dictionary, ordered=ordered, safe=False)]
    )


def encode_like(values: pa.ChunkedArray, like: pa.ChunkedArray) -> pa.ChunkedArray:
    """With the entries of `like`, and after them any others."""
    values = values.cast(without_views(values.type))
    entries = pc.unique(pa.chunked_array([_own_entries(like), *values.chunks])).drop_null()
    return with_entries(pc.index_in(values, entries), entries, like)


def _has_small_dictionaries(values: pa.ChunkedArray) -> bool:
    kind = values.type
    if (
        not pa.types.is_dictionary(kind)
        or not is_flat(kind.value_type)
        or kind.value_type == pa.null()
    ):
        return False
    return sum(each.nbytes for each in _dictionaries(values).values()) <= MOST_SHARED_BYTES


def common_entries(network: object, columns: dict[str, pa.ChunkedArray]) -> dict[str, pa.Array]:
    """All the ranks' entries, for each column that has small dictionaries on every one."""
    own = {name: _own_entries(c) for name, c in columns.items() if _has_small_dictionaries(c)}
    offers = list(map(pickle.loads, dict.fromkeys(_native.share(network, pickle.dumps(own)))))
    return {
        name: pc.unique(pa.chunked_array([offer[name] for offer in offers]))
        for name in own
        if all(name in offer for offer in offers)
    }


def codes_of(values: pa.ChunkedArray, entries: pa.Array) -> pa.ChunkedArray:
    """Each row's position in `entries`, in a type that depends on their number alone."""
    kind = (
        pa.int8() if len(entries) <= 2**7 else pa.int16() if len(entries) <= 2**15 else pa.int32()
    )
    positions = {
        place: pc.index_in(dictionary, entries).cast(kind)
        for place, dictionary in _dictionaries(values).items()
    }
    chunks = [positions[_place_of(chunk.dictionary)].take(chunk.indices) for chunk in values.chunks]
    return pa.chunked_array(chunks, kind)
