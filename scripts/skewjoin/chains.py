"""`skewjoin.chain`: several joins in a row, each taking the previous output as its left side."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Unpack

from skewjoin import _native
from skewjoin.options import (
    RunOptions,
    check_names,
    key_pair,
    native_options,
    native_step,
)
from skewjoin.pairs import LEFT_ONLY_KINDS, RowNumbers, Stats, stats_of
from skewjoin.tables import Names, Reader, Table, check_pair, sql_columns


@dataclass(frozen=True)
class Step:
    """Join the rows so far to `table`.

    left_table: the table that has the left key, counting from 0; or a list, with one for each key.
    The other arguments are those of `join`.
    """

    table: Table
    on: Names | None = None
    how: str = "inner"
    _: KW_ONLY
    left_on: Names | None = None
    right_on: Names | None = None
    left_table: int | Sequence[int] = 0
    nulls_equal: bool = False
    popular_left: Table | None = None
    popular_right: Table | None = None


class Chained:
    """The result of `chain`. `rows[t]` are the row numbers in table t, with null for padding."""

    def __init__(self, result: object, length: int, tables: int) -> None:
        self._result = result
        self.rows = tuple(RowNumbers(result, table, length) for table in range(tables))

    @cached_property
    def stats(self) -> tuple[Stats, ...]:
        """The statistics of each join, in order."""
        return stats_of(self._result)

    def __len__(self) -> int:
        return len(self.rows[0])


def chain(first: Table, steps: Sequence[Step], **options: Unpack[RunOptions]) -> Chained:
    """Join `first` to each step's table in turn.

    Under an exchange strategy, an intermediate result stays with its workers if it is already
    placed by some of the next join's keys. The options are those of `join`.
    """
    check_names(options, RunOptions)
    settings = native_options(options)
    # For each table, the key columns to read, and the position of each among them.
    columns: list[dict[Hashable, int]] = [{} for _ in range(len(steps) + 1)]

    def column_position(table: int, name: Hashable) -> int:
        return columns[table].setdefault(name, len(columns[table]))

    step_keys = []
    for number, step in enumerate(steps, 1):
        left, right = names = key_pair(step.on, step.left_on, step.right_on)
        tables = (
            [step.left_table] * len(left) if isinstance(step.left_table, int) else step.left_table
        )
        if not len(left) == len(right) == len(tables) or not all(0 <= t < number for t in tables):
            raise ValueError(
                f"step {number} needs a right key, and a left_table below {number}, for each "
                "left key"
            )
        keys = tuple(
            (t, column_position(t, left_name), column_position(number, right_name))
            for t, left_name, right_name in zip(tables, left, right, strict=True)
        )
        step_keys.append((names, keys))
    if not step_keys:
        raise ValueError("a chain needs at least one step")

    reader = Reader()
    # Whether the result has row numbers for each table. `Reader` must read those tables first.
    numbered = [True, *(step.how not in LEFT_ONLY_KINDS for step in steps)]
    sources = [first, *(step.table for step in steps)]
    inputs = {
        n: reader.read(sources[n], tuple(columns[n]), f"table {n}", numbered=numbered[n])
        for n in sorted(range(len(sources)), key=lambda n: not numbered[n])
    }
    native_steps = []
    for number, (step, (names, keys)) in enumerate(zip(steps, step_keys, strict=True), 1):
        for (table, _, _), left_name, right_name in zip(keys, *names, strict=True):
            check_pair(sql_columns(sources[table]), left_name, sql_columns(step.table), right_name)
        popular = step.popular_left, step.popular_right
        join_settings = native_step(reader, step.how, step.nulls_equal, popular, names)
        native_steps.append((inputs[number], join_settings, keys))
    try:
        return Chained(*_native.run_chain(inputs[0], tuple(native_steps), settings), len(columns))
    except TypeError as error:
        joins = ", then ".join(f"{list(left)} to {list(right)}" for (left, right), _ in step_keys)
        raise TypeError(f"joining {joins}: {error}") from None
