"""`join_tables` across the ranks of a communicator. docs/cluster.md is its manual.

Each library has ways to carry a column that mean nothing to another process, such as row numbers
and the codes of categories. So here every column becomes an Arrow one, and is converted back.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from skewjoin import _native
from skewjoin.options import Options, native_options, native_step
from skewjoin.tables import Labels, Reader
from skewjoin.whole.frames import Column, Frame, Gathered
from skewjoin.whole.join import SIDES, Wanted
from skewjoin.whole.shipment import in_common_type, naming_column
from skewjoin.whole.travel import decoded, in_types_of_all_ranks, pack, unpack, value_type


class Side(NamedTuple):
    frame: Frame
    keys: Labels
    loaded: dict[int, Column]  # by position: the keys, and the columns that are wanted


class _Outgoing:
    """One side's columns as Arrow, under names that are distinct and suit a message."""

    def __init__(self, side: Side, role: str) -> None:
        frame = side.frame
        self.columns: dict[str, pa.ChunkedArray] = {}
        self.names: dict[int, str] = {}  # by position in the table
        for place, column in side.loaded.items():
            name = f"{role} column {frame.labels[place]!r}"
            name += f" at {place}" if name in self.columns else ""
            with naming_column(str(frame.labels[place])):
                self.names[place], self.columns[name] = name, frame.to_arrow(column)
        self.given_types = {place: self.columns[name].type for place, name in self.names.items()}
        self.keys = []
        for label, place in zip(side.keys, frame.key_positions(side.keys), strict=True):
            name = self.names[place]
            if (values := frame.key_apart(label, self.columns[name])) is not None:
                name = f"{role} key {label!r}"
                self.columns[name] = values
            self.keys.append(name)

    def table(self, wanted: Sequence[str]) -> pa.Table:
        names = dict.fromkeys([*self.keys, *(name for name in wanted if name in self.columns)])
        return pa.table({n: pack(self.columns[n], is_key=n in self.keys) for n in names})


def _merge_keys(column: Wanted, sides: Sequence[Side], outgoing: Sequence[_Outgoing]) -> str:
    """Gives a full join's two keys one type and one name, so that the library makes one column."""
    pairs = zip(*(side.frame.key_positions(side.keys) for side in sides), strict=True)
    key = list(pairs).index((column.left, column.right))
    left, right = outgoing
    both = [left.columns[left.keys[key]], right.columns[right.keys[key]]]
    if value_type(both[0].type) != value_type(both[1].type):
        both = in_common_type(column.name, both)
    elif both[0].type != both[1].type:
        both = list(map(decoded, both))
    name = f"key {column.name!r}"
    for each, values in zip(outgoing, both, strict=True):
        each.keys[key], each.columns[name] = name, values
    return name


def join_across(
    network: object, sides: Sequence[Side], wanted: Sequence[Wanted], how: str, options: Options
) -> tuple[list[Column], int]:
    """This rank's share of the wanted columns, in the left table's library, and its rows."""
    outgoing = [_Outgoing(side, role) for side, role in zip(sides, SIDES, strict=True)]
    left, right = outgoing
    cast = in_types_of_all_ranks(network, left.columns | right.columns)
    for each in outgoing:
        each.columns = {name: cast[name] for name in each.columns}
    names = [
        right.names[column.right]
        if column.left < 0
        else left.names[column.left]
        if column.right < 0
        else _merge_keys(column, sides, outgoing)
        for column in wanted
    ]

    popular = options.get("popular_left"), options.get("popular_right")
    keys = sides[0].keys, sides[1].keys
    step = native_step(Reader(), how, options.get("nulls_equal", False), popular, keys)
    chosen: Options = {"strategy": "adaptive", **options}
    settings = native_options(chosen, options.get("placed_by"))
    streams = [each.table(names).__arrow_c_stream__() for each in outgoing]
    stream = _native.join_over(
        network,
        streams[0],
        streams[1],
        tuple(left.keys),
        tuple(right.keys),
        tuple(names),
        step,
        settings,
    )
    joined = pa.RecordBatchReader.from_stream(Gathered(stream, False)).read_all()

    target: Any = sides[0].frame
    columns = []
    for column, name, values in zip(wanted, names, joined.columns, strict=True):
        side, place = (1, column.right) if column.left < 0 else (0, column.left)
        frame, own = sides[side].frame, sides[side].loaded[place]
        sent = outgoing[side].columns[name]
        with naming_column(column.name):
            values = unpack(values, sent)
            given = outgoing[side].given_types[place]
            # In pandas, only a column of objects can be without a type, and it can hold any.
            is_own_type = sent.type == given or (given == pa.null() and frame.library == "pandas")
            keeps_type = frame.library == target.library and is_own_type
            columns.append(
                target.from_arrow_like(values, own) if keeps_type else target.from_arrow(values)
            )
    return columns, joined.num_rows
