"""What `join_tables` needs to know of a table library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from skewjoin.libraries import bad_name
from skewjoin.tables import Labels

# A column as its own library holds it.
Column = Any


class Gathered:
    """A column that the C library has made. Any Arrow library can import it, once."""

    def __init__(self, capsule: object, padded: bool) -> None:
        self._capsule = capsule
        self.padded = padded  # some of its rows stand for a missing partner

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        return self._capsule


class Carried(NamedTuple):
    """A column in a form that the C library can gather."""

    array: Any  # for Frame.export
    restore: Callable[[Gathered], Column]
    padding: bytes | None = None  # the value for a missing partner, where Arrow's NULL will not do


class Frame(ABC):
    """One input table. Its columns are read late, when it is known which of them are needed."""

    library: str  # whose columns it gives
    contiguous = False  # a gathered column of fixed width must be one chunk
    labels: list[Hashable]
    keys: Any  # after `load`: a table that `join` can read the key columns from

    def key_positions(self, names: Labels) -> list[int]:
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"key columns are named by strings, not {list(names)!r}")
            if self.labels.count(name) != 1:
                raise bad_name(name, self.labels.count(name), self.labels)
        return [self.labels.index(name) for name in names]

    @abstractmethod
    def load(self, keys: Labels, positions: Sequence[int]) -> dict[int, Column]:
        """Sets `keys`, and gives the columns at these positions. It is called once."""

    @abstractmethod
    def carry(self, column: Column) -> Carried | None:
        """None for a column that only `take` can gather."""

    @abstractmethod
    def export(self, arrays: Sequence[Any]) -> Any:
        """A table of carried arrays."""

    @abstractmethod
    def take(self, column: Column, rows: pa.Array) -> Column:
        """The values at these row numbers, of which a null stands for a missing partner."""

    @abstractmethod
    def to_arrow(self, column: Column) -> pa.ChunkedArray: ...

    @abstractmethod
    def from_arrow(self, values: pa.ChunkedArray) -> Column: ...

    @abstractmethod
    def assemble(self, labels: Sequence[Hashable], columns: Sequence[Column], rows: int) -> Any: ...

    @abstractmethod
    def same_type(self, first: Column, second: Column) -> bool:
        """Whether the values of both, once carried, may be mixed in one column."""

    def share(self, column: Column) -> Column:
        """The column, for a result that has all of its rows in their order."""
        return column

    def key_from_arrow(self, values: pa.ChunkedArray, left: Column) -> Column:
        """`from_arrow` for a full join's key, which takes the place of the column `left`."""
        return self.from_arrow(values)

    @abstractmethod
    def from_arrow_like(self, values: pa.ChunkedArray, like: Column) -> Column:
        """`from_arrow` for values such as `to_arrow(like)` gives, in that column's type."""

    def key_to_arrow(self, column: Column) -> pa.ChunkedArray:
        """`to_arrow`, refusing values that it would make equal."""
        return self.to_arrow(column)

    def survives_arrow(self, column: Column) -> bool:
        """Whether `from_arrow_like` gives back exactly what `to_arrow` was given."""
        return True

    def key_apart(self, name: str, values: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """After `load`: a key as it is to be compared, if its column's `values` will not do."""
        return None

    def concatenate(self, first: Column, second: Column) -> Column | None:
        """Two columns of the same type, end to end; None to leave that to Arrow."""
        return None
