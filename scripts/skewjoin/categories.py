"""Replaces categorical keys with their integer codes, where both sides share their categories.

Equal category codes then mean equal values. An Arrow export would lose that guarantee, since an
Arrow dictionary may repeat a value. Polars is also slow to export dictionaries.
"""

from typing import Any

from skewjoin.libraries import library_of
from skewjoin.tables import Labels


def _with_polars_codes(frame: Any, column: Any) -> Any:
    # The column is unnamed while it is converted, since Polars takes a name like ^k$ for a pattern.
    return frame.with_columns(column.rename("").to_physical().rename(column.name))


def _polars_codes(left: Any, right: Any, left_name: str, right_name: str) -> tuple[Any, Any]:
    first = left.get_column(left_name, default=None)
    second = right.get_column(right_name, default=None)
    if first is None or second is None:
        return left, right
    # In Polars versions where each Categorical column has its own codes, the type has no
    # `categories`.
    if not hasattr(first.dtype, "categories") or first.dtype != second.dtype:
        return left, right
    return _with_polars_codes(left, first), _with_polars_codes(right, second)


def _pandas_categorical(frame: Any, name: str) -> Any:
    """The column's Categorical if its name is unique and its categories are strings; else None."""
    values: Any = frame[name].array if frame.columns.tolist().count(name) == 1 else None
    is_text = hasattr(values, "codes") and values.categories.inferred_type == "string"
    return values if is_text else None


def _with_pandas_codes(frame: Any, name: str, values: Any) -> Any:
    import pandas as pd

    changed = frame.copy(deep=False)
    changed[name] = pd.arrays.IntegerArray(values.codes, values.codes < 0)
    return changed


def _pandas_codes(left: Any, right: Any, left_name: str, right_name: str) -> tuple[Any, Any]:
    first = _pandas_categorical(left, left_name)
    second = None if first is None else _pandas_categorical(right, right_name)
    # Comparing dtypes is not enough: equal dtypes may list the categories in different orders.
    if second is None or not first.categories.equals(second.categories):
        return left, right
    return _with_pandas_codes(left, left_name, first), _with_pandas_codes(right, right_name, second)


def as_codes(left: Any, right: Any, names: tuple[Labels, Labels]) -> tuple[Any, Any]:
    """The two tables, with category codes in place of each key whose categories they share."""
    kinds: tuple[type, type] = type(left), type(right)
    library = library_of(kinds[0])
    if library not in ("polars", "pandas") or library_of(kinds[1]) != library:
        return left, right
    if not all(hasattr(kind, "columns") and hasattr(kind, "__arrow_c_stream__") for kind in kinds):
        return left, right
    convert = _polars_codes if library == "polars" else _pandas_codes
    for left_name, right_name in zip(*names, strict=False):
        if (
            isinstance(left_name, str)
            and isinstance(right_name, str)
            and names[0].count(left_name) == names[1].count(right_name) == 1
        ):
            left, right = convert(left, right, left_name, right_name)
    return left, right
