"""Taking the wanted columns to the C library, and bringing the gathered ones back.

Most columns are carried there as Arrow arrays. The rest are gathered by their own library, with row
numbers that the C library supplies.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from skewjoin import _native
from skewjoin.whole.arrow import CAST_ERRORS, common_type, plain_values, take_rows
from skewjoin.whole.frames import Carried, Column, Frame, Gathered

# As a column of a side, for _native.gather.
NONE, ROW_NUMBERS = -1, -2


@contextmanager
def naming_column(name: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise TypeError(
            f'column "{name}" cannot be converted for the result; cast it ({error})'
        ) from None


def in_common_type(name: str, sides: Sequence[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Two key columns, cast without loss to one type."""
    if sides[0].type == sides[1].type and not pa.types.is_run_end_encoded(sides[0].type):
        return list(sides)
    sides = list(map(plain_values, sides))
    try:
        common = common_type([side.type for side in sides])
        return [side.cast(common) for side in sides]
    except CAST_ERRORS as error:
        raise TypeError(
            f'key "{name}" is {sides[0].type} on the left and {sides[1].type} on the right, and a '
            f"full join needs one type for both; cast one of them ({error})"
        ) from None


class Shipment:
    """`add` each column of the result in turn, `gather` them all, and take the `columns`."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self._frames = frames
        self._arrays: tuple[list[Any], list[Any]] = [], []
        self._requests: list[tuple[str, int, int, bytes | None]] = []
        self._makers: list[Callable[[], Column]] = []
        self._numbering: dict[int, int] = {}  # by side: the request for its row numbers
        self._numbers: dict[int, pa.Array] = {}

    def _request(self, name: str, carried: Sequence[Carried | None], padding: bytes | None) -> int:
        places = [NONE, NONE]
        for side, each in enumerate(carried):
            if each:
                places[side] = len(self._arrays[side])
                self._arrays[side].append(each.array)
        self._requests.append((name, places[0], places[1], padding))
        return len(self._requests) - 1

    def _request_numbers(self, side: int) -> None:
        if side not in self._numbering:
            self._numbering[side] = len(self._requests)
            left, right = (ROW_NUMBERS, NONE) if side == 0 else (NONE, ROW_NUMBERS)
            self._requests.append(("", left, right, None))

    def _row_numbers(self, side: int) -> pa.Array:
        if side not in self._numbers:
            gathered = Gathered(self._streams[self._numbering[side]], False)
            self._numbers[side] = pa.chunked_array(gathered).combine_chunks()
        return self._numbers[side]

    def _in_left_library(self, name: str, side: int, column: Column) -> Column:
        """Done before gathering, so that the column's type does not depend on which rows match."""
        own, target = self._frames[side], self._frames[0]
        if own.library == target.library:
            return column
        with naming_column(name):
            return target.from_arrow(own.to_arrow(column))

    def _add_plain(self, name: str, side: int, column: Column) -> None:
        frame, column = self._frames[0], self._in_left_library(name, side, column)
        carried = frame.carry(column)

        if carried:
            request = self._request(name, (None, carried) if side else (carried,), carried.padding)
        else:
            self._request_numbers(side)

        def make() -> Column:
            if self._unchanged[side]:
                return frame.share(column)
            if carried:
                return carried.restore(Gathered(self._streams[request], self._padded[side]))
            with naming_column(name):
                return frame.take(column, self._row_numbers(side))

        self._makers.append(make)

    def _add_key(self, name: str, left: Column, right: Column) -> None:
        """A full join's key: the left row's value, or else the right row's."""
        target, other = self._frames
        if target.library == other.library and target.same_type(left, right):
            first, second = target.carry(left), target.carry(right)
            if first and second:
                request = self._request(name, (first, second), None)
                self._makers.append(
                    lambda: (
                        target.share(left)
                        if self._unchanged[0]
                        else first.restore(Gathered(self._streams[request], False))
                    )
                )
                return
            both = target.concatenate(left, right)
            if both is not None:
                self._add_taken_key(len(left), lambda rows: target.take(both, rows))
                return
        with naming_column(name):
            exported = target.to_arrow(left), other.to_arrow(right)
        sides = in_common_type(name, exported)

        both = pa.chunked_array(sides[0].chunks + sides[1].chunks, sides[0].type)

        def take(rows: pa.Array) -> Column:
            with naming_column(name):
                return target.key_from_arrow(take_rows(both, rows), left)

        self._add_taken_key(len(sides[0]), take)

    def _add_taken_key(self, left_rows: int, take: Callable[[pa.Array], Column]) -> None:
        """`take` numbers the right rows after the left ones."""
        self._request_numbers(0)
        self._request_numbers(1)

        def make() -> Column:
            left, right = (self._row_numbers(side).cast(pa.int64()) for side in (0, 1))
            return take(pc.coalesce(left, pc.add(right, left_rows)))

        self._makers.append(make)

    def add(self, name: str, left: Column | None, right: Column | None) -> None:
        if left is None:
            self._add_plain(name, 1, right)
        elif right is None:
            self._add_plain(name, 0, left)
        else:
            self._add_key(name, left, right)

    def gather(self, *join: Any, keep_order: bool) -> int:
        """Runs the join, whose arguments are from `joins.call`. Returns its number of rows."""
        left_keys, right_keys, step, settings = join
        export = self._frames[0].export
        left, right = (
            _native.read_input(export(arrays).__arrow_c_stream__(), None) if arrays else None
            for arrays in self._arrays
        )
        requests, contiguous = tuple(self._requests), self._frames[0].contiguous
        rows, self._streams, self._unchanged, self._padded = _native.gather(
            left_keys, right_keys, step, settings, left, right, requests, keep_order, contiguous
        )
        return rows

    def columns(self) -> list[Column]:
        # The makers refer to this object. Without that cycle, the columns are freed with the table.
        makers, self._makers = self._makers, []
        return [make() for make in makers]
