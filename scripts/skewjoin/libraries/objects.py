"""Converts a pandas column of Python objects to an Arrow array, without changing any value.

pyarrow alone infers one type and forces the other values into it: a datetime among dates loses its
time, and "a" becomes b"a". So the column must hold one family of types, and each family has a
conversion that is exact or fails.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from types import NoneType
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from skewjoin.libraries import bad_type

# A conversion takes the values, with None for each missing one, and the set of their types.
Convert = Callable[[list[Any], set[type]], pa.Array]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
INTEGERS = int, np.integer
# Types that have no value, such as NaN or NaT, that pandas counts as missing.
NEVER_MISSING = {int, bool, bytes, date, datetime, time, timedelta, UUID}
FLOATS = float, np.float32, np.float16


def _map_present(convert: Callable[[Any], object], values: list[Any]) -> list[Any]:
    """Applies `convert` to each value that is not None."""
    return [None if value is None else convert(value) for value in values]


def _converter_to(kind: pa.DataType) -> Convert:
    return lambda values, _: pa.array(values, kind)


def _plain_number(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _integers(values: list[Any]) -> pa.Array:
    """The integers in the first of four ever wider types that holds them all."""
    for kind in pa.int64(), pa.uint64(), pa.decimal128(38), pa.decimal256(76):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(values, kind)
    raise ValueError("an integer has more than 76 digits")


def _numbers(values: list[Any], types: set[type]) -> pa.Array:
    """Converts a mix of numbers to integers, floats or decimals: the first that is exact."""
    if any(issubclass(each, np.generic) for each in types):
        values = _map_present(_plain_number, values)
    if all(issubclass(each, INTEGERS) for each in types):
        return _integers(values)
    present = (value for value in values if value is not None)
    if any(issubclass(each, FLOATS) for each in types) and all(float(v) == v for v in present):
        return pa.array(_map_present(float, values), pa.float64())
    decimals = values if types == {Decimal} else _map_present(Decimal, values)
    if not all(value is None or value.is_finite() for value in decimals):
        raise ValueError("no decimal type holds infinity")
    return pa.array(decimals)


def _check_units(values: list[Any]) -> None:
    kinds = {value.dtype for value in values if isinstance(value, np.datetime64 | np.timedelta64)}
    if any(np.datetime_data(kind)[0] in ("ps", "fs", "as") for kind in kinds):
        raise ValueError("Arrow has no unit below a nanosecond")


def _is_aware(value: Any) -> bool:
    return getattr(value, "tzinfo", None) is not None and value.utcoffset() is not None


def _datetimes(values: list[Any], types: set[type]) -> pa.Array:
    aware = {_is_aware(value) for value in values if value is not None}
    if len(aware) > 1:
        raise ValueError("some have a time zone and some have none")
    if types == {datetime}:
        if True not in aware:
            return pa.array(values, pa.timestamp("us"))
        # pyarrow would drop the microseconds of a zone's offset.
        since_epoch = pa.array(_map_present(lambda value: value - EPOCH, values), pa.duration("us"))
        return since_epoch.view(pa.timestamp("us", "UTC"))
    _check_units(values)
    return pa.array(pd.to_datetime(_map_present(pd.Timestamp, values), utc=True in aware))


def _durations(values: list[Any], types: set[type]) -> pa.Array:
    if types == {timedelta}:
        return pa.array(values, pa.duration("us"))
    _check_units(values)
    return pa.array(pd.to_timedelta(_map_present(pd.Timedelta, values)))


def _times(values: list[Any], _: set[type]) -> pa.Array:
    if any(map(_is_aware, values)):
        raise ValueError("Arrow has no time of day with a time zone")
    return pa.array(values, pa.time64("us"))


def _uuids(values: list[Any], _: set[type]) -> pa.Array:
    storage = pa.array(_map_present(lambda value: value.bytes, values), pa.binary(16))
    return pa.ExtensionArray.from_storage(pa.uuid(), storage)


# A subclass comes before its base: bool and timedelta64 are integers, and a datetime is a date.
FAMILIES: tuple[tuple[tuple[type, ...], Convert], ...] = (
    ((str,), _converter_to(pa.string())),
    ((bytes, bytearray, memoryview), _converter_to(pa.binary())),
    ((bool, np.bool_), _converter_to(pa.bool_())),
    ((timedelta, np.timedelta64), _durations),
    ((*INTEGERS, *FLOATS, Decimal), _numbers),
    ((datetime, np.datetime64), _datetimes),
    ((date,), _converter_to(pa.date32())),
    ((time,), _times),
    ((UUID,), _uuids),
)


def _converter_for(kind: type) -> Convert | None:
    """The conversion for this type's family, or None if the type cannot be a key."""
    return next((convert for bases, convert in FAMILIES if issubclass(kind, bases)), None)


def _values_and_types(objects: Any) -> tuple[list[Any], set[type]]:
    """Returns the values, with None for each that pandas counts as missing, and their types."""
    values = objects.tolist()
    types = set(map(type, values)) - {NoneType}
    if types <= NEVER_MISSING:
        return values, types
    values = np.ma.masked_array(objects, pd.isna(objects)).tolist()
    return values, set(map(type, values)) - {NoneType}


def objects_to_arrow(objects: Any, name: str) -> Any:
    types: set[type] = {str}
    try:
        if pd.api.types.infer_dtype(objects, skipna=True) == "string":
            return pa.array(objects, pa.string(), from_pandas=True)
        values, types = _values_and_types(objects)
        if not types:
            return pa.nulls(len(values))
        convert, *others = set(map(_converter_for, types))
        if convert and not others:
            return convert(values, types)
        advice = "convert them to one type of number, text, date or time, with astype for example"
    except InvalidOperation:
        types, advice = {Decimal}, "a signalling NaN cannot be compared"
    except (ValueError, ArithmeticError, pa.ArrowTypeError) as error:
        advice = str(error)
    listed = " and ".join(sorted(each.__name__ for each in types))
    raise bad_type(name, f"Python objects of type {listed}", advice)
