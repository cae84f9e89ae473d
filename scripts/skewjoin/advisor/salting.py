"""Writes the `remapped` rewrite, which salts the popular keys and the NULLs.

Each side that is spread adds a salt column to the join's keys. A row with a popular key gets one of
that key's salts, and its partners are replicated once for each salt. Ordinary keys have salt 0.
"""

from collections.abc import Callable, Sequence

from skewjoin.advisor.join_sql import ALIASES, OUTER, JoinSql, union
from skewjoin.advisor.layout import bracketed, indented, listed, select
from skewjoin.advisor.spreading import PopularKey, Spreading

NULL_SALTS = 10_000  # NULL keys have no partners to replicate, so many salts cost nothing


def can_name_columns(sql: JoinSql, side: int) -> bool:
    """Whether the side's columns are known and have distinct names, so that SQL can list them."""
    schema = sql.sides[side].schema
    return schema is not None and all(schema.names) and len(set(schema.names)) == len(schema)


def _case(cases: Sequence[tuple[str, str]]) -> str:
    """A CASE expression from (condition, value) pairs, which is 0 where none holds."""
    lines = [*(f"WHEN {test} THEN {value}" for test, value in cases), "ELSE 0"]
    text = "\n".join(lines)
    return f"CASE {' '.join(lines)} END" if len(text) < 60 else f"CASE\n{indented(text)}\nEND"


class Salting:
    def __init__(self, sql: JoinSql, spreading: Spreading) -> None:
        self.sql, self.spreading = sql, spreading
        spread = spreading.sides
        # The name of the salt column of each side that is spread.
        self.salts = {
            side: f"{sql.prefix}{OUTER[side]}_salt" if len(spread) > 1 else f"{sql.prefix}salt"
            for side in spread
        }

    def _cases_by_salt_count(
        self, side: int, keys: Sequence[PopularKey], value: Callable[[int], str]
    ) -> list[tuple[str, str]]:
        """A (condition, value(count)) pair for each distinct count of salts among `keys`."""
        return [
            (
                self.sql.is_among(side, [key for key in keys if key.salts == count], "t"),
                value(count),
            )
            for count in sorted({key.salts for key in keys}, reverse=True)
        ]

    def _own_salt(self, side: int) -> str:
        """The expression that spreads this side's popular and NULL keys over their salts.

        A salted NULL key still matches nothing, but no longer hashes to a single worker.
        """
        dialect = self.sql.dialect
        template = dialect.salt
        if self.sql.sides[side].query and dialect.query_salt:
            template = dialect.query_salt

        def salt(count: int) -> str:
            return template.format(count=count, last=count - 1)

        nulls = (
            [(self.sql.is_null(side, "t"), salt(NULL_SALTS))] if self.spreading.nulls[side] else []
        )
        return _case([*nulls, *self._cases_by_salt_count(side, self.spreading.popular[side], salt)])

    def _salted(self, side: int) -> str:
        """A SELECT of the side with the salt columns, replicating the partners of popular keys."""
        sql, other_sides_keys = self.sql, self.spreading.popular[1 - side]
        source = f"{sql.rows(side, '', side == 1 and self.spreading.distinct_right)} t"

        def select_with_salts(other_salt: str, source: str = source, condition: str = "") -> str:
            values = {side: self._own_salt(side), 1 - side: other_salt}
            columns = ["t.*", *(f"{values[each]} AS {name}" for each, name in self.salts.items())]
            return select(listed(columns), source, condition)

        if not other_sides_keys:
            # The salt of every row that can match is 0. It is not written as a constant, which an
            # optimiser would remove from the join's keys, and so from the hash.
            return select_with_salts(_case([(sql.is_null(side, "t"), "-1")]))
        last_salt = _case(
            self._cases_by_salt_count(side, other_sides_keys, lambda count: str(count - 1))
        )
        if sql.dialect.series:
            return select_with_salts(sql.dialect.series.format(last_salt))
        assert sql.dialect.numbers
        copy = f"{sql.prefix}copy"
        numbers = sql.dialect.numbers.format(
            column=copy, last=max(k.salts for k in other_sides_keys) - 1
        )
        copies = f"{source}\nJOIN {bracketed(numbers)} n\n  ON n.{copy} <= {last_salt}"
        # The first branch has every row with salt 0, and the second the replicas. The CAST is for
        # Teradata, which takes a union's types from its first SELECT, and types 0 as a byte.
        return union(
            [
                select_with_salts("CAST(0 AS INTEGER)"),
                select_with_salts(f"n.{copy}", copies, sql.is_among(side, other_sides_keys, "t")),
            ]
        )

    def _original_columns(self, side: int) -> list[str]:
        """The select list for the side's original columns, without the salts.

        The columns are named where possible, except on DuckDB, since Spark has `* EXCEPT` only from
        version 4 and the other engines lack it.
        """
        sql, schema = self.sql, self.sql.sides[side].schema
        if schema and can_name_columns(sql, side) and sql.engine != "duckdb":
            return [f"{ALIASES[side]}.{sql.identifier(name)}" for name in schema.names]
        return [f"{ALIASES[side]}.* {sql.dialect.exclude} ({', '.join(self.salts.values())})"]

    def write(self) -> str:
        sql, popular = self.sql, self.spreading.popular
        returned = (0,) if sql.left_only else (0, 1)
        # An outer join would pad every replica that finds no partner, so those are filtered out.
        # `unmatched_partners` adds back the rows that have no partner at all.
        no_unmatched_copies = [
            f"({ALIASES[1 - side]}.{self.salts[1 - side]} IS NOT NULL OR "
            f"{sql.is_null(side, ALIASES[side])} OR "
            f"{sql.is_other(side, popular[1 - side], ALIASES[side])})"
            for side in sql.kept
            if popular[1 - side]
        ]
        joined = sql.join(
            [bracketed(self._salted(side)) for side in (0, 1)],
            sql.how,
            hint=sql.hash_hint,
            columns=listed(column for side in returned for column in self._original_columns(side)),
            also="".join(f" AND l.{name} = r.{name}" for name in self.salts.values()),
            condition="\nAND ".join(no_unmatched_copies),
        )
        comments = []
        if any(self.spreading.nulls):
            comments.append(
                "-- A salt spreads the rows whose key is NULL. They still match nothing."
            )
        if any(popular):
            comments.append(
                "-- A salt spreads each popular key, whose partners are copied once for each salt."
            )
        return union(["\n".join([*comments, joined]), *sql.unmatched_partners(self.spreading)])
