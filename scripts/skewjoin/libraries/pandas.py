"""Exports the key columns of a pandas DataFrame.

pandas' own export is avoided: it takes a millisecond, leaves out a RangeIndex, and guesses the type
of a column of objects.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from skewjoin.libraries import bad_name, bad_type, name_of, pyarrow, short_label
from skewjoin.libraries.objects import objects_to_arrow


class Coded(NamedTuple):
    """A categorical or a MultiIndex level: `codes` index `entries`, and a negative code is NULL."""

    codes: Any
    entries: Any


def positions_of(labels: list[Hashable], wanted: Hashable) -> list[int]:
    """Positions of the labels equal to `wanted`, or else of those so named in Arrow: 0 is "0"."""
    wanted = short_label(wanted)
    short = [short_label(label) if isinstance(label, tuple) else label for label in labels]
    exact = [i for i, label in enumerate(short) if label is not pd.NA and label == wanted]
    return exact or [i for i, label in enumerate(labels) if name_of(label) == wanted]


def column_or_level(frame: pd.DataFrame, label: Hashable) -> Any:
    """The values of the column with this label or, failing that, of the index level."""
    # A quick path for batches, since listing the labels costs as much as probing 10,000 rows.
    all_strings = type(label) is str and isinstance(frame.columns.dtype, pd.StringDtype)
    if all_strings and frame.columns.is_unique and label in frame.columns:
        return frame[label]

    columns = frame.columns.tolist()
    places = positions_of(columns, label)
    if len(places) == 1:
        return frame[columns[places[0]]] if frame.columns.is_unique else frame.iloc[:, places[0]]
    levels = [name for name in frame.index.names if name is not None]
    places = places or positions_of(levels, label)
    if len(places) != 1:
        raise bad_name(name_of(label), len(places), columns + levels)
    if not isinstance(frame.index, pd.MultiIndex):
        return frame.index
    # Use the level's codes, since get_level_values rounds integers to floats if one is missing.
    level = list(frame.index.names).index(levels[places[0]])
    # A level of objects may keep an unused entry of another type, such as the label of a total that
    # was filtered out. That entry would make the conversion fail.
    has_objects = frame.index.levels[level].dtype == object
    index = frame.index.remove_unused_levels() if has_objects else frame.index
    return Coded(index.codes[level], index.levels[level])


def values_to_arrow(values: Any, name: str) -> Any:
    if isinstance(values, Coded):
        codes, entries = values.codes, values_to_arrow(values.entries, name)
        if isinstance(entries, pa.ChunkedArray):
            entries = entries.combine_chunks()
        return pa.DictionaryArray.from_arrays(codes, entries, mask=codes < 0, safe=False)
    kind = values.dtype
    if isinstance(kind, pd.CategoricalDtype):
        return values_to_arrow(Coded(values.array.codes, kind.categories), name)
    if isinstance(kind, pd.IntervalDtype):
        raise bad_type(name, kind, "convert it with astype(str)")
    if isinstance(kind, pd.SparseDtype):
        # Use objects if the gaps are NaN, since NumPy would round the integers to floats.
        has_gaps = kind.subtype.kind in "iub" and pd.isna(kind.fill_value)
        dense = np.asarray(values.array, object if has_gaps else None)
        return values_to_arrow(pd.Series(dense, dtype=dense.dtype, copy=False), name)
    if isinstance(kind, np.dtype):
        # pyarrow would cut NumPy's fixed-width strings short at a NUL.
        if kind.kind in "OSUT":
            return objects_to_arrow(values.to_numpy(dtype=object), name)
        if not kind.isnative:
            values = values.astype(kind.newbyteorder("="))
        values = values.values  # since pyarrow takes longer to inspect a Series than to convert it

    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid, TypeError, UnicodeError) as error:
        raise bad_type(name, kind, f"Arrow cannot hold it ({error})") from None


def select_keys(frame: Any, labels: list[Hashable]) -> Any:
    if not isinstance(frame, pd.DataFrame):
        return frame
    names = list(map(name_of, labels))
    arrays = [values_to_arrow(column_or_level(frame, label), name_of(label)) for label in labels]
    return pyarrow.select_keys(pa.Table.from_arrays(arrays, names), names)
