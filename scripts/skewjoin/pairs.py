"""What a join returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from skewjoin import _native

LEFT_ONLY_KINDS = ("semi", "anti", "not_in")


@dataclass(frozen=True)
class WorkerStats:
    """One worker's share. Rows and bytes are counted; times are measured, by phase."""

    thread: int
    cpu: int
    rows_scanned: int
    rows_sent: tuple[int, int]
    rows_received: tuple[int, int]
    rows_in: tuple[int, int]
    rows_out: int
    load: int
    bytes_sent: int
    bytes_received: int
    comparisons: int
    started: dict[str, float]
    seconds: dict[str, float]


@dataclass(frozen=True)
class Stats:
    """What ran, and how evenly. docs/c-api.md defines each field."""

    input_rows: tuple[int, int]
    output_rows: int
    replicated_rows: int
    comparisons: int
    overload: float
    popular_keys: int
    peak_bytes: int
    seconds: float
    serial_seconds: float
    exchanges: tuple[str | None, str | None]
    algorithm: str
    isa: str
    build: str
    partitions: int
    threads: int
    dop: int
    workers: tuple[WorkerStats, ...] = field(repr=False)

    @property
    def loads(self) -> list[int]:
        """Rows taken in plus rows emitted, for each worker."""
        return [worker.load for worker in self.workers]

    @property
    def phase_seconds(self) -> dict[str, float]:
        """The slowest worker's time in each phase."""
        return {
            phase: max(worker.seconds[phase] for worker in self.workers)
            for phase in self.workers[0].seconds
        }


def stats_of(result: object) -> tuple[Stats, ...]:
    """One for each join."""
    joins = _native.describe(result)
    for fields in joins:
        fields["workers"] = tuple(WorkerStats(**each) for each in fields["workers"])
    return tuple(Stats(**fields) for fields in joins)


class RowNumbers:
    """One side's row numbers: an Arrow stream of uint32, with null for no partner."""

    def __init__(self, result: object, side: int, rows: int) -> None:
        self._result, self._side, self._rows = result, side, rows

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        return _native.export_rows(self._result, self._side)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import pyarrow as pa

        rows = pa.chunked_array(self)
        if rows.null_count:
            raise ValueError("some rows have no partner; pyarrow.chunked_array keeps their nulls")
        return rows.__array__(dtype, copy=copy)

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        return f"<{self._rows:,} row numbers>"


class Pairs:
    """Row `left[i]` joins row `right[i]`. For semi, anti and not_in, `right` is None."""

    def __init__(self, result: object, rows: int, how: str) -> None:
        self._result = result
        self.left = RowNumbers(result, 0, rows)
        self.right = None if how in LEFT_ONLY_KINDS else RowNumbers(result, 1, rows)

    @cached_property
    def stats(self) -> Stats:
        return stats_of(self._result)[0]

    def __len__(self) -> int:
        return len(self.left)

    def __repr__(self) -> str:
        return f"<{len(self):,} pairs>"
