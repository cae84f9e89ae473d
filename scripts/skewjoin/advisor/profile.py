"""Calls the C library to count a join's keys exactly and to forecast each strategy's loads."""

from dataclasses import dataclass

import pyarrow as pa

from skewjoin import _native
from skewjoin.advisor.inputs import Side
from skewjoin.options import native_options
from skewjoin.tables import read_keys


@dataclass(frozen=True)
class Key:
    """One of the heaviest keys: a value for each key column, and its rows on each side."""

    values: tuple[pa.Scalar, ...]
    rows: tuple[int, int]
    output_rows: float


@dataclass(frozen=True)
class Forecast:
    """What one strategy would do with this join; see `sj_forecast` in the C API."""

    strategy: str
    overload: float
    replicated_rows: float
    popular_keys: int
    broadcast: bool
    loads: tuple[float, ...]
    # For each of `Profile.keys`: the side that is spread, and over how many workers (0 if hashed).
    spreads: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Profile:
    """A join's key counts, as (left, right) where there are two; see `sj_profile` in the C API."""

    dop: int
    rows: tuple[int, int]
    null_rows: tuple[int, int]
    distinct_keys: tuple[int, int]
    output_rows: int
    comparisons: float  # made by a merge join on the `placed_by` keys
    findings: dict[str, str]
    build: int  # the build side
    keys: list[Key]  # every popular key and a few more, the heaviest first
    # For each side, the rows that each worker takes in under plain hashing.
    hashed_rows: tuple[tuple[float, ...], tuple[float, ...]]
    forecasts: dict[str, Forecast]

    @property
    def even_share(self) -> float:
        """One worker's load if the input and output rows were spread evenly."""
        return (sum(self.rows) + self.output_rows) / self.dop


def _decoded(scalar: pa.Scalar) -> pa.Scalar:
    while isinstance(scalar, pa.DictionaryScalar | pa.RunEndEncodedScalar):
        scalar = scalar.value
    return scalar


def _count_bytes(counts: pa.Array | None) -> bytes | None:
    return counts.to_numpy().tobytes() if counts else None


def take_profile(sides: list[Side], how: str, dop: int, placed_by: int | None) -> Profile:
    """`placed_by` is the number of leading keys by which both tables are already placed."""
    left, right = (read_keys(side.data, tuple(side.keys), side.where) for side in sides)
    settings = native_options({"dop": dop}, placed_by)
    counts = (_count_bytes(side.counts) for side in sides)
    try:
        result, _ = _native.advise(left, right, (how, False, None, None), settings, *counts)
    except TypeError as error:
        joined = " to ".join(f"{side.keys} of {side.where}" for side in sides)
        raise TypeError(f"joining {joined}: {error}") from error
    fields = _native.describe_profile(result)

    def key(example: tuple[int, int], rows: tuple[int, int], output_rows: float) -> Key:
        side, row = example
        values = (sides[side].data[name][row] for name in sides[side].keys)
        return Key(tuple(map(_decoded, values)), rows, output_rows)

    high, low = fields["output_rows"]
    fields["output_rows"] = high << 64 | low
    fields["keys"] = [key(**each) for each in fields["keys"]]
    fields["forecasts"] = {each["strategy"]: Forecast(**each) for each in fields["forecasts"]}
    return Profile(**fields)
