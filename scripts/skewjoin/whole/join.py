"""The steps of `join_tables`. docs/tables.md is its manual."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Unpack

from skewjoin import _native
from skewjoin.joins import call
from skewjoin.libraries import library_of, name_of
from skewjoin.options import Options, check_names, key_pair, native_options
from skewjoin.tables import Labels, Names, Table, check_pair, import_late, key_names, sql_columns
from skewjoin.whole.ranks import together

SIDES = "left", "right"


class Wanted(NamedTuple):
    """A column of the result, and its position in each table, or -1 if it is not from there."""

    name: str
    left: int
    right: int


@contextmanager
def _naming_side(side: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{side}: {error}") from error.__cause__


def _open(table: Any, side: str) -> Any:
    kind: type = type(table)
    library, names = library_of(kind), {base.__name__ for base in kind.__mro__}
    if library == "polars" and names & {"DataFrame", "LazyFrame"}:
        return import_late("whole.polars").PolarsFrame(table)
    if library == "pandas" and "DataFrame" in names:
        return import_late("whole.pandas").PandasFrame(table)
    if not hasattr(kind, "__arrow_c_stream__") or names & {"Series", "ChunkedArray"}:
        raise TypeError(
            f"{side} is a {kind.__name__}, not a table (pyarrow, Polars, DuckDB, pandas, or any "
            "with __arrow_c_stream__)"
        )
    with _naming_side(side):
        if library == "duckdb":
            return import_late("whole.duckdb").RelationFrame(table)
        return import_late("whole.arrow").ArrowFrame(table)


def _plan(
    frames: Sequence[Any],
    names: tuple[Labels, Labels],
    how: str,
    columns: Names | None,
    suffix: str,
) -> list[Wanted]:
    if len(names[0]) != len(names[1]):
        raise ValueError(f"the left input has {len(names[0])} keys and the right {len(names[1])}")
    if not isinstance(how, str) or not isinstance(suffix, str):
        raise TypeError(f"how and suffix must each be a string, not {how!r} and {suffix!r}")
    keys = []
    for frame, side_names, side in zip(frames, names, SIDES, strict=True):
        with _naming_side(side):
            keys.append(frame.key_positions(side_names))

    chosen = None if columns is None else tuple(map(name_of, key_names(columns)))
    if chosen is not None and not 0 < len(chosen) == len(set(chosen)):
        raise ValueError("columns must name at least one column, and none twice")
    left, right = (tuple(map(name_of, frame.labels)) for frame in frames)
    listed = _native.name_columns(left, right, tuple(zip(*keys, strict=True)), how, chosen, suffix)
    wanted = [Wanted(*column) for column in listed]
    if frames[0].library == "polars" and len({column.name for column in wanted}) < len(wanted):
        [(name, _)] = Counter(column.name for column in wanted).most_common(1)
        raise ValueError(f'several columns are named "{name}", which Polars does not allow')
    return wanted


def _load(
    frames: Sequence[Any], names: tuple[Labels, Labels], wanted: list[Wanted], *, with_keys: bool
) -> list[dict[int, Any]]:
    """Each side's columns by position. A table that is on both sides is read once."""
    places = [{column.left for column in wanted} - {-1}, {column.right for column in wanted} - {-1}]
    for frame, keys, positions in zip(frames, names, places, strict=True):
        positions.update(frame.key_positions(keys) if with_keys else ())
    if frames[0] is frames[1]:
        with _naming_side("left"):
            both = tuple(dict.fromkeys(names[0] + names[1]))
            return [frames[0].load(both, sorted(places[0] | places[1]))] * 2
    loaded = []
    for frame, keys, positions, side in zip(frames, names, places, SIDES, strict=True):
        with _naming_side(side):
            loaded.append(frame.load(tuple(dict.fromkeys(keys)), sorted(positions)))
    return loaded


def _label(frames: Sequence[Any], column: Wanted, suffix: str) -> Hashable:
    """A pandas label need not be a string. A tuple takes the suffix on its first part."""
    own = frames[0].labels[column.left] if column.left >= 0 else frames[1].labels[column.right]
    if name_of(own) != column.name:
        own = (f"{own[0]}{suffix}", *own[1:]) if isinstance(own, tuple) else column.name
    label: Hashable = own
    return label


def _join(
    tables: tuple[Table, Table],
    on: Names | None,
    how: str,
    columns: Names | None,
    suffix: str,
    keep_order: bool,
    options: Options,
    network: object = None,
) -> Any:
    left, right = tables
    check_names(options, Options)
    native_options(options)  # which refuses bad ones before a lazy table is read
    if keep_order and network is not None:
        raise ValueError("keep_order cannot be used with comm, since rows move between ranks")
    names = key_pair(on, options.get("left_on"), options.get("right_on"))
    first = _open(left, "left")
    # In pandas, each side has labels of its own, since a key in the index adds one.
    is_shared = right is left and first.library != "pandas"
    frames = first, first if is_shared else _open(right, "right")

    wanted = _plan(frames, names, how, columns, suffix)
    loaded = _load(frames, names, wanted, with_keys=network is not None)
    for a, b in zip(*names, strict=True):
        check_pair(sql_columns(left), a, sql_columns(right), b)

    labels = [_label(frames, column, suffix) for column in wanted]
    if network is not None:
        across = import_late("whole.across")
        sides = [across.Side(*side) for side in zip(frames, names, loaded, strict=True)]
        return first.assemble(labels, *across.join_across(network, sides, wanted, how, options))

    shipment = import_late("whole.shipment").Shipment(frames)
    for column in wanted:
        shipment.add(column.name, loaded[0].get(column.left), loaded[1].get(column.right))
    gather = partial(shipment.gather, keep_order=keep_order)
    rows = call(gather, (frames[0].keys, frames[1].keys), on, how, options, collect=True)
    return first.assemble(labels, shipment.columns(), rows)


def join_tables(
    left: Table,
    right: Table,
    on: Names | None = None,
    how: str = "inner",
    *,
    columns: Names | None = None,
    suffix: str = "_right",
    keep_order: bool = False,
    comm: Any = None,
    **options: Unpack[Options],
) -> Any:
    """The joined table, of `left`'s kind: Polars, pandas, or otherwise pyarrow.

    columns: the result's columns to make, by their names in the result. Others are not read.
    suffix: for a right column whose name the left table has too. A key whose two columns have one
        name appears once.
    keep_order: the rows come in the left table's order, and those without a left row last.
    comm: an mpi4py communicator. Each of its ranks passes its own rows, and gets a share of the
        result. The default strategy is then `adaptive`.
    The other arguments are those of `join`. memory_limit covers the result too.
    """
    join = partial(_join, (left, right), on, how, columns, suffix, keep_order, options)
    return join() if comm is None else together(comm, join)
