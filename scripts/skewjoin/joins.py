"""`join` and `count`. docs/python-api.md is their manual."""

import operator
import sys
from typing import TypedDict, Unpack

from skewjoin import _native
from skewjoin.pairs import Pairs
from skewjoin.tables import Names, Table, key_names, read_keys

LEFT_ONLY_KINDS = ("semi", "anti", "not_in")


class Options(TypedDict, total=False):
    left_on: Names | None
    right_on: Names | None
    nulls_equal: bool
    strategy: str
    dop: int | None
    threads: int | None
    algorithm: str
    isa: str
    build: str
    popular_share: float | None
    memory_limit: int | None


def _whole(name: str, value: int | None, most: int) -> int:
    """The library takes 0 for its default."""
    if value is not None and not 1 <= operator.index(value) <= most:
        raise ValueError(f"{name} must be from 1 to {most}, or None; got {value}")
    return value or 0


def native_options(how: str, options: Options) -> tuple[object, ...]:
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unknown option {min(unknown)!r}; the options are on, how, {known}")
    return (
        how,
        options.get("strategy", "shared"),
        options.get("algorithm", "auto"),
        options.get("isa", "auto"),
        options.get("build", "auto"),
        options.get("nulls_equal", False),
        _whole("dop", options.get("dop"), _native.MAX_DOP),
        _whole("threads", options.get("threads"), _native.MAX_THREADS),
        options.get("popular_share") or 0.0,
        _whole("memory_limit", options.get("memory_limit"), sys.maxsize),
    )


def key_pair(on: Names | None, options: Options) -> tuple[tuple[str, ...], tuple[str, ...]]:
    left, right = options.get("left_on"), options.get("right_on")
    if on is not None and left is None and right is None:
        return key_names(on), key_names(on)
    if on is None and left is not None and right is not None:
        return key_names(left), key_names(right)
    raise ValueError("name the keys with either on, or both left_on and right_on")


def run(
    left: Table, right: Table, on: Names | None, how: str, options: Options, *, collect: bool
) -> tuple[object, int]:
    """The native result, and its number of rows."""
    settings = native_options(how, options)
    left_on, right_on = key_pair(on, options)
    # One after the other: a DuckDB connection serves one stream at a time.
    inputs = read_keys(left, left_on, "left"), read_keys(right, right_on, "right")
    try:
        return _native.run(*inputs, collect, settings)
    except TypeError as error:
        raise TypeError(f"joining {list(left_on)} to {list(right_on)}: {error}") from None


def join(
    left: Table,
    right: Table,
    on: Names | None = None,
    how: str = "inner",
    **options: Unpack[Options],
) -> Pairs:
    """The row numbers of an equi-join, in no particular order.

    on: a column name or a list of them; use left_on and right_on where the names differ.
    how: inner, left, right, full, semi, anti (NOT EXISTS) or not_in.
    nulls_equal: NULL matches NULL, as under IS NOT DISTINCT FROM.
    strategy: shared (the default, and the fastest), or an exchange from STRATEGIES.
    dop, threads: the workers, and the most threads that run them. Both default to the cores.
    algorithm, isa, build: force a choice that is otherwise "auto".
    popular_share: the share of rows from which `hybrid` treats a key as popular.
    memory_limit: bytes, beyond which MemoryError is raised; by default 90% of those available.
    """
    result, rows = run(left, right, on, how, options, collect=True)
    return Pairs(result, rows, has_right=how not in LEFT_ONLY_KINDS)


def count(
    left: Table,
    right: Table,
    on: Names | None = None,
    how: str = "inner",
    **options: Unpack[Options],
) -> int:
    """The number of rows that `join` would give, in time proportional to the input."""
    return run(left, right, on, how, options, collect=False)[1]
