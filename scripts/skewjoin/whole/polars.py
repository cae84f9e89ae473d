"""Polars frames, eager and lazy."""

from collections.abc import Hashable, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from skewjoin.tables import Labels
from skewjoin.whole.frames import Carried, Frame


def _is_128_bits(kind: pl.DataType) -> bool:
    """Arrow has no such integers."""
    return str(kind) in ("Int128", "UInt128")


class PolarsFrame(Frame):
    library = "polars"

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame
        names = frame.collect_schema().names() if isinstance(frame, pl.LazyFrame) else frame.columns
        self.labels = list(names)

    def load(self, keys: Labels, positions: Sequence[int]) -> dict[int, pl.Series]:
        frame = self._frame
        if isinstance(frame, pl.LazyFrame):
            # By position, since Polars would take a name such as ^k$ for a pattern.
            frame = frame.select(pl.nth(sorted({*positions, *self.key_positions(keys)}))).collect()
        self.keys = frame
        return {place: frame.get_column(str(self.labels[place])) for place in positions}

    def carry(self, column: pl.Series) -> Carried | None:
        kind = column.dtype
        if kind.is_nested() or isinstance(kind, pl.Object) or _is_128_bits(kind):
            return None
        # Categories are slow to export, and their codes are all that has to move.
        if isinstance(kind, pl.Categorical | pl.Enum):
            codes = column.alias("").to_physical()
            return Carried(codes, lambda gathered: pl.Series(gathered).alias("").cat.to(kind))
        return Carried(column, pl.Series)

    def export(self, arrays: Sequence[pl.Series]) -> Any:
        # A DataFrame's own export would first copy each column into one chunk.
        return pa.Table.from_arrays(list(map(pa.chunked_array, arrays)), [""] * len(arrays))

    def take(self, column: pl.Series, rows: pa.Array) -> pl.Series:
        return column.gather(pl.Series(rows))

    def to_arrow(self, column: pl.Series) -> pa.ChunkedArray:
        if isinstance(column.dtype, pl.Object):
            raise TypeError(f'column "{column.name}" holds objects, which only Polars can')
        if _is_128_bits(column.dtype):
            raise TypeError(f"Arrow has no type for {column.dtype}")
        return pa.chunked_array(column)

    def from_arrow(self, values: pa.ChunkedArray) -> pl.Series:
        if pa.types.is_decimal256(values.type):  # which Polars lacks
            values = values.cast(pa.decimal128(38, values.type.scale))
        try:
            return pl.Series(values)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise TypeError(f"Polars has no type for {values.type}") from None

    def same_type(self, first: pl.Series, second: pl.Series) -> bool:
        return first.dtype == second.dtype

    def assemble(self, labels: Sequence[Hashable], columns: Sequence[pl.Series], rows: int) -> Any:
        return pl.DataFrame(dict(zip(map(str, labels), columns, strict=True)))
