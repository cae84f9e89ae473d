"""Polars frames, eager and lazy."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

import polars as pl
import pyarrow as pa

from skewjoin.tables import Labels
from skewjoin.whole.frames import Carried, Frame

NOT_IN_ARROW = "Object", "Int128", "UInt128"


@cache
def _form(kind: type[pl.DataType]) -> str:
    """How a column of this type gets to the C library: as "arrow", as its "codes", or "never"."""
    if kind.is_nested() or kind.__name__ in NOT_IN_ARROW:
        return "never"
    # Categories are slow to export, and their codes are all that has to move.
    return "codes" if issubclass(kind, pl.Categorical | pl.Enum) else "arrow"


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
        form = _form(type(kind))
        if form == "codes":
            codes = column.alias("").to_physical()
            return Carried(codes, lambda gathered: pl.Series(gathered).alias("").cat.to(kind))
        return Carried(column, pl.Series) if form == "arrow" else None

    def export(self, arrays: Sequence[pl.Series]) -> Any:
        # A DataFrame's own export would first copy each column into one chunk.
        return pa.Table.from_arrays(list(map(pa.chunked_array, arrays)), [""] * len(arrays))

    def take(self, column: pl.Series, rows: pa.Array) -> pl.Series:
        return column.gather(pl.Series(rows))

    def to_arrow(self, column: pl.Series) -> pa.ChunkedArray:
        if type(column.dtype).__name__ in NOT_IN_ARROW:
            raise TypeError(f"Arrow has no type for Polars' {column.dtype}")
        return pa.chunked_array(column)

    def from_arrow(self, values: pa.ChunkedArray) -> pl.Series:
        if pa.types.is_decimal256(values.type):  # which Polars lacks
            values = values.cast(pa.decimal128(38, values.type.scale))
        try:
            return pl.Series(values)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise TypeError(f"Polars has no type for {values.type}") from None

    def from_arrow_like(self, values: pa.ChunkedArray, like: pl.Series) -> pl.Series:
        column, kind = self.from_arrow(values), like.dtype
        if isinstance(kind, pl.Enum):  # another rank's may have other categories
            seen = pl.concat([pl.Series(chunk.dictionary) for chunk in values.chunks])
            kind = pl.Enum(
                pl.concat([kind.categories, seen.alias(kind.categories.name)]).unique(
                    maintain_order=True
                )
            )
        return column.cast(kind)

    def concatenate(self, first: pl.Series, second: pl.Series) -> pl.Series:
        return pl.concat([first, second], rechunk=False)

    def same_type(self, first: pl.Series, second: pl.Series) -> bool:
        return first.dtype == second.dtype

    def assemble(self, labels: Sequence[Hashable], columns: Sequence[pl.Series], rows: int) -> Any:
        first, *others = (c.alias(str(label)) for label, c in zip(labels, columns, strict=True))
        return first.to_frame().hstack(others)  # several times quicker than the constructor
