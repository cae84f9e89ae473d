"""The settings of a race, which times every engine on one workload.

They are not in race.py, because importing that module starts the engines.
"""

from collections.abc import Sequence
from dataclasses import dataclass

# The default time limit is far above the panel's slowest call, and grows with the workload.
LEAST_TIME_LIMIT, TIMES_OUR_FIRST_CALL = 30, 100


@dataclass(frozen=True)
class Rules:
    peers: Sequence[str]
    repetitions: int
    chunk_rows: int | None = None
    time_limit: float | None = None
    dropped: Sequence[tuple[str, str]] = ()  # engine and way

    def seconds_allowed(self, our_first_call: float) -> float:
        """The time limit for one call of a peer."""
        default = max(LEAST_TIME_LIMIT, round(TIMES_OUR_FIRST_CALL * our_first_call))
        return self.time_limit or default
