"""DuckDB relations. One query reads the keys and the other columns, so any order will do."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from skewjoin.libraries.duckdb import select_with_keys
from skewjoin.tables import Labels
from skewjoin.whole.arrow import ArrowColumn, ArrowFrame


class RelationFrame(ArrowFrame):
    def __init__(self, relation: Any) -> None:
        self._table = relation
        self.labels = relation.columns

    def load(self, keys: Labels, positions: Sequence[int]) -> dict[int, ArrowColumn]:
        self.keys, columns = select_with_keys(self._table, list(keys), positions)
        return dict(zip(positions, map(ArrowColumn, columns), strict=True))

    def key_apart(self, name: str, values: pa.ChunkedArray) -> pa.ChunkedArray | None:
        return None if self.keys.column(name).type == values.type else self.keys.column(name)
