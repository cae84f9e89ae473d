"""pandas frames. NumPy's columns are gathered as plain bytes, so that none is converted."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from skewjoin.libraries import bad_name, name_of
from skewjoin.libraries.pandas import column_or_level, positions_of, values_to_arrow
from skewjoin.tables import Labels
from skewjoin.whole.arrow import is_flat, without_views
from skewjoin.whole.frames import Carried, Frame, Gathered

MASKED = pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray
COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


class _Writable:
    """Shows NumPy a buffer as writable. That is safe for a gathered one, which nobody else has."""

    def __init__(self, buffer: pa.Buffer, size: int) -> None:
        self._buffer = buffer
        data = buffer.address, False
        self.__array_interface__ = {"shape": (size,), "typestr": "|u1", "data": data, "version": 3}


def _as_bytes(values: Any, missing: Any = None) -> pa.Array:
    data = pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))
    valid = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(pa.binary(values.dtype.itemsize), len(values), [valid, data])


def _from_bytes(gathered: Gathered, kind: Any, *, with_mask: bool = False) -> tuple[Any, Any]:
    """The values and, if asked for, which of them are NULL."""
    chunks = pa.chunked_array(gathered).chunks
    if not chunks:
        return np.empty(0, kind), np.empty(0, bool)
    (valid, data), rows = chunks[0].buffers(), len(chunks[0])
    values = np.asarray(_Writable(data, rows * kind.itemsize)).view(kind)
    if not with_mask or valid is None:
        return values, np.zeros(rows if with_mask else 0, bool)
    missing = np.unpackbits(~np.frombuffer(valid, np.uint8), count=rows, bitorder="little")
    return values, missing.view(bool)


def _masked(values: Any, missing: Any) -> Any:
    by_kind = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
    return by_kind.get(values.dtype.kind, pd.arrays.IntegerArray)(values, missing)


def _carry_numpy(values: Any) -> Carried:
    """Floats and times have a missing value of their own. Integers and booleans get a mask."""
    kind = values.dtype
    if kind.kind in "fcmM":
        padding = np.array("NaT" if kind.kind in "mM" else np.nan, kind).tobytes()
        return Carried(_as_bytes(values), lambda g: _from_bytes(g, kind)[0], padding)

    def restore(gathered: Gathered) -> Any:
        plain, missing = _from_bytes(gathered, kind, with_mask=gathered.padded)
        return _masked(plain, missing) if gathered.padded else plain

    return Carried(_as_bytes(values), restore)


def _carry_masked(array: Any) -> Carried:
    kind, missing = array.dtype.numpy_dtype, array.isna()
    values = array.to_numpy(kind, na_value=kind.type(0))
    return Carried(
        _as_bytes(values, missing if missing.any() else None),
        lambda gathered: _masked(*_from_bytes(gathered, kind, with_mask=True)),
    )


def _carry_categorical(array: Any) -> Carried:
    kind = array.codes.dtype

    def restore(gathered: Gathered) -> Any:
        codes = _from_bytes(gathered, kind)[0]
        return pd.Categorical.from_codes(codes, dtype=array.dtype, validate=False)

    return Carried(_as_bytes(array.codes), restore, np.array(-1, kind).tobytes())


def _carry_zoned(array: Any) -> Carried:
    """Instants are integers, and NaT is the least of them."""
    kind = np.dtype(np.int64)
    padding = np.array(np.iinfo(kind).min).tobytes()

    def restore(gathered: Gathered) -> Any:
        return pd.DatetimeIndex(_from_bytes(gathered, kind)[0], dtype=array.dtype, copy=False).array

    return Carried(_as_bytes(array.view(kind)), restore, padding)


def _nullable(kind: pa.DataType, *, floats: bool = False) -> Any:
    """pyarrow's own choice would turn integers with NULLs into floats."""
    if pa.types.is_integer(kind) or (floats and pa.types.is_floating(kind)):
        return pd.array(np.empty(0, kind.to_pandas_dtype())).dtype
    return pd.BooleanDtype() if pa.types.is_boolean(kind) else None


def _chunked(values: Any) -> pa.ChunkedArray:
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


