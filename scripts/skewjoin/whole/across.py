"""`join_tables` across the ranks of a communicator. docs/cluster.md is its manual.

Each library has ways to carry a column that mean nothing to another process, such as row numbers
and the codes of categories. So here every column becomes an Arrow one, and is converted back.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from skewjoin import _native
from skewjoin.options import Options, native_options, native_step
from skewjoin.tables import Labels, Reader
from skewjoin.whole.dictionaries import codes_of, common_entries, with_entries
from skewjoin.whole.frames import Column, Frame, Gathered
from skewjoin.whole.join import SIDES, Wanted
from skewjoin.whole.shipment import in_common_type, naming_column
from skewjoin.whole.travel import (
    decoded,
    in_types_of_all_ranks,
    pack,
    pickled,
    unpack,
    unpickled,
    value_type,
)


class Side(NamedTuple):
    frame: Frame
    keys: Labels
    loaded: dict[int, Column]  # by position: the keys, and the columns that are wanted


def _names(side: Side, role: str) -> dict[int, str]:
    """By position in the table: names that are distinct, and suit a message."""
    names: dict[str, int] = {}
    for place in side.loaded:
        name = f"{role}.{side.frame.labels[place]}"
        names[f"{name} at {place}" if name in names else name] = place
    return {place: name for name, place in names.items()}


def _as_objects(
    network: object, sides: Sequence[Side], names: Sequence[dict[int, str]]
) -> set[str]:
    """The columns that Arrow would change on some rank, on their way from pandas to pandas."""
    own = [
        side_names[place]
        for side, side_names in zip(sides, names, strict=True)
        if side.frame.library == sides[0].frame.library
        for place, column in side.loaded.items()
        if not side.frame.survives_arrow(column)
    ]
    return {
        name
        for each in _native.share(network, json.dumps(own).encode())
        for name in json.loads(each)
    }


def _codes_name(name: str) -> str:
    return f"codes of {name}"


class _Outgoing:
    """One side's columns as Arrow, by those names."""

    def __init__(self, side: Side, role: str, names: dict[int, str], as_objects: set[str]) -> None:
        frame, places = side.frame, side.frame.key_positions(side.keys)
        self.names, self.keys = names, []
        self.columns: dict[str, pa.ChunkedArray] = {}
        for place, column in side.loaded.items():
            name = names[place]
            convert = frame.key_to_arrow if place in places else frame.to_arrow
            with naming_column(name):
                self.columns[name] = pickled(column) if name in as_objects else convert(column)
        self.given_types = {place: self.columns[name].type for place, name in names.items()}
        for label, place in zip(side.keys, places, strict=True):
            name = names[place]
            if name in as_objects:
                values = frame.key_to_arrow(side.loaded[place])
            else:
                values = frame.key_apart(label, self.columns[name])
            if values is not None:
                name = f"{role} key {label}"
                self.columns[name] = values
            self.keys.append(name)

    def table(self, wanted: Sequence[str], entries: dict[str, pa.Array]) -> pa.Table:
        packed = {name: pack(self.columns[name], is_key=True) for name in self.keys}
        for name in filter(self.columns.__contains__, wanted):
            with naming_column(name):
                if name in entries:
                    packed[_codes_name(name)] = codes_of(self.columns[name], entries[name])
                elif name not in packed:
                    packed[name] = pack(self.columns[name], is_key=False)
        return pa.table(packed)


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
    name = f"key {column.name}"
    for each, values in zip(outgoing, both, strict=True):
        each.keys[key], each.columns[name] = name, values
    return name


def join_across(
    network: object, sides: Sequence[Side], wanted: Sequence[Wanted], how: str, options: Options
) -> tuple[list[Column], int]:
    """This rank's share of the wanted columns, in the left table's library, and its rows."""
    named = list(map(_names, sides, SIDES))
    as_objects = _as_objects(network, sides, named)
    outgoing = [_Outgoing(*each, as_objects) for each in zip(sides, SIDES, named, strict=True)]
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
    entries = common_entries(network, {name: cast[name] for name in names if name in cast})
    streams = [each.table(names, entries).__arrow_c_stream__() for each in outgoing]
    stream = _native.join_over(
        network,
        streams[0],
        streams[1],
        tuple(left.keys),
        tuple(right.keys),
        tuple(_codes_name(name) if name in entries else name for name in names),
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
        if name in as_objects:
            columns.append(target.from_objects(unpickled(values), own))
            continue
        with naming_column(column.name):
            values = (
                with_entries(values, entries[name], sent)
                if name in entries
                else unpack(values, sent)
            )
            given = outgoing[side].given_types[place]
            # In pandas, only a column of objects can be without a type, and it can hold any.
            is_own_type = sent.type == given or (given == pa.null() and frame.library == "pandas")
            keeps_type = frame.library == target.library and is_own_type
            columns.append(
                target.from_arrow_like(values, own) if keeps_type else target.from_arrow(values)
            )
    return columns, joined.num_rows
