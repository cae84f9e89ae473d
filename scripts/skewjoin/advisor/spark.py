"""Predicts Spark's plan for the plain join at its default settings: broadcast, split or hash."""

import statistics
from collections.abc import Sequence

from skewjoin.advisor.handling import Handling
from skewjoin.advisor.inputs import SIDES
from skewjoin.advisor.profile import Profile
from skewjoin.advisor.spark_sizes import MB, Sizes, about
from skewjoin.advisor.spreading import KEPT_SIDES, copyable_sides

BROADCAST_BYTES = 10 * MB  # spark.sql.autoBroadcastJoinThreshold
SKEWED_BYTES = 256 * MB  # spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes
SKEWED_FACTOR = 5  # spark.sql.adaptive.skewJoin.skewedPartitionFactor
LEAST_FILLED = 0.2  # spark.sql.adaptive.nonEmptyPartitionRatioForBroadcastJoin


def _broadcast_reason(profile: Profile, how: str, sizes: Sequence[Sizes]) -> str | None:
    """Why Spark would broadcast a side, or None if it would not.

    This follows Spark's JoinSelection, which runs on the planned sizes and again after the shuffle.
    """
    if how == "not_in":
        return "it broadcasts the right side of NOT IN, whatever its size"
    for small in copyable_sides(how):
        if (size := sizes[small].planned) is not None and size <= BROADCAST_BYTES:
            return f"it broadcasts the {SIDES[small]} side, of {about(size)}"
    for small in copyable_sides(how):
        size = sum(profile.hashed_rows[small]) * sizes[small].in_memory
        # DynamicJoinSelection keeps the shuffle if empty partitions would end most tasks at once.
        partition_rows = profile.hashed_rows[1 - small if how in KEPT_SIDES else small]
        if (
            size <= BROADCAST_BYTES
            and not 0 < sum(map(bool, partition_rows)) < LEAST_FILLED * profile.dop
        ):
            return (
                f"once shuffled, the {SIDES[small]} side turns out to be {about(size)}, "
                "so adaptive execution broadcasts it"
            )
    return None


def spark(profile: Profile, how: str, sizes: Sequence[Sizes]) -> Handling:
    if reason := _broadcast_reason(profile, how, sizes):
        return Handling("broadcast", True, reason)
    if how == "full":
        return Handling("hash", False, "it neither broadcasts nor splits a full outer join")

    # Spark's OptimizeSkewedJoin tests each side for skew, and can split a side's partition only if
    # the join allows the other side to be replicated.
    median = [statistics.median(profile.hashed_rows[s]) * sizes[s].shuffled for s in (0, 1)]
    largest = [max(profile.hashed_rows[s]) * sizes[s].shuffled_popular for s in (0, 1)]
    skewed = [s for s in (0, 1) if largest[s] > max(SKEWED_BYTES, SKEWED_FACTOR * median[s])]
    splittable = [side for side in skewed if 1 - side in copyable_sides(how)]
    unsplittable = [side for side in skewed if side not in splittable]

    def describe_largest(side: int) -> str:
        return f"the largest {SIDES[side]} partition is {about(largest[side])}"

    if unsplittable:
        reason = f"{describe_largest(unsplittable[0])}, but it cannot split that side of this join"
        return Handling("spread" if splittable else "hash", False, reason)
    if splittable:
        return Handling(
            "spread", True, f"{describe_largest(splittable[0])}, so adaptive execution splits it"
        )
    side = max((0, 1), key=lambda each: largest[each] - median[each])
    limit = "256 MB" if largest[side] <= SKEWED_BYTES else "5 times the median"
    reason = f"{describe_largest(side)}, and it splits only those above {limit}"
    if "output_explosion" in profile.findings:
        reason += "; it does not look at the output"
    return Handling("hash", False, reason)
