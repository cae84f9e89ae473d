"""Estimates a side's size in each of the ways that Spark measures it, from a sample of rows.

File size alone is a poor guide: a column of repeated text is tiny in Parquet, but takes its full
length in memory.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from skewjoin.advisor.columns import decoded
from skewjoin.advisor.inputs import SAMPLE_ROWS, Side
from skewjoin.advisor.profile import Profile
from skewjoin.pairs import LEFT_ONLY_KINDS

MB = 2**20
WORD = 8
PLANNED_TEXT_BYTES = 20  # the planner's guess for a string
ASSUMED_ROW_BYTES = 100
SHUFFLE_BLOCK = 32 << 10  # spark.io.compression.lz4.blockSize
# A hash table adds ENTRY_BYTES to each row. Unless the key is a single integer, the table also
# stores the key as a row of its own, with KEY_BYTES of overhead.
ENTRY_BYTES, KEY_BYTES = 24, 16


@dataclass(frozen=True)
class Sizes:
    """One side's sizes in bytes. Only its keys count if the join does not return its rows."""

    planned: float | None  # the whole side, as the planner sees it; None if it has no good guess
    in_memory: float  # one row, in memory
    shuffled: float  # one row, compressed for the shuffle
    shuffled_popular: float  # one compressed row, in a partition whose rows share a key
    in_table: float  # one row, in a hash table


def about(size: float) -> str:
    """A size in bytes as words for a message, such as `about 12 MB (modelled)`."""
    return f"{f'about {size / MB:,.0f}' if size >= MB else 'under 1'} MB (modelled)"


def _planned_width(types: Sequence[pa.DataType]) -> int:
    """The bytes that Spark's planner assumes for a row of these types."""

    def width(type_: pa.DataType) -> int:
        is_fixed = pa.types.is_primitive(type_) and not pa.types.is_null(type_)
        return int(type_.bit_width + 7) // 8 if is_fixed else PLANNED_TEXT_BYTES

    return WORD + sum(map(width, types))


def _cells(column: pa.ChunkedArray) -> list[bytes]:
    """Each value's bytes in a Spark row: one word, then any text, padded to whole words."""
    values = decoded(column.combine_chunks())
    if pa.types.is_decimal(values.type) or pa.types.is_boolean(values.type):
        values = values.cast(pa.float64())
    if pa.types.is_primitive(values.type) and not pa.types.is_null(values.type):
        words = values.view(pa.binary(values.type.byte_width)).fill_null(
            bytes(values.type.byte_width)
        )
        return [word.ljust(WORD, b"\0") for word in words.to_pylist()]
    try:
        texts = pc.cast(values, pa.large_binary()).fill_null(b"").to_pylist()
    except pa.ArrowNotImplementedError:  # A nested type is modelled as random bytes of its size.
        noise = random.Random(0)
        texts = [noise.randbytes(values.nbytes // len(values)) for _ in range(len(values))]
    return [len(t).to_bytes(WORD, "little") + t + bytes(-len(t) % WORD) for t in texts]


def _mean_row_bytes(columns: Sequence[list[bytes]]) -> float:
    """The mean bytes of a row: a word of NULL flags, and then its cells."""
    return WORD + sum(len(cell) for column in columns for cell in column) / len(columns[0])


def _mean_shuffled_bytes(columns: Sequence[list[bytes]]) -> float:
    """The mean bytes of a row after LZ4. In the shuffle, a 4-byte length precedes each row."""
    stream = b"".join(bytes(4 + WORD) + b"".join(row) for row in zip(*columns, strict=True))
    blocks = (stream[at : at + SHUFFLE_BLOCK] for at in range(0, len(stream), SHUFFLE_BLOCK))
    return sum(len(pa.compress(block, "lz4_raw")) for block in blocks) / len(columns[0])


def _planned_bytes(side: Side, read: Sequence[pa.DataType]) -> float | None:
    """The planner's estimate: the files' size, scaled to the columns read.

    Filters are ignored, since without statistics Spark assumes that they keep every row.
    """
    if side.stored_bytes is None or (side.query and side.query.has_join):
        return None
    return side.stored_bytes * _planned_width(read) / _planned_width(side.stored_types or read)


def _sizes(side: Side, rows: int, keys_only: bool, row_bytes: int | None) -> Sizes:
    keys = side.data[:SAMPLE_ROWS]
    is_one_integer = keys.num_columns == 1 and pa.types.is_integer(keys.schema.types[0])
    entry_bytes: float = ENTRY_BYTES
    if keys and not is_one_integer:
        entry_bytes += KEY_BYTES + _mean_row_bytes(list(map(_cells, keys.columns)))
    sample = keys if keys_only and side.sample else side.sample
    if row_bytes or not sample:
        width = row_bytes or ASSUMED_ROW_BYTES
        return Sizes(rows * width, width, width, width, width + entry_bytes)
    columns = list(map(_cells, sample.columns))
    with_one_key = [
        cells[:1] * len(cells) if name in side.keys else cells
        for name, cells in zip(sample.column_names, columns, strict=True)
    ]
    return Sizes(
        planned=_planned_bytes(side, sample.schema.types),
        in_memory=_mean_row_bytes(columns),
        shuffled=_mean_shuffled_bytes(columns),
        shuffled_popular=_mean_shuffled_bytes(with_one_key),
        in_table=_mean_row_bytes(columns) + entry_bytes,
    )


def sizes_of(
    profile: Profile, how: str, sides: Sequence[Side], row_bytes: int | None
) -> list[Sizes]:
    return [
        _sizes(sides[side], profile.rows[side], side == 1 and how in LEFT_ONLY_KINDS, row_bytes)
        for side in (0, 1)
    ]
