"""`join` and `count`. docs/python-api.md is their manual."""

from collections.abc import Callable
from typing import TypeVar, Unpack

from skewjoin import _native
from skewjoin.categories import as_codes
from skewjoin.options import (
    Options,
    check_names,
    key_pair,
    native_options,
    native_step,
)
from skewjoin.pairs import LEFT_ONLY_KINDS, Pairs
from skewjoin.tables import Names, Reader, Table, check_pair, sql_columns

Result = TypeVar("Result")


def call(
    native: Callable[..., Result],
    tables: tuple[Table, Table],
    on: Names | None,
    how: str,
    options: Options,
    *more: object,
    collect: bool,
) -> Result:
    """Reads the keys, and calls native(left keys, right keys, step, settings, *more)."""
    left, right = tables
    check_names(options, Options)
    settings = native_options(options, options.get("placed_by"))
    left_on, right_on = names = key_pair(on, options.get("left_on"), options.get("right_on"))
    popular = options.get("popular_left"), options.get("popular_right")
    # Only the shared join uses categories' codes. An exchange places rows by the hash of their
    # values, so codes would change its statistics.
    if options.get("strategy", "shared") == "shared" and all(keys is None for keys in popular):
        left, right = as_codes(left, right, names)
    reader = Reader()
    first = reader.read(left, left_on, "left", numbered=collect)
    second = reader.read(right, right_on, "right", numbered=collect and how not in LEFT_ONLY_KINDS)
    for a, b in zip(left_on, right_on, strict=False):
        check_pair(sql_columns(left), a, sql_columns(right), b)
    step = native_step(reader, how, options.get("nulls_equal", False), popular, names)
    try:
        return native(first, second, step, settings, *more)
    except TypeError as error:
        raise TypeError(f"joining {list(left_on)} to {list(right_on)}: {error}") from None


def run(
    left: Table, right: Table, on: Names | None, how: str, options: Options, *, collect: bool
) -> tuple[object, int]:
    """The native result, and its number of rows."""

    return call(_native.run, (left, right), on, how, options, collect, collect=collect)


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
    popular_left, popular_right: tables of the keys that `prpd` is to treat as popular.
    placed_by: both tables are already placed by so many leading keys, so nothing is exchanged.
    link_rate: bits a second of each worker's link, for `adaptive` to plan on.
    memory_limit: bytes, beyond which MemoryError is raised; by default 90% of those available.
    """
    return Pairs(*run(left, right, on, how, options, collect=True), how)


def count(
    left: Table,
    right: Table,
    on: Names | None = None,
    how: str = "inner",
    **options: Unpack[Options],
) -> int:
    """The number of rows that `join` would give, in time proportional to the input."""
    return run(left, right, on, how, options, collect=False)[1]
