"""Narrows a pyarrow table to its key columns, and merges tiny chunks, to make its export cheap."""

from typing import Any

import pyarrow as pa

# pyarrow copies a chunk of fewer rows than this in less time than it takes to export it.
FEWEST_CHUNK_ROWS = 512


def read_columns(reader: pa.RecordBatchReader, places: list[int]) -> pa.Table:
    """Reads the columns at `places` from a stream into a table.

    The stream is read here in Python, because Arrow's C interface would reduce a generator's
    KeyboardInterrupt to an error message.
    """
    schema = pa.schema([reader.schema.field(place) for place in places])
    try:
        return pa.Table.from_batches((batch.select(places) for batch in reader), schema)
    except (MemoryError, TimeoutError):  # A signal handler may raise TimeoutError.
        raise
    except Exception as error:
        raise ValueError(f"the Arrow stream failed: {error}") from error


def select_keys(table: Any, names: list[str]) -> Any:
    """If a name is wrong, returns the whole table, so that the later error can list its columns."""
    is_reader = isinstance(table, pa.RecordBatchReader)
    if not is_reader and not isinstance(table, pa.Table | pa.RecordBatch):
        return table
    if is_reader or table.num_columns > len(names):
        places = list(map(table.schema.get_field_index, names))
        if min(places) < 0:
            return table
        table = read_columns(table, places) if is_reader else table.select(places)
    if not isinstance(table, pa.Table) or table.num_rows < FEWEST_CHUNK_ROWS:
        return table
    chunks = max((column.num_chunks for column in table.columns), default=0)
    if chunks * FEWEST_CHUNK_ROWS <= table.num_rows:
        return table
    # Only fixed-width types are merged. Concatenating others can overflow their offsets or indices,
    # or hide malformed ones.
    fixed_width_tests = pa.types.is_primitive, pa.types.is_decimal, pa.types.is_fixed_size_binary
    is_fixed_width = all(
        any(test(kind) for test in fixed_width_tests) for kind in table.schema.types
    )
    return table.combine_chunks() if is_fixed_width else table


def wrapped(values: pa.ChunkedArray, kind: pa.BaseExtensionType) -> pa.ChunkedArray:
    """The values as an extension type. pyarrow's own way aborts on a column without chunks."""
    return pa.chunked_array(list(map(kind.wrap_array, values.chunks)), kind)
