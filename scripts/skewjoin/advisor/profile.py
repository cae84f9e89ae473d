"""The library's exact counts of a join's keys, and its forecast for each strategy."""

from dataclasses import dataclass
from typing import Any

from skewjoin import _native
from skewjoin.advisor.inputs import Side
from skewjoin.options import native_options
from skewjoin.tables import read_keys


@dataclass(frozen=True)
class Key:
    values: tuple[Any, ...]
    rows: tuple[int, int]
    output_rows: float


@dataclass(frozen=True)
class Forecast:
    strategy: str
    overload: float
    replicated_rows: float
    popular_keys: int
    broadcast: bool
    loads: tuple[float, ...]
    spreads: tuple[tuple[int, int], ...]  # for each key: the side spread, and over how many workers


@dataclass(frozen=True)
class Profile:
    dop: int
    rows: tuple[int, int]
    null_rows: tuple[int, int]
    distinct_keys: tuple[int, int]
    output_rows: int
    comparisons: float
    findings: dict[str, str]
    build: int
    keys: list[Key]
    hashed_rows: tuple[tuple[float, ...], tuple[float, ...]]
    forecasts: dict[str, Forecast]


def _value(scalar: Any) -> Any:
    """Python cannot hold every nanosecond or distant year, but text can."""
    try:
        return scalar.as_py()
    except (ValueError, OverflowError):
        return scalar.cast("string").as_py()


def take_profile(sides: list[Side], how: str, dop: int | None, placed_by: int | None) -> Profile:
    left, right = (read_keys(side.data, tuple(side.data.column_names), side.name) for side in sides)
    settings = native_options({"dop": dop}, placed_by)
    result, _ = _native.advise(
        left, right, (how, False, None, None), settings, sides[0].counts, sides[1].counts
    )
    fields = _native.describe_profile(result)

    def key(example: tuple[int, int], rows: tuple[int, int], output_rows: float) -> Key:
        side, row = example
        return Key(
            tuple(_value(column[row]) for column in sides[side].data.columns), rows, output_rows
        )

    high, low = fields["output_rows"]
    fields["output_rows"] = high << 64 | low
    fields["keys"] = [key(**each) for each in fields["keys"]]
    fields["forecasts"] = {each["strategy"]: Forecast(**each) for each in fields["forecasts"]}
    return Profile(**fields)
