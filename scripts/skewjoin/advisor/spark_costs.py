"""Decides which rewrites save time on Spark.

Balance alone does not decide that: on a few cores, a rewrite that adds work loses more than it
gains. scripts/benchmarks/advice.py checks these rules.
"""

import statistics
from collections.abc import Mapping, Sequence

from skewjoin.advisor.inputs import Side
from skewjoin.advisor.profile import Profile
from skewjoin.advisor.rewrites import Rewrite
from skewjoin.advisor.spark_sizes import ASSUMED_ROW_BYTES, MB, Sizes
from skewjoin.pairs import LEFT_ONLY_KINDS

# The excess is the load, in input and output rows, that a rewrite takes off the busiest task. Below
# LEAST_EXCESS_ROWS, a rewrite's extra stages take longer than the excess would. Above
# AMPLE_EXCESS_ROWS, the busiest task holds up any cluster, so a rewrite always pays.
LEAST_EXCESS_ROWS, AMPLE_EXCESS_ROWS = 4_000_000, 100_000_000
# Between those limits, the excess must be at least UNSORTED_SHARE of the join's input and output
# rows, or SORTED_SHARE if the rewritten join still sorts. If the rewrite adds work, the excess must
# instead be EXPLOSION times the input rows.
UNSORTED_SHARE, SORTED_SHARE, EXPLOSION = 0.1, 0.5, 4
# The largest hash table to broadcast. Spark's driver holds several copies of the table, in a heap
# of 1 GB by default.
MOST_BROADCAST_BYTES = 200 * MB
MOST_TASK_TABLE_BYTES = 64 * MB
TASK_BYTES = 64 * MB  # spark.sql.adaptive.advisoryPartitionSizeInBytes
MUCH_SMALLER = 3  # spark.sql.shuffledHashJoinFactor


def _side_bytes(profile: Profile, sizes: Sequence[Sizes], side: int) -> float:
    return profile.rows[side] * sizes[side].in_memory


def _is_much_smaller(profile: Profile, sizes: Sequence[Sizes], side: int) -> bool:
    return MUCH_SMALLER * _side_bytes(profile, sizes, side) <= _side_bytes(profile, sizes, 1 - side)


def hashed_side(profile: Profile, how: str, sizes: Sequence[Sizes]) -> int | None:
    """The side whose partitions Spark should build hash tables of, instead of sorting both sides.

    A salt makes the sort much slower. But a hash table cannot spill, so this returns None unless
    one side is much smaller than the other and each task's table is small.
    """
    rows = profile.hashed_rows
    median_partition_bytes = sum(
        statistics.median(rows[side]) * sizes[side].shuffled for side in (0, 1)
    )
    # Adaptive execution merges small partitions into one task.
    partitions_per_task = max(TASK_BYTES / max(median_partition_bytes, 1), 1)
    for side in (1,) if how in LEFT_ONLY_KINDS else (1, 0):
        table_bytes = (
            min(max(rows[side]) * partitions_per_task, profile.rows[side]) * sizes[side].in_table
        )
        if table_bytes <= MOST_TASK_TABLE_BYTES and _is_much_smaller(profile, sizes, side):
            return side
    return None


class SparkCosts:
    """Compares what the rewrites of one join cost on Spark."""

    def __init__(
        self, profile: Profile, how: str, sides: Sequence[Side], sizes: Sequence[Sizes]
    ) -> None:
        self.profile, self.sides, self.sizes = profile, sides, sizes
        self.is_hashed = hashed_side(profile, how, sizes) is not None

    def broadcast_bytes(self, rewrite: Rewrite) -> float:
        pairs = zip(rewrite.broadcast_rows, self.sizes, strict=True)
        return sum(rows * size.in_table for rows, size in pairs)

    def adds_work(self, name: str, rewrite: Rewrite) -> bool:
        """Whether the rewrite does more work in total than the plain join."""
        if name == "broadcast":
            small = 0 if rewrite.broadcast_rows[0] else 1
            return not _is_much_smaller(self.profile, self.sizes, small)
        # Reading Parquet twice costs less than shuffling it once. Parsing text twice, or computing
        # a query twice, costs more.
        rereads = [self.sides[side] for side in rewrite.rereads]
        if any(side.is_text or (side.query and not side.query.is_scan) for side in rereads):
            return True
        # Salting breaks even only if a hash join replaces the sort, and that saving is small beside
        # the cost of parsing text.
        has_text = any(side.is_text for side in self.sides)
        return name == "remapped" and (has_text or not self.is_hashed)

    def cheapest_first(self, rewrites: Mapping[str, Rewrite]) -> list[str]:
        """The rewrites' names in order of cost, without those that would broadcast too much."""
        names = [n for n in rewrites if self.broadcast_bytes(rewrites[n]) <= MOST_BROADCAST_BYTES]
        order = ("broadcast", "split", "remapped")
        return sorted(names, key=lambda n: (self.adds_work(n, rewrites[n]), order.index(n)))

    def objection(self, name: str, rewrite: Rewrite, excess_rows: float) -> str | None:
        """Why the rewrite is not worth running, given its excess rows; None if it is worth it."""
        width_factor = max(1, *(size.in_memory / ASSUMED_ROW_BYTES for size in self.sizes))
        # Count the input in rows of the longer side's width, so that a short but wide side counts
        # for what it costs to read.
        rows = self.profile.rows
        input_bytes = sum(_side_bytes(self.profile, self.sizes, side) for side in (0, 1))
        input_rows = input_bytes / self.sizes[rows.index(max(rows))].in_memory
        saving = f"would save the busiest task {excess_rows:,.0f} rows in and out"
        if excess_rows * width_factor < LEAST_EXCESS_ROWS:
            return f"a rewrite {saving}, which takes Spark less time than the rewrite itself"
        share = UNSORTED_SHARE if name == "broadcast" or self.is_hashed else SORTED_SHARE
        least_excess = share * (input_rows + self.profile.output_rows)
        if self.adds_work(name, rewrite):
            least_excess = EXPLOSION * input_rows
        if excess_rows < least_excess and excess_rows * width_factor < AMPLE_EXCESS_ROWS:
            return (
                f"{name} {saving}, but adds work elsewhere, so it pays only on many cores; "
                f"--strategy {name} writes it"
            )
        return None
