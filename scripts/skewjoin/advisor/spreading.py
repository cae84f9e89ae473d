"""Plans which keys a rewrite spreads, over how many salts, and how many rows it replicates."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from skewjoin.advisor.inputs import Side
from skewjoin.advisor.literals import literal
from skewjoin.advisor.profile import Key, Profile
from skewjoin.pairs import LEFT_ONLY_KINDS

# The sides whose unmatched rows a join returns.
KEPT_SIDES = {"left": (0,), "right": (1,), "full": (0, 1), "anti": (0,), "not_in": (0,)}
# An engine hashes salts to arbitrary workers, so an even load needs many salts for each worker.
MOST_SALTS_PER_WORKER, MOST_SALTS = 64, 1 << 16
# Salts beyond one for each worker are added only up to about one replica for this many spread rows.
SPREAD_ROWS_PER_COPY = 10


@dataclass(frozen=True)
class PopularKey:
    """A key to spread, with a SQL literal for each of its columns."""

    literals: tuple[str, ...]
    partners: int  # the other side's rows with this key, which are replicated
    salts: int


@dataclass(frozen=True)
class Spreading:
    """The keys that one rewrite spreads."""

    popular: tuple[list[PopularKey], list[PopularKey]]  # by the side whose rows are spread
    nulls: tuple[bool, bool]  # for each side: it has NULL keys, and the join returns those rows
    # Reduce the right side to its distinct keys: it repeats a popular key, and the join asks only
    # whether a key is present.
    distinct_right: bool
    complete: bool  # every popular key has a literal

    @property
    def sides(self) -> list[int]:
        """The sides that have rows to spread."""
        return [side for side in (0, 1) if self.popular[side] or self.nulls[side]]

    @property
    def partners(self) -> tuple[int, int]:
        """How many rows of each side are replicated, as partners of the other's popular keys."""
        left, right = (sum(key.partners for key in keys) for keys in reversed(self.popular))
        return left, right

    @property
    def salted_copies(self) -> int:
        return sum(key.partners * (key.salts - 1) for keys in self.popular for key in keys)


def copyable_sides(how: str) -> list[int]:
    """The sides that may be replicated: those whose rows the join never returns on their own.

    One replica cannot tell whether another has found a partner.
    """
    if how in LEFT_ONLY_KINDS:
        return [1]
    return [side for side in (1, 0) if side not in KEPT_SIDES.get(how, ())]


def _literals(key: Key, sides: Sequence[Side], dialect: str) -> list[str | None]:
    """A SQL literal for each column of the key, or None where the dialect has none.

    Two kinds of value are written as a number in quotes, because the files do not show the column's
    type in the engine: an integer that both sides store as text, and a duration in Parquet, which
    has no such type. A quoted number suits a numeric and a text column alike.
    """
    reads_parquet = dialect in ("spark", "duckdb") and any(side.is_parquet for side in sides)
    literals = []
    for place, value in enumerate(key.values):
        untyped = all(side.keys[place] in side.untyped for side in sides)
        if (untyped and value.type == pa.int64()) or (
            reads_parquet and pa.types.is_duration(value.type)
        ):
            value = value.cast(pa.int64()).cast(pa.string())
        literals.append(literal(value, dialect))
    return literals


def _salt_count(rows: int, partners: int, ways: int) -> int:
    """How many salts a key needs to spread its `rows` over `ways` workers.

    The count is a power of two, so that keys share counts and the SQL's CASE stays short.
    """
    affordable = rows // max(SPREAD_ROWS_PER_COPY * partners, 1)
    wanted = min(max(min(ways * MOST_SALTS_PER_WORKER, affordable), ways, 2), MOST_SALTS)
    return 1 << (wanted - 1).bit_length()


def plan_spreading(
    profile: Profile, sides: Sequence[Side], how: str, strategy: str, dialect: str
) -> Spreading:
    """Turns the library's forecast for `strategy` into the keys that its SQL will spread."""
    spreads = zip(profile.keys, profile.forecasts[strategy].spreads, strict=True)
    chosen = [(key, side, ways) for key, (side, ways) in spreads if ways]
    distinct_right = how in LEFT_ONLY_KINDS and any(key.rows[1] > 1 for key, _, _ in chosen)
    if how in LEFT_ONLY_KINDS:
        # Only the right side may be replicated, so only left rows can be spread.
        chosen = [(key, 0, ways) for key, side, ways in chosen if side == 0 or key.rows[0] > ways]
    popular: tuple[list[PopularKey], list[PopularKey]] = [], []
    for key, side, ways in chosen:
        literals = tuple(filter(None, _literals(key, sides, dialect)))
        partners = min(key.rows[1], 1) if distinct_right else key.rows[1 - side]
        if len(literals) == len(key.values):
            popular[side].append(
                PopularKey(literals, partners, _salt_count(key.rows[side], partners, ways))
            )
    left, right = (
        side in KEPT_SIDES.get(how, ()) and profile.null_rows[side] > 0 for side in (0, 1)
    )
    return Spreading(popular, (left, right), distinct_right, sum(map(len, popular)) == len(chosen))
