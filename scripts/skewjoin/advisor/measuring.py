"""`--measure`: times the library's own join of the user's keys under a strategy."""

import statistics
from collections.abc import Sequence

import pyarrow as pa

import skewjoin
from skewjoin.advisor.inputs import Side
from skewjoin.advisor.profile import Profile

MOST_ROWS = 500_000_000


def _prpd_statistics(sides: Sequence[Side], profile: Profile, side: int) -> pa.Table:
    """The side's popular keys, and NULL: the statistics that `prpd` is assumed to have."""
    spreads = zip(profile.keys, profile.forecasts["prpd"].spreads, strict=True)
    keys = [key for key, (spread, ways) in spreads if ways and spread == side]
    columns = {}
    for place, name in enumerate(sides[side].keys):
        type_ = keys[0].values[place].type if keys else pa.null()
        columns[name] = pa.array([*(key.values[place].cast(type_) for key in keys), None], type_)
    return pa.table(columns)


def measured_seconds(
    sides: Sequence[Side], how: str, profile: Profile, strategy: str
) -> float | None:
    """The median time of three joins after a warm-up; None if the join is too large to run."""
    if profile.output_rows + profile.forecasts[strategy].replicated_rows > MOST_ROWS:
        return None
    popular = [
        _prpd_statistics(sides, profile, side) if strategy == "prpd" else None for side in (0, 1)
    ]
    left, right = sides
    try:
        runs = [
            skewjoin.join(
                left.data,
                right.data,
                how=how,
                left_on=left.keys,
                right_on=right.keys,
                strategy=strategy,
                dop=profile.dop,
                popular_left=popular[0],
                popular_right=popular[1],
            ).stats.seconds
            for _ in range(4)
        ]
    except MemoryError:
        return None
    return statistics.median(runs[1:])