class PandasFrame(Frame):
    """A column is a Series or, once gathered, an array."""

    library = "pandas"
    contiguous = True

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = self.keys = frame
        self.labels = frame.columns.tolist()
        self._levels = 0  # so many labels at the front are keys that lie in the index

    def key_positions(self, names: Labels) -> list[int]:
        index = [name for name in self._frame.index.names if name is not None]
        for name in names:
            levels = [] if positions_of(self.labels, name) else positions_of(index, name)
            if len(levels) == 1:
                self.labels.insert(self._levels, index[levels[0]])
                self._levels += 1
        found = [positions_of(self.labels, name) for name in names]
        for name, places in zip(names, found, strict=True):
            if len(places) != 1:
                raise bad_name(name_of(name), len(places), [*self._frame.columns, *index])
        return [places[0] for places in found]

    def _column(self, place: int) -> Any:
        if place >= self._levels:
            frame = self._frame
            unique = frame.columns.is_unique and frame.columns.nlevels == 1
            return frame[self.labels[place]] if unique else frame.iloc[:, place - self._levels]
        level = column_or_level(self._frame, self.labels[place])
        if isinstance(level, pd.Index):
            return pd.Series(level)
        codes = pa.array(level.codes, mask=level.codes < 0)
        return pd.Series(self.take(pd.Series(level.entries), codes), copy=False)

    def load(self, keys: Labels, positions: Sequence[int]) -> dict[int, Any]:
        return {place: self._column(place) for place in positions}

    def carry(self, column: Any) -> Carried | None:
        kind = column.dtype
        if isinstance(kind, np.dtype):
            is_plain = kind.kind in "iubfcmM" and kind.isnative
            return _carry_numpy(column.to_numpy()) if is_plain else None
        array = column.array
        if isinstance(array, MASKED):
            return _carry_masked(array)
        if isinstance(kind, pd.CategoricalDtype):
            return _carry_categorical(array)
        if isinstance(kind, pd.DatetimeTZDtype):
            return _carry_zoned(array)
        if not isinstance(array, pd.arrays.ArrowExtensionArray):
            return None
        values = array.__arrow_array__()
        if not is_flat(values.type):
            return None
        return Carried(values, lambda gathered: kind.__from_arrow__(pa.chunked_array(gathered)))

    def export(self, arrays: Sequence[Any]) -> Any:
        return pa.Table.from_arrays(arrays, [""] * len(arrays))

    def take(self, column: Any, rows: pa.Array) -> Any:
        kind, array = column.dtype, column.array
        if rows.null_count and isinstance(kind, np.dtype) and kind.kind in "iub":
            native = column.to_numpy().astype(kind.newbyteorder("="))
            array = _masked(native, np.zeros(len(native), bool))
        positions = rows.cast(pa.int64()).fill_null(-1).to_numpy()
        # To make room for NaN, pandas would round sparse integers and integer intervals to floats.
        is_compound = isinstance(kind, pd.SparseDtype | pd.IntervalDtype)
        if rows.null_count and is_compound and kind.subtype.kind in "iu":
            kind, array = np.dtype(object), pd.Series(np.asarray(array, object), dtype=object).array
        taken = array.take(positions, allow_fill=rows.null_count > 0)

        # Without its type, pandas would take a column of objects that are strings for `str`.
        return pd.Series(taken, dtype=object if kind == np.dtype(object) else None, copy=False)

    def concatenate(self, first: Any, second: Any) -> Any:
        return pd.concat([first, second], ignore_index=True)

    def share(self, column: Any) -> Any:
        shared = column.reset_index(drop=True)
        return shared if COPIES_ON_WRITE else shared.copy()

    def key_to_arrow(self, column: Any) -> pa.ChunkedArray:
        return _chunked(values_to_arrow(column, name_of(column.name)))

    def to_arrow(self, column: Any) -> pa.ChunkedArray:
        series = column if isinstance(column, pd.Series) else pd.Series(column, copy=False)
        try:
            return self.key_to_arrow(series)
        except TypeError:  # No key could have this type, but Arrow may hold it, as it does lists.
            return _chunked(pa.array(series, from_pandas=True))

    def from_arrow(self, values: pa.ChunkedArray) -> Any:
        if pa.types.is_nested(values.type):  # NumPy would round the integers in it to floats
            return pd.Series(pd.arrays.ArrowExtensionArray(values.cast(without_views(values.type))))
        mapper = _nullable if values.null_count else None

        converted = pa.table([values], [""]).to_pandas(types_mapper=mapper)
        return converted.iloc[:, 0]

    def key_from_arrow(self, values: pa.ChunkedArray, left: Any) -> Any:
        if isinstance(left.dtype, pd.ArrowDtype):
            return pd.Series(pd.arrays.ArrowExtensionArray(values))
        if isinstance(left.array, MASKED) and pa.types.is_primitive(values.type):
            return pd.Series(_nullable(values.type, floats=True).__from_arrow__(values))
        return self.from_arrow(values)

    def from_arrow_like(self, values: pa.ChunkedArray, like: Any) -> Any:
        if hasattr(like.dtype, "__from_arrow__"):
            return pd.Series(like.dtype.__from_arrow__(values), copy=False)
        if like.dtype == np.dtype(object):
            return pd.Series(values.to_pylist(), dtype=object)
        column = self.from_arrow(values)
        if isinstance(like.dtype, pd.CategoricalDtype) and like.dtype.ordered:
            is_same = column.dtype.categories.equals(like.dtype.categories)
            return column.cat.as_ordered() if is_same else column
        return column

    def survives_arrow(self, column: Any) -> bool:
        kind = column.dtype
        if isinstance(kind, pd.CategoricalDtype):
            return self.survives_arrow(pd.Series(kind.categories))
        if kind == np.dtype(object):
            return set(map(type, column.to_numpy())) <= {str, type(None)}
        if isinstance(kind, np.dtype):
            return kind.kind in "iubfmM"
        return not isinstance(kind, pd.IntervalDtype) and hasattr(kind, "__from_arrow__")

    def from_objects(self, objects: list[object], like: Any) -> Any:
        """For a column that does not survive Arrow. None may stand for a missing partner."""
        column, kind = pd.Series(objects, dtype=object), like.dtype
        if isinstance(kind, pd.CategoricalDtype):
            others = column[~column.isin(kind.categories)].dropna().unique()
            return column.astype(
                pd.CategoricalDtype([*kind.categories, *others]) if len(others) else kind
            )
        is_compound = isinstance(kind, pd.SparseDtype | pd.IntervalDtype)
        # Other ranks may have had other types, and NaN would make floats of integers.
        fits = is_compound and (kind.subtype.kind not in "iub" or not column.isna().any())
        return (
            column.astype(kind)
            if fits
            else column
            if kind == np.dtype(object)
            else column.infer_objects()
        )

    def same_type(self, first: Any, second: Any) -> bool:
        # Equal categorical types may list their categories in different orders.
        if isinstance(first.dtype, pd.CategoricalDtype) and first.dtype == second.dtype:
            return bool(first.dtype.categories.equals(second.dtype.categories))
        return bool(first.dtype == second.dtype)

    def assemble(self, labels: Sequence[Hashable], columns: Sequence[Any], rows: int) -> Any:
        frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(rows), copy=False)
        frame.columns = pd.Index(labels)
        return frame
