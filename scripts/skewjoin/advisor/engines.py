"""Whether Oracle's and Spark's own handling of skew would take effect, at default settings."""

import statistics
from dataclasses import dataclass

from skewjoin.advisor.inputs import Side
from skewjoin.advisor.profile import Profile

SPARK_BROADCAST_BYTES = 10 * 2**20
SPARK_SKEWED_BYTES = 256 * 2**20
SPARK_SKEWED_FACTOR = 5
ASSUMED_ROW_BYTES = 100
SIDES = ("left", "right")


@dataclass(frozen=True)
class Handling:
    fires: bool
    reason: str


def oracle(profile: Profile, how: str, keys: int) -> Handling:
    hybrid = profile.forecasts["hybrid"]
    if hybrid.broadcast:
        return Handling(True, "HYBRID HASH broadcasts a build side of fewer than 2 x DOP rows")
    nulls = "; NULL never counts as popular" * ("nulls" in profile.findings)
    if how != "inner" or keys > 1:
        return Handling(False, f"its skew handling covers only inner joins on one predicate{nulls}")
    if not hybrid.popular_keys:
        return Handling(False, f"no key holds 3.9% of the {SIDES[1 - profile.build]} rows")
    return Handling(
        True,
        f"given a histogram, HYBRID HASH spreads {hybrid.popular_keys} popular "
        f"key{'s' * (hybrid.popular_keys > 1)}, for an overload of {hybrid.overload:.2f}",
    )


def spark(profile: Profile, how: str, sides: list[Side], row_bytes: int | None) -> Handling:
    """Sizes are modelled: rows times the bytes that a row takes in its file, unless given."""
    widths = [
        row_bytes or (side.stored_bytes or 0) / max(rows, 1) or ASSUMED_ROW_BYTES
        for side, rows in zip(sides, profile.rows, strict=True)
    ]
    if how == "full":
        return Handling(False, "it neither broadcasts nor splits a full outer join")
    # It may cut up a side only if it may copy the other, whose rows must then not be kept.
    splittable = {"inner": (0, 1), "right": (1,)}.get(how, (0,))
    for small in (1 - side for side in splittable):
        if (size := profile.rows[small] * widths[small]) < SPARK_BROADCAST_BYTES:
            return Handling(
                True,
                f"the {SIDES[small]} side is about {size / 2**20:.1f} MB, under 10 MB, so it "
                "is broadcast",
            )
    side = max((0, 1), key=lambda s: max(profile.hashed_rows[s]) * widths[s])
    largest, median = (
        pick(profile.hashed_rows[side]) * widths[side] for pick in (max, statistics.median)
    )
    size_text = (
        f"the largest {SIDES[side]} partition is about {largest / 2**20:,.0f} MB at "
        f"{widths[side]:.0f} bytes a row"
    )
    blind = "; it looks at input only, so it does not see the output explosion" * (
        "output_explosion" in profile.findings
    )
    if largest <= SPARK_SKEWED_FACTOR * median:
        return Handling(False, f"{size_text}, not above 5 times the median{blind}")
    if largest <= SPARK_SKEWED_BYTES:
        return Handling(False, f"{size_text}, not above 256 MB{blind}")
    if side not in splittable:
        return Handling(False, f"{size_text}, but it cannot split that side of a {how} join")
    return Handling(True, f"{size_text}, so adaptive execution splits it")
