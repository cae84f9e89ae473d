"""The settings of `join`, `count` and `chain`, and their form for the library."""

import sys
from collections.abc import Mapping
from typing import TypedDict

from skewjoin import _native
from skewjoin.tables import Labels, Names, Reader, Table, key_names


class RunOptions(TypedDict, total=False):
    strategy: str
    dop: int | None
    threads: int | None
    algorithm: str
    isa: str
    build: str
    popular_share: float | None
    memory_limit: int | None
    link_rate: float | None


class Options(RunOptions, total=False):
    left_on: Names | None
    right_on: Names | None
    nulls_equal: bool
    popular_left: Table | None
    popular_right: Table | None
    placed_by: int | None


def check_names(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        names = ", ".join(known.__annotations__)
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {names}")


def whole_number(name: str, value: int | None, most: int, least: int = 1) -> int:
    """Checks an integer argument. None becomes 0, which the library takes for its default."""
    if value is None:
        return 0
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least} to {most}; got {value}")
    return value


def _rate(bits: float | None) -> float:
    if bits is not None and not hasattr(bits, "__float__"):
        raise TypeError(f"link_rate must be a number of bits a second, not {bits!r}")
    return bits or 0.0


def set_retain_limit(limit: int | None, *, lend: bool = True) -> None:
    """Keep at most `limit` bytes between joins. None restores the default.

    lend: the system may take those pages back if it wants them.
    """
    # The library takes 0 for its default, and no slab fits in one byte.
    _native.set_retain_limit(
        1 if limit == 0 else whole_number("limit", limit, sys.maxsize, least=0), lend
    )


def native_options(options: RunOptions, placed_by: int | None = None) -> tuple[object, ...]:
    return (
        options.get("strategy", "shared"),
        options.get("algorithm", "auto"),
        options.get("isa", "auto"),
        options.get("build", "auto"),
        whole_number("dop", options.get("dop"), _native.MAX_DOP),
        whole_number("threads", options.get("threads"), _native.MAX_THREADS),
        options.get("popular_share") or 0.0,
        whole_number("memory_limit", options.get("memory_limit"), sys.maxsize),
        whole_number("placed_by", placed_by, sys.maxsize),
        _rate(options.get("link_rate")),
    )


def native_step(
    reader: Reader,
    how: str,
    nulls_equal: bool,
    popular: tuple[Table | None, Table | None],
    names: tuple[Labels, Labels],
) -> tuple[object, ...]:
    left, right = popular
    return (
        how,
        nulls_equal,
        None if left is None else reader.read(left, names[0], "popular_left"),
        None if right is None else reader.read(right, names[1], "popular_right"),
    )


def key_pair(
    on: Names | None, left_on: Names | None, right_on: Names | None
) -> tuple[Labels, Labels]:
    if on is not None and left_on is None and right_on is None:
        return key_names(on), key_names(on)
    if on is None and left_on is not None and right_on is not None:
        return key_names(left_on), key_names(right_on)
    raise ValueError("name the keys with either on, or both left_on and right_on")
