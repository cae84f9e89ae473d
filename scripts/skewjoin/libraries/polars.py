"""Narrows a Polars DataFrame to its key columns, since Polars converts every column it exports."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from skewjoin.libraries import bad_name, bad_type


def select_keys(frame: Any, names: list[str]) -> Any:
    if isinstance(frame, Iterator):  # the batches of LazyFrame.collect_batches
        batches = [select_keys(batch, names) for batch in frame]
        return pl.concat(batches) if batches else pl.DataFrame(schema=dict.fromkeys(names, pl.Null))
    if not isinstance(frame, pl.DataFrame):
        return frame
    columns = [frame.get_column(name, default=None) for name in names]
    for name, column in zip(names, columns, strict=True):
        if column is None:
            raise bad_name(name, 0, frame.columns)
        # Polars would export the objects' addresses.
        if isinstance(column.dtype, pl.Object):
            raise bad_type(name, "Object", "convert it with map_elements, to strings for example")
    keys = columns[0].to_frame().hstack(columns[1:])  # several times quicker than selecting
    # A frame's own export would first copy each column into one chunk.
    return keys if keys.n_chunks() == 1 else keys.to_struct()
