"""`build`: a table that is built once and probed many times. docs/embedding.md is its manual."""

import sys
from collections.abc import Iterable
from typing import Any, cast

from skewjoin import _native
from skewjoin.options import whole_number
from skewjoin.pairs import Pairs
from skewjoin.tables import (
    Labels,
    Names,
    SqlColumns,
    Table,
    check_pair,
    key_names,
    only_keys,
    read_keys,
    sql_columns,
)


class Built:
    """The right side of a join, ready to be probed. Any number of threads may use it at once."""

    def __init__(
        self, operator: object, keys: object, names: Labels, sql: SqlColumns | None
    ) -> None:
        # The operator borrows the keys' buffers.
        self._operator, self._keys, self._names, self._sql = operator, keys, names, sql

    def probe(self, batch: Table, on: Names | None = None, how: str = "inner") -> Pairs:
        """What `join(batch, right, ...)` gives, on the calling thread.

        on: the batch's key columns; by default they are named as the right side's are.
        how: any kind of join. A right or full join includes every right row that this batch does
            not match; to join several batches as one left side, use `session`.
        """
        return self.session(how)._collect(batch, on, finish=True)

    def session(self, how: str) -> "Session":
        """A join whose left side comes in several batches."""
        return Session(self, how)

    def __len__(self) -> int:
        return _native.input_rows(self._keys)

    def __repr__(self) -> str:
        return f"<{len(self):,} rows, built on {list(self._names)}>"


class Session:
    """One join against a `Built`, which remembers the right rows that its batches have matched."""

    def __init__(self, built: Built, how: str) -> None:
        self._built, self._how = built, how
        self._session = _native.open_session(built._operator, how)

    def probe(self, batch: Table, on: Names | None = None) -> Pairs:
        """The output for one batch of left rows. Any number of threads may call it at once."""
        return self._collect(batch, on, finish=False)

    def finish(self) -> Pairs:
        """Once, after the last batch: the unmatched right rows of a right or full join."""
        return Pairs(*_native.collect(self._session, None, True), self._how)

    def _collect(self, batch: Table, on: Names | None, *, finish: bool) -> Pairs:
        right_names = self._built._names
        names = right_names if on is None else key_names(on)
        keys = read_keys(batch, names, "batch", numbered=True)
        for left_name, right_name in zip(names, right_names, strict=False):
            check_pair(sql_columns(batch), left_name, self._built._sql, right_name)
        try:
            return Pairs(*_native.collect(self._session, keys, finish), self._how)
        except TypeError as error:
            raise TypeError(f"joining {list(names)} to {list(right_names)}: {error}") from None


def _keys_of_batches(batches: Iterable[Table], names: Labels) -> Any:
    """The batches' key columns, as the chunks of one table."""
    import pyarrow as pa

    tables = []
    for batch in batches:
        if not hasattr(type(batch), "__arrow_c_stream__"):
            raise TypeError(f"right holds a {type(batch).__name__}, which is not a table")
        tables.append(pa.table(only_keys(batch, names, numbered=True)))
    if not tables:
        raise ValueError("right has no batches, so its key types are unknown; pass an empty table")
    return pa.concat_tables(tables)


def build(
    right: Table | Iterable[Table],
    on: Names,
    *,
    nulls_equal: bool = False,
    threads: int | None = None,
    isa: str = "auto",
    memory_limit: int | None = None,
) -> Built:
    """Hash the right side of a join once, to be probed with any number of batches.

    right: a table, or its batches in order. Its key columns are kept, and must not be changed.
    threads: the most that build it. Each probe runs on the thread that calls it.
    memory_limit: bytes, for the build and then for each probe.
    The other arguments are those of `join`.
    """
    names = key_names(on)
    limits = (
        whole_number("threads", threads, _native.MAX_THREADS),
        whole_number("memory_limit", memory_limit, sys.maxsize),
    )
    if not hasattr(type(right), "__arrow_c_stream__") and isinstance(right, Iterable):
        right = _keys_of_batches(right, names)
    keys = read_keys(cast(Table, right), names, "right", numbered=True)
    operator = _native.build_operator(keys, nulls_equal, isa, *limits)
    return Built(operator, keys, names, sql_columns(right))
