"""Finds a column by the name that the user gave, and converts Arrow values to simpler forms."""

import math
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from skewjoin.errors import UsageError

COUNT_COLUMNS = ("row_count", "count")


def folded(name: str) -> str:
    """The form in which names are compared: without letter case or surrounding spaces."""
    return name.strip().casefold()


def find_column(wanted: str, columns: Sequence[str], where: object, hint: str = "") -> str:
    """The one column that matches `wanted`, exactly or else when folded.

    Otherwise the error names the source `where`, and ends with `hint` if nothing matched.
    """
    matches = [c for c in columns if c == wanted] or [
        c for c in columns if folded(c) == folded(wanted)
    ]
    if len(matches) != 1:
        problem = "several columns are" if matches else "no column is"
        raise UsageError(
            f"{where}: {problem} named {wanted!r}; the columns are "
            f"{', '.join(map(repr, columns))}{'' if matches else hint}"
        )
    return matches[0]


def find_count_column(columns: Sequence[str], keys: Sequence[str], where: object) -> str:
    """The column of a --counts file that holds each key's number of rows."""
    others = [column for column in columns if column not in keys]
    named = [column for column in others if folded(column) in COUNT_COLUMNS]
    return find_column((named or COUNT_COLUMNS)[0], others, where, " besides the keys")


def decoded(values: pa.Array) -> pa.Array:
    """Removes dictionary, run-end, extension and view types, which few pyarrow functions accept."""
    if pa.types.is_run_end_encoded(values.type):
        runs = pa.RunEndEncodedArray.from_arrays(values.run_ends, decoded(values.values))
        return pc.run_end_decode(runs.slice(values.offset, len(values)))
    if pa.types.is_dictionary(values.type):
        return decoded(values.dictionary).take(values.indices)
    if isinstance(values, pa.ExtensionArray):
        return decoded(values.storage)
    non_views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return values.cast(non_views[values.type]) if values.type in non_views else values


def plain(scalar: pa.Scalar) -> Any:
    """A value for JSON and messages: an int, a finite float or a str.

    Any other value becomes text. Arrow writes that text where Python cannot hold the value, as with
    nanoseconds and distant years.
    """
    try:
        value = scalar.as_py()
    except (ValueError, OverflowError):
        return scalar.cast(pa.string()).as_py()
    fits_json = isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))
    return value if fits_json else str(value)
